//! Schedules, zones and durations as people type them.

use crate::support::{cli::*, *};

/// The first two ticks of 2027, which starts on a Friday.
async fn next(flags: &[&str]) -> Finished {
    let mut command = Shell::new(None).command("next --after 2027-01-01T00:00Z --count 2", "");
    finish(command.args(flags).spawn().unwrap()).await
}

#[tokio::test]
async fn next_reads_a_dialect_an_offset_and_a_zone_in_the_text() {
    for (flags, ticks) in [
        (&["--cron", "0 0 3 ? * 2", "--dialect", "quartz"][..], ["04T03:00", "11T03:00"]),
        (&["--cron", "0 0 3 ? * 2"], ["05T03:00", "12T03:00"]),
        (&["--cron", "@daily", "--tz", "-03:30"], ["01T03:30", "02T03:30"]),
        (&["--cron", "CRON_TZ=Asia/Tokyo 0 4 * * *"], ["01T19:00", "02T19:00"]),
        (&["--cron", "@every 10m"], ["01T00:10", "01T00:20"]),
        (&["--every", "1 Hour"], ["01T01:00", "01T02:00"]),
    ] {
        let finished = next(flags).await;
        assert_eq!(finished.stderr, "");
        assert_eq!(finished.success(), ticks.map(|it| format!("2027-01-{it}:00Z\n")).concat());
    }
    let unknown = next(&["--cron", "@daily", "--dialect", "jenkins"]).await;
    unknown.assert_complains(2, &["--dialect", "spring, quartz"]);
}

#[tokio::test]
async fn a_time_with_no_offset_is_read_at_the_schedules_offset() {
    let line = "next --cron @hourly --tz +05:45 --after 2027-01-01T12:00 --count 1";
    assert_eq!(Shell::new(None).run(line, "").await.success(), "2027-01-01T07:15:00Z\n");
}

#[tokio::test]
async fn a_likely_slip_keeps_its_meaning_and_gets_one_warning() {
    for (flags, first, reading) in [
        (["--cron", "*/90 * * * *"], "01:00:00Z", "matches only 0"),
        (["--cron", "* /5 * * * *"], "00:00:01Z", "each second"),
        (["--every", "3,600s"], "00:00:03.6Z", "is read as 3s600ms"),
    ] {
        let finished = next(&flags).await;
        finished.assert_complains(0, &["WARN", reading]);
        assert!(finished.stdout.starts_with(&format!("2027-01-01T{first}\n")), "{finished:?}");
    }
    assert_eq!(next(&["--every", "3,600s", "--quiet"]).await.stderr, "");
}

#[tokio::test]
async fn tick_stores_the_translated_schedule_and_warns_once() {
    let shell = Shell::new(Some(&Store::named("sqlite")));
    let mut tick = shell.command("tick j --late 8d --early 0 --dialect apscheduler --cron", "");
    let ran = finish(tick.args(["*/90 3 * * 0", "--", "true"]).spawn().unwrap()).await;
    ran.assert_complains(0, &["WARN", "matches only 0", "job=\"j\""]);
    assert!(shell.run("status", "").await.success().contains("*/90 3 * * MON UTC"));
}
