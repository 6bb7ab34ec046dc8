//! What a command leaves running gets `--grace` to finish, under the lease.

use nix::sys::signal::Signal;
use tokio::process::Child;

use crate::support::{cli::*, *};

const RUNNERS: [&str; 3] = ["lock x", "tick x --every 3000d", "run x --every 3000d --run-on-start"];

/// Starts a command that exits at once, and waits until its leftover is alone and has written
/// its id. The leftover goes on until the file `go` exists, and then writes `done`.
async fn leave_behind(shell: &Shell, line: &str) -> Child {
    let script = "sh -c 'while kill -0 $0 2>/dev/null; do sleep 0.05; done; echo $$ > pids; \
                  until [ -e go ]; do sleep 0.05; done; echo done > done' $$ &";
    let child = shell.spawn(line, script);
    shell.pids(1).await;
    child
}

#[tokio::test]
async fn a_compressor_behind_a_process_substitution_finishes_its_file() {
    let shell = Shell::new(None);
    let mut tick = shell.command("tick dump --every 3000d --local --grace 10m -- bash -c", "");
    let script = "seq 500000 > >(gzip | (sleep 0.2; cat) > dump)";
    let finished = finish(tick.arg(script).spawn().unwrap()).await;
    assert_eq!((finished.status, finished.stderr.as_str()), (0, ""));
    let unpacked = finish(shell.program("gzip").args(["-dc", "dump"]).spawn().unwrap()).await;
    assert!(unpacked.success().ends_with("\n500000\n"));
}

#[tokio::test]
async fn the_lease_is_held_and_renewed_until_the_leftover_has_finished() {
    let check = async |runner: &str| {
        let store = Store::named("sqlite");
        let (shell, client) = (Shell::new(Some(&store)), store.client().await);
        let child = leave_behind(&shell, &format!("{runner} --grace 10m --ttl 9s")).await;
        let until = async || client.holders("x").await.unwrap()[0].until;
        let first = until().await;
        eventually!(until().await > first);
        std::fs::write(shell.folder.join("go"), "").unwrap();
        eventually!(client.holders("x").await.unwrap().is_empty());
        assert_eq!(shell.lines("done"), ["done"], "{runner}");
        if runner.starts_with("run") {
            signal(&child, Signal::SIGTERM);
        }
        let finished = finish(child).await;
        assert!(finished.status == 0 && !finished.stderr.contains("left running"), "{finished:?}");
    };
    futures_util::future::join_all(RUNNERS.map(check)).await;
}

#[tokio::test]
async fn a_leftover_that_outlasts_its_grace_is_ended_with_a_warning_and_the_status_is_kept() {
    for (runner, status) in RUNNERS[..2].iter().zip([0, 5]) {
        let shell = Shell::new(None);
        let script = format!("sleep 600 & echo $! > pids; exit {status}");
        let finished = shell.run(&format!("{runner} --local --grace 200ms"), &script).await;
        assert_eq!(finished.status, status);
        assert!(finished.stderr.contains("ended unfinished, as --grace is over"), "{finished:?}");
        assert!(!is_running(&shell.pids(1).await[0]));
    }
}

#[tokio::test]
async fn a_signal_ends_the_wait_for_a_leftover() {
    for runner in RUNNERS {
        for sent in [Signal::SIGTERM, Signal::SIGINT] {
            let shell = Shell::new(None);
            let child = leave_behind(&shell, &format!("{runner} --local --grace 10m")).await;
            signal(&child, sent);
            let finished = finish(child).await;
            assert_eq!(finished.status, 0, "{finished:?}");
            assert!(finished.stderr.contains(&format!("as ticklease got {sent}")), "{finished:?}");
            assert!(!is_running(&shell.pids(1).await[0]));
        }
    }
}

#[tokio::test]
async fn a_command_that_a_signal_ended_leaves_no_time_to_its_children() {
    let finished =
        Shell::new(None).run("lock x --local --grace 10m", "sleep 600 & kill -TERM $$").await;
    finished.assert_complains(128 + 15, &["a signal ended the command"]);
}

#[tokio::test]
async fn a_lost_lease_ends_the_leftover_before_the_key_frees() {
    let store = Store::named("sqlite");
    let (shell, client) = (Shell::new(Some(&store)), store.client().await);
    let child = leave_behind(&shell, "lock x --grace 10m --ttl 6s").await;
    client.revoke("x").await.unwrap();
    let _successor = client.acquire("x", None, &long()).await.unwrap();
    assert!(!is_running(&shell.pids(1).await[0]));
    assert_eq!(finish(child).await.status, 70);
}

#[tokio::test]
async fn max_hold_ends_the_wait_for_a_leftover() {
    let shell = Shell::new(None);
    let child =
        shell.spawn("lock x --local --grace 10m --max-hold 3s", "sleep 600 & echo $! > pids");
    // Which of the two it says depends on whether it looked again before the deadline.
    let said = finish(child).await.stderr;
    assert!(said.contains("lease is about to end") || said.contains("command was ended"), "{said}");
    assert!(!is_running(&shell.pids(1).await[0]));
}
