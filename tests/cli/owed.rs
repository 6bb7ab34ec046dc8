//! Catch-up, retries, hand-overs, checkpoints and draining.

use nix::sys::signal::Signal;
use serde_json::json;

use super::past::*;
use crate::support::{cli::*, *};

const CATCHING_UP: &str = "tick j --every 1000d --catch-up 9000d";
const UNTIL_GO: &str = "echo $$ >> pids; until [ -e go ]; do sleep 0.02; done";

async fn owing(ticks: i64) -> Past {
    Past::on_sqlite().with_unclaimed("j", ticks, json!({ "catch_up": "9000d" })).await
}

on_stores! {
    [Shared]

    async fn one_tick_command_takes_all_that_is_owed_in_order(store) {
        let past = Past::new(store).with_unclaimed("j", 3, json!({})).await;
        for _ in 0..2 {
            let finished = past.shell.run(CATCHING_UP, NOTE_RUN).await;
            assert_eq!((finished.status, &*finished.stderr), (0, ""));
        }
        assert_eq!(past.runs(), [noted(2, 1, "catch_up"), noted(1, 1, "catch_up"), noted(0, 1, "schedule")]);
    }
}

#[tokio::test]
async fn a_failure_stops_the_catching_up_and_the_next_call_goes_on() {
    let past = owing(3).await;
    let script = format!("{NOTE_RUN}; [ $TICKLEASE_TICK != {} ] || exit 9", tick(1));
    assert_eq!(past.shell.run(CATCHING_UP, &script).await.status, 9);
    assert_eq!(past.runs().len(), 2);
    past.shell.run(CATCHING_UP, &script).await.success();
    assert_eq!(past.runs()[2..], [noted(0, 1, "schedule")]);
}

#[tokio::test]
async fn a_signal_stops_the_catching_up_even_if_the_command_succeeds() {
    for sent in [Signal::SIGTERM, Signal::SIGINT] {
        let past = owing(3).await;
        let process = past.shell.spawn(CATCHING_UP, &format!("trap 'exit 0' TERM INT; {UNTIL_GO}"));
        past.shell.pids(1).await;
        signal(&process, sent);
        finish(process).await.success();
        assert_eq!(past.json("status").await["jobs"][0]["owed"], 2);
    }
}

#[tokio::test]
async fn without_catch_up_only_the_current_tick_runs_and_the_missed_ones_are_named() {
    let past = Past::on_sqlite().with_unclaimed("j", 3, json!({})).await;
    let finished = past.shell.run(&format!("tick j {RARELY}"), NOTE_RUN).await;
    finished.assert_complains(0, &["missed", "count=2", &tick(2).to_string(), "ticklease trigger"]);
    assert_eq!(past.runs(), [noted(0, 1, "schedule")]);
}

#[tokio::test]
async fn a_retry_waits_for_its_delay_and_every_report_says_until_when() {
    let past = Past::on_sqlite();
    let line = format!("tick j {RARELY} --attempts 3 --retry-delay 1h");
    assert_eq!(past.shell.run(&line, "exit 9").await.status, 9);
    let status = past.json("status").await;
    let retry: Timestamp = status["jobs"][0]["retry_at"].as_str().unwrap().parse().unwrap();
    let shown = format!("next attempt may start at {retry:.0}");
    past.shell.run(&line, NOTE_RUN).await.assert_complains(3, &[&shown]);
    assert_eq!(past.runs(), [""; 0]);
    assert_has(&past.says("status").await, &["j:", &shown, "`ticklease history j`"]);
    let gauge = format!("}} {}", retry.as_second());
    assert_has(&past.says("status --prometheus").await, &["retry_timestamp_seconds{", &gauge]);
}

#[tokio::test]
async fn a_hand_over_uses_no_attempt_and_the_checkpoint_passes_only_within_its_tick() {
    let past = owing(2).await;
    let line = format!("{CATCHING_UP} --checkpoint-per-tick --hand-over-status 75");
    let script = r#"page=$(cat "$TICKLEASE_CHECKPOINT"); echo "$TICKLEASE_TICK $TICKLEASE_ATTEMPT from ${page:-0}" >> runs
        echo "$TICKLEASE_CHECKPOINT" > path; echo 5 > "$TICKLEASE_CHECKPOINT"; [ -e go ] || exit 75"#;
    let finished = past.shell.run(&line, script).await;
    assert_eq!((finished.status, &*finished.stderr), (75, ""));
    assert!(!std::path::Path::new(&past.shell.lines("path")[0]).exists());
    let status = past.says("status").await;
    assert_has(&status, &["every 1000d", "handed_over"]);
    assert_has(&status, &["j:", "was handed over", "goes on with it"]);
    let gauges = past.says("status --prometheus").await;
    assert_has(&gauges, &["job_handed_over{", "} 1"]);
    assert_has(&gauges, &["job_last_run_failed{", "} 0"]);
    assert_eq!(past.shell.run("check j --max-age 1h", "").await.status, 1);

    past.touch("go");
    past.shell.run(&line, script).await.success();
    assert_eq!(past.runs(), [noted(1, 1, "from 0"), noted(1, 1, "from 5"), noted(0, 1, "from 0")]);
}

#[tokio::test]
async fn a_loop_that_is_stopped_hands_its_tick_to_another() {
    let past = Past::on_sqlite();
    let line = format!("run j {RARELY} --run-on-start --hand-over-status 143");
    let script = format!("{NOTE_RUN}; {UNTIL_GO}");
    for started in [1, 2] {
        let replica = past.shell.spawn(&line, &script);
        past.shell.pids(started).await;
        signal(&replica, Signal::SIGTERM);
        finish(replica).await.success();
    }
    assert_eq!(past.runs(), [noted(0, 1, "schedule"), noted(0, 1, "schedule")]);
}

#[tokio::test]
async fn a_checkpoint_is_saved_while_the_command_runs_and_outlives_a_killed_host() {
    let past = Past::on_sqlite();
    let line = format!("tick j {RARELY} --attempts 3 --checkpoint-per-tick --ttl 10m");
    let script = format!(r#"printf abc > "$TICKLEASE_CHECKPOINT"; {UNTIL_GO}"#);
    let mut host =
        past.shell.command(&line, &script).env("TMPDIR", &past.shell.folder).spawn().unwrap();
    past.shell.pids(1).await;
    // The checkpoint is stored in base64.
    let saved = "select 1 from ticklease_entries where cast(value as text) like '%YWJj%'";
    eventually!(sqlite::sql(&past.store.url, saved).await.is_some());
    host.kill().await.unwrap();
    past.says("revoke j --force").await;

    let emptying = r#"cat "$TICKLEASE_CHECKPOINT"; : > "$TICKLEASE_CHECKPOINT"; exit 9"#;
    for _ in 0..2 {
        assert_eq!(past.shell.run(&line, emptying).await.stdout, "abc");
    }
}

#[tokio::test]
async fn a_checkpoint_that_cannot_be_kept_is_reported() {
    let (past, line) = (Past::on_sqlite(), format!("tick j {RARELY} --checkpoint-per-tick"));
    let nowhere = past.shell.folder.join("missing");
    let refused = past.shell.command(&line, NOTE_RUN).env("TMPDIR", nowhere).spawn().unwrap();
    finish(refused).await.assert_complains(71, &["checkpoint", "TMPDIR"]);
    let finished =
        past.shell.run(&line, r#"printf %70000s x > big; mv big "$TICKLEASE_CHECKPOINT""#).await;
    finished.assert_complains(0, &["not saved", "65536 bytes"]);
}

#[tokio::test]
async fn with_drain_a_command_finishes_after_term() {
    let past = owing(2).await;
    let log = std::fs::File::create(past.shell.folder.join("log")).unwrap();
    let mut command =
        past.shell.command("run j --every 1000d --catch-up 9000d --drain --grace 10m", UNTIL_GO);
    let replica = command.stderr(log).spawn().unwrap();
    past.shell.pids(1).await;
    signal(&replica, Signal::SIGTERM);
    eventually!(past.shell.lines("log").iter().any(|line| line.contains("--grace to finish")));
    past.touch("go");
    finish(replica).await.success();
    let job = &past.json("status").await["jobs"][0];
    assert_eq!((&job["last_run"]["outcome"], &job["owed"]), (&json!("success"), &json!(1)));
}

#[tokio::test]
async fn draining_ends_with_the_grace_or_a_second_signal() {
    for (grace, second) in [("2s", None), ("10m", Some(Signal::SIGINT))] {
        let shell = Shell::new(None);
        let line = format!("lock x --local --drain --grace {grace}");
        let holder = shell.spawn(&line, &format!("trap 'exit 7' TERM INT; {UNTIL_GO}"));
        shell.pids(1).await;
        [Signal::SIGTERM].into_iter().chain(second).for_each(|sent| signal(&holder, sent));
        assert_eq!(finish(holder).await.status, 7);
    }
}

#[tokio::test]
async fn a_failure_names_the_program_and_its_script_and_no_other_argument() {
    let past = Past::on_sqlite();
    std::fs::write(past.shell.folder.join("bill.sh"), "exit 4").unwrap();
    past.shell.run(&format!("tick j {RARELY} -- sh bill.sh hunter2"), "").await;
    past.shell.run(&format!("tick j {RARELY} --force"), "kill -KILL $$").await;
    let entries = &past.json("history j").await["entries"];
    assert_eq!(
        [&entries[1]["error"], &entries[0]["error"]],
        ["exit status 4 from sh bill.sh", "killed by SIGKILL while running sh"]
    );
}
