//! What the operator is told is true, and the commands that it names work when pasted.

use serde_json::{Value, json};

use super::past::*;
use crate::support::{cli::*, *};

/// A daily schedule whose last tick was five to six hours ago, as flags and as stored, and that tick.
fn hours_ago() -> (String, Value, Timestamp) {
    let hour = Timestamp::now().as_second() / 3600 - 5;
    let cron = format!("0 {} * * *", hour % 24);
    let flags = format!("--cron {}", cron.replace(' ', "_"));
    (flags, json!({ "cron": cron, "tz": "UTC" }), Timestamp::from_second(hour * 3600).unwrap())
}

fn success(tick: Timestamp, started: Timestamp) -> Value {
    json!({
        "tick": tick, "attempt": 1, "trigger": "call", "lease": "0", "owner": "web-1",
        "started": started, "ended": started, "outcome": "success",
    })
}

#[tokio::test]
async fn a_timer_that_fires_when_the_schedule_does_not_is_warned_unless_the_job_catches_up() {
    let (past, (flags, schedule, last)) = (Past::on_sqlite(), hours_ago());
    past.plant("j", json!({ "schedule": schedule, "last": success(last, last) })).await;
    let finished = past.shell.run(&format!("tick j {flags}"), NOTE_RUN).await;
    finished.assert_complains(0, &["WARN", "the same days, times and zone"]);
    let finished = past.shell.run(&format!("tick j {flags} --catch-up 7d"), NOTE_RUN).await;
    assert_eq!((finished.status, &*finished.stderr, past.runs().len()), (0, "", 0));
}

#[tokio::test]
async fn asking_for_a_past_tick_names_trigger_and_not_late() {
    let (past, (flags, ..)) = (Past::on_sqlite(), hours_ago());
    let line = format!("tick j {flags} --at 2026-01-05");
    let never_ran = past.shell.run(&line, NOTE_RUN).await;
    never_ran.assert_complains(3, &["is past", "ticklease trigger", "--at 2026-01-05T"]);
    assert!(!never_ran.stderr.contains("--late"));
    past.shell.run(&format!("tick j {flags} --force"), "true").await.success();
    past.shell.run(&line, NOTE_RUN).await.assert_complains(0, &["is past", "ticklease trigger"]);
    assert_eq!(past.runs(), [""; 0]);
}

#[tokio::test]
async fn forgetting_a_tick_that_is_too_old_names_the_command_that_runs_it() {
    let (past, (flags, schedule, last)) = (Past::on_sqlite(), hours_ago());
    past.plant("j", json!({ "schedule": schedule, "last": success(last, last) })).await;
    let said = past.says("forget j").await;
    assert!(said.contains("too old") && !said.contains("again now"), "{said}");
    assert_eq!(past.shell.run(&format!("tick j {flags}"), NOTE_RUN).await.status, 3);
    past.paste(&said, "trigger").await.success();
    past.shell.run(&format!("tick j {flags}"), NOTE_RUN).await.success();
    assert_eq!(past.runs(), [format!("{last} 1 trigger")]);

    past.shell.run(&format!("tick recent {RARELY}"), "true").await.success();
    assert_has(&past.says("forget recent").await, &["can run again now"]);
}

#[tokio::test]
async fn a_tick_that_a_replica_came_too_late_for_is_missed_and_nobody_is_told_to_start_one() {
    let (past, (flags, schedule, missed)) = (Past::on_sqlite(), hours_ago());
    let last = success(missed - secs(86_400), missed - secs(86_400));
    past.plant("j", json!({ "schedule": schedule, "last": last, "last_success": last })).await;
    let late = past.shell.run(&format!("tick j {flags}"), NOTE_RUN).await;
    late.assert_complains(3, &["same time zone", "--late", "--force"]);
    let status = past.says("status").await;
    assert!(!status.contains("check that one is up"), "{status}");
    assert_has(&status, &["j:", &format!("missed the tick of {missed}")]);
    assert_has(&past.says("check j --max-age 2d").await, &["OK", "missed the tick"]);
    assert_has(&past.says("status --prometheus").await, &["missed_ticks{", "} 1"]);

    past.paste(&status, "trigger").await.success();
    past.shell.run(&format!("tick j {flags}"), NOTE_RUN).await.success();
    assert_eq!(past.runs(), [format!("{missed} 1 trigger")]);
    assert!(!past.says("status").await.contains("j:"));
}

#[tokio::test]
async fn a_pause_shows_its_reason_and_end_and_resuming_can_skip_what_is_owed() {
    let past = Past::on_sqlite().with_unclaimed("j", 3, json!({ "catch_up": "9000d" })).await;
    assert_has(&past.says("status").await, &["j:", "check that one is up"]);
    let paused = past.says("pause j --reason new_prices --for 2h").await;
    let pause = &past.json("status").await["jobs"][0]["paused"];
    let end: Timestamp = pause["until"].as_str().unwrap().parse().unwrap();
    let until = format!("until {end:.0}");
    assert_has(&paused, &[&until]);
    assert_eq!(pause["reason"], "new prices");
    let status = past.says("status").await;
    assert_has(&status, &["j:", &until, "new prices", "`ticklease resume j`"]);
    assert_has(&status, &["j:", &format!("owes 3 ticks since {}", tick(2))]);
    let gauges = past.says("status --prometheus").await;
    assert_has(&gauges, &["owed_ticks{", "} 3"]);
    assert_has(&gauges, &["pause_end_timestamp_seconds{", &format!("}} {}", end.as_second())]);

    assert_has(&past.says("resume j").await, &["catches up on 3 owed ticks"]);
    assert_has(&past.paste(&status, "--skip").await.success(), &["Gave up 3 owed ticks"]);
    let timer = format!("tick j {RARELY} --catch-up 9000d");
    past.shell.run(&timer, NOTE_RUN).await.assert_complains(3, &["given up"]);
    past.paste(&past.says("status").await, "--until").await.success();
    past.shell.run(&timer, NOTE_RUN).await.success();
    assert_eq!(past.runs(), [2, 1, 0].map(|back| noted(back, 1, "trigger")));
}

#[tokio::test]
async fn a_suggested_command_works_whatever_the_jobs_name() {
    let past = Past::on_sqlite();
    let client = past.store.client().await;
    for name in ["my job", "it's $HOME", "-x", "a`b", "tab\t\u{202e}é\\", "*"] {
        let job = client.job(name, rarely()).unwrap();
        won(job.try_tick().await).finish(&Err::<(), _>("no")).await.unwrap();
        past.paste(&past.says("status").await, "trigger").await.success();
        assert_eq!(job.status().await.unwrap().requested, 1, "{name:?}");
        client.delete_job(name).await.unwrap();
    }
}

#[tokio::test]
async fn a_suggested_command_names_the_store_and_namespace_that_were_typed() {
    let past = Past::on_sqlite();
    let elsewhere = format!("--url {}", Store::empty(past.store.kind).url);
    for flags in ["--namespace other_team", "--local", &elsewhere] {
        past.says(&format!("pause j {flags}")).await;
        let status = past.says(&format!("status {flags}")).await;
        assert_has(&past.paste(&status, "resume").await.success(), &["Resumed"]);
    }
}

#[tokio::test]
async fn a_suggested_command_leaves_out_a_postgres_url_with_options() {
    let store = Store::named("postgres");
    let (shell, joint) =
        (Shell::new(Some(&store)), if store.url.contains('?') { '&' } else { '?' });
    shell.run("pause j", "").await.success();
    let line = format!("status --url {}{joint}application_name=hunter2", store.url);
    let status = shell.run(&line, "").await.success();
    assert!(status.contains("resume j --url URL`") && !status.contains("hunter2"), "{status}");
}
