//! Times as people type them, and `next`.

use jiff::tz::TimeZoneDatabase;
use serde_json::json;

use super::past::*;
use crate::support::{cli::*, *};

async fn unclaimed_since_2026(cron: &str) -> Past {
    let (past, schedule) = (Past::on_sqlite(), json!({ "cron": cron, "tz": "Europe/Paris" }));
    past.plant("j", json!({ "schedule": schedule, "since": "2026-01-01T00:00:00Z" })).await;
    past
}

#[tokio::test]
async fn a_day_or_a_time_with_no_offset_is_read_in_the_jobs_zone() {
    let past = unclaimed_since_2026("0 3 * * *").await;
    for (typed, days) in [
        ("2026-01-05", &[5][..]),
        ("2026-01-05T03:00", &[5]),
        ("2026-01-05_03:00:00", &[5]),
        ("2026-01-05T02:59", &[4]),
        ("2026-01-05T02:00Z", &[5]),
        ("2026-01-05T03:00+02:00", &[4]),
        ("2026-01-05 --until 2026-01-07", &[5, 6, 7]),
        ("2026-01-05 --until 2026-01-07T02:00", &[5, 6]),
    ] {
        let ticks: Vec<_> = days.iter().map(|day| format!("2026-01-0{day}T02:00:00Z")).collect();
        let report = past.json(&format!("trigger j --dry-run --at {typed}")).await;
        assert_eq!(report["requested"], json!(ticks), "{typed}");
    }
    assert_eq!(
        past.says("trigger j --dry-run --at 2026-01-05").await,
        "Days and times are read in Europe/Paris.\n\
         Would request the tick of 2026-01-05T02:00:00Z (2026-01-05 03:00).\n"
    );
}

#[tokio::test]
async fn a_day_stands_for_all_its_ticks_that_have_come() {
    let past = unclaimed_since_2026("0 * * * *").await;
    let short_day = past.json("trigger j --dry-run --at 2026-03-29").await;
    assert_eq!(short_day["requested"].as_array().unwrap().len(), 23);
    assert_eq!(short_day["requested"][0], "2026-03-28T23:00:00Z");

    let paris = TimeZoneDatabase::bundled().get("Europe/Paris").unwrap();
    let yesterday = || paris.to_datetime(Timestamp::now()).date().yesterday().unwrap();
    let before = yesterday();
    let report = past.json("trigger j --dry-run --at yesterday --until today").await;
    let first = paris.to_datetime(report["requested"][0].as_str().unwrap().parse().unwrap());
    assert!([before, yesterday()].map(|day| day.at(0, 0, 0, 0)).contains(&first), "{first}");
}

#[tokio::test]
async fn a_time_that_names_no_tick_is_refused_with_the_reason() {
    let past = unclaimed_since_2026("0 3 * * 1-5").await;
    for (line, words) in [
        ("trigger j --at 2026-01-03", &["no tick on 2026-01-03", "2026-01-05T02:00:00Z"][..]),
        ("trigger j --at tuesday", &["--at", "yesterday", "2027-01-05T03:00"]),
        ("trigger j --at 2026-02-30", &["--at", "give a day"]),
        ("trigger j --at 2026-01-05T03:00[Asia/Tokyo]", &["--at", "offset"]),
        ("trigger j --at 2200-01-06", &["2200-01-06T02:00:00Z is in the future"]),
        ("trigger j --at 9999-12-31", &["out of range"]),
        ("tick j --every 1h --at yesterday -- true", &["several ticks", "time of day"]),
        ("next --every 1h --spread", &["NAME"]),
    ] {
        past.shell.run(line, "").await.assert_complains(2, words);
    }
}

#[tokio::test]
async fn next_prints_the_coming_ticks_with_no_store() {
    let shell = Shell::new(None);
    let next = async |flags: &str| shell.run(&format!("next {flags}"), "").await.success();
    assert_eq!(
        next("--cron 0_3_*_*_* --tz Europe/Paris --after 2027-03-27 --count 2").await,
        "2027-03-27T02:00:00Z\n2027-03-28T01:00:00Z\n"
    );
    assert_eq!(next("--cron @daily --after 2027-01-05 --count 1").await, "2027-01-05T00:00:00Z\n");
    assert_eq!(
        next("--every 1h --offset 5m --after 2027-01-05T03:05 --count 1").await,
        "2027-01-05T04:05:00Z\n"
    );
    let spread = JobOptions::every(secs(3000 * 86_400))
        .spread(true)
        .schedule("j")
        .unwrap()
        .after(Timestamp::now())
        .unwrap();
    let coming = next("j --every 3000d --spread").await;
    assert_eq!((coming.lines().count(), coming.lines().next()), (5, Some(&*spread.to_string())));
    shell.run("next --cron -", "").await.assert_complains(0, &["has no tick"]);
}
