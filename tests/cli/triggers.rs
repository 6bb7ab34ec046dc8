//! `trigger` and `history`.

use nix::sys::signal::Signal;
use serde_json::json;

use super::past::*;
use crate::support::cli::*;

on_stores! {
    [Shared]

    async fn a_loop_serves_a_trigger_whose_wait_gives_the_outcome(store) {
        let past = Past::new(store);
        let replica = past.shell.spawn("run j --cron -", &format!("{NOTE_RUN}; [ ! -e fail ] || exit 4"));
        eventually!(past.says("status").await.contains("idle"));
        assert_has(&past.says("trigger j --wait forever").await, &["has succeeded"]);
        past.touch("fail");
        let failed = past.shell.run("trigger j --wait 1m", "").await;
        failed.assert_complains(1, &["has failed", "exit status 4", "`ticklease history j`"]);
        assert_eq!(past.json("trigger j --wait 1m").await["outcome"], "failure");
        signal(&replica, Signal::SIGTERM);
        finish(replica).await.success();
        assert_eq!(past.runs().iter().filter(|run| run.ends_with(" 1 trigger")).count(), 3);
    }
}

#[tokio::test]
async fn a_request_that_nobody_serves_stays_until_it_is_cancelled_or_a_timer_comes() {
    let past = Past::on_sqlite();
    let timer = async || {
        let finished = past.shell.run("tick j --cron -", NOTE_RUN).await;
        assert_eq!((finished.status, &*finished.stderr), (0, ""));
        past.runs().len()
    };
    assert_eq!(timer().await, 0);
    let waited = past.shell.run("trigger j --wait 50ms", "").await;
    waited.assert_complains(75, &["within 50ms", "`ticklease trigger j --cancel`"]);
    assert_has(&past.says("status --prometheus").await, &["requested_runs{", "} 1"]);
    let status = past.says("status").await;
    assert_has(&past.paste(&status, "--cancel").await.success(), &["Withdrew 1 requested run "]);
    assert_eq!(past.json("trigger j --cancel").await, json!({ "cancelled": 0 }));
    assert_eq!(timer().await, 0);

    past.says("pause j").await;
    for _ in 0..2 {
        assert_has(&past.says("trigger j").await, &["Requested an extra run"]);
    }
    assert_eq!(timer().await, 2);
}

#[tokio::test]
async fn a_wait_ends_when_its_request_is_cancelled() {
    let past = Past::on_sqlite().with_unclaimed("j", 0, json!({})).await;
    let waiting = past.shell.spawn("trigger j --wait forever", "");
    eventually!(past.json("trigger j --cancel").await["cancelled"] == 1);
    finish(waiting).await.assert_complains(1, &["cancelled"]);
}

#[tokio::test]
async fn a_backfill_runs_what_was_missed_and_says_why_it_leaves_out_the_rest() {
    let past = Past::on_sqlite().with_unclaimed("j", 3, json!({})).await;
    let (timer, range) =
        (format!("tick j {RARELY}"), format!("trigger j --at {} --until now", tick(3)));
    assert_has(&past.says(&format!("{range} --dry-run")).await, &["Left out", "still owed"]);
    past.shell.run(&timer, NOTE_RUN).await.success();

    let report = past.json(&format!("{range} --dry-run")).await;
    let left_out = json!([{ "tick": tick(3), "reason": "unknown" }, { "tick": tick(0), "reason": "succeeded" }]);
    assert_eq!(
        report,
        json!({ "id": null, "requested": [tick(2), tick(1)], "left_out": left_out, "outcome": null })
    );
    let said = past.says(&range).await;
    assert_has(&said, &[&format!("Requested 2 ticks from {} to {}", tick(2), tick(1))]);
    assert_has(&said, &["Left out", &tick(3).to_string(), "may be done", "--again"]);
    assert_has(&said, &["Left out", &tick(0).to_string(), "already succeeded", "--again"]);
    let repeated = past.shell.run(&range, "").await;
    repeated.assert_complains(3, &["nothing is left"]);
    assert_has(&repeated.stdout, &["Left out 2 ticks", "already requested"]);

    past.shell.run(&timer, NOTE_RUN).await.success();
    assert_eq!(past.shell.run(&format!("{range} --wait 1m"), "").await.status, 3);
    past.says(&format!("trigger j --at {} --again", tick(1))).await;
    past.shell.run(&timer, NOTE_RUN).await.success();
    assert_eq!(past.runs()[1..], [2, 1, 1].map(|back| noted(back, 1, "trigger")));
}

#[tokio::test]
async fn the_history_shows_runs_and_gaps_newest_first() {
    let past = Past::on_sqlite().with_unclaimed("j", 3, json!({})).await;
    past.shell.run(&format!("tick j {RARELY} --owner web-1\u{1b}"), "exit 4").await;
    let table = past.says("history j").await;
    let rows: Vec<&str> = table.lines().collect();
    assert!(rows.len() == 3 && !table.contains('\u{1b}'), "{table}");
    assert_has(rows[1], &[&tick(0).to_string(), "schedule", "web-1", "failure", "exit status 4"]);
    assert_has(rows[2], &[&tick(2).to_string(), "missed", &format!("2 ticks, up to {}", tick(1))]);
    assert_eq!(past.says("history j --limit 1").await.lines().count(), 2);
    assert_eq!(
        past.json("history j").await["entries"][1],
        json!({
            "tick": tick(2), "last_tick": tick(1), "count": 2, "attempt": 0, "cause": "schedule", "extra": false,
            "owner": null, "started": null, "ended": null, "outcome": "missed", "error": null,
        })
    );

    past.shell.run(&format!("tick none {RARELY} --history 0"), "true").await.success();
    assert_has(&past.says("history none").await, &["no history"]);
}

#[tokio::test]
async fn a_mistaken_request_is_named_and_asks_for_nothing() {
    let past = Past::on_sqlite().with_unclaimed("j", 3, json!({})).await;
    past.says("pause unstarted").await;
    for (line, status, words) in [
        ("trigger typo", 1, "no job called"),
        ("history typo", 1, "no job called"),
        ("trigger unstarted", 1, "has a replica started"),
        ("trigger j --until today", 2, "--at"),
        ("trigger j --cancel --at today", 2, "cannot be used with"),
        ("trigger j --dry-run --wait 1s", 2, "cannot be used with"),
        ("trigger j --at 2200-01-01T00:00", 2, "in the future"),
        ("trigger j --at today --until yesterday", 2, "--until is before --at"),
        ("history j --limit 0", 2, "--limit"),
        ("pause j --for 0", 2, "duration is 0"),
        ("tick j --every 1h --history 10001 -- true", 2, "10000"),
        ("tick j --every 1h --catch-up 0 -- true", 2, "under 10ms"),
        ("tick j --every 1h --hand-over-status 0 -- true", 2, "--hand-over-status"),
    ] {
        past.shell.run(line, "").await.assert_complains(status, &[words]);
    }
    assert_eq!(past.json("status j").await["jobs"][0]["requested"], 0);
}
