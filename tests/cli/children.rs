//! The command is gone before its lease is.

use nix::sys::signal::Signal;

use crate::support::{cli::*, *};

/// A shell with two children, none of which heeds TERM.
const STUBBORN: &str =
    "trap '' TERM; sleep 600 & echo $! >> pids; sleep 600 & echo $! >> pids; echo $$ >> pids; wait";

on_stores! {
    [Shared]

    #[needs(Fast)]
    async fn a_revoked_lease_ends_the_whole_group_before_its_key_frees(store) {
        let (shell, client) = (Shell::new(Some(&store)), store.client().await);
        let holder = shell.spawn("lock x --ttl 4s --grace 200ms", STUBBORN);
        let pids = shell.pids(3).await;
        let contender = format!("lock {}", store.keys(["y", "x"]).join(" "));
        shell.run(&contender, "echo ran").await.assert_complains(75, &["\"x\" is held by"]);
        client.revoke("x").await.unwrap();
        let _successor = client.acquire("x", None, &long()).await.unwrap();
        assert!(!pids.iter().any(is_running));
        assert_eq!(finish(holder).await.status, 70);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn with_postgres_silent_the_group_gets_term_and_then_kill_by_the_deadline() {
    let (store, proxy) = Store::named("postgres").proxied().await;
    let shell = Shell::new(Some(&store));
    let holder = shell.spawn(
        "lock x --ttl 3s --timeout 2s",
        "trap 'echo term >> got' TERM; echo $$ > pids; while :; do sleep 0.05; done",
    );
    let pids = shell.pids(1).await;
    proxy.silence_all();
    let finished = finish(holder).await;
    assert_eq!(
        (finished.status, shell.lines("got"), is_running(&pids[0])),
        (70, vec!["term".into()], false),
        "{finished:?}"
    );
}

#[tokio::test]
async fn the_group_ends_when_ticklease_is_killed() {
    let shell = Shell::new(None);
    let holder = shell.spawn("lock x --local --ttl 10m", STUBBORN);
    let pids = shell.pids(3).await;
    signal(&holder, Signal::SIGKILL);
    eventually!(!pids.iter().any(is_running));
}

#[tokio::test]
async fn what_the_command_leaves_behind_ends_before_the_release() {
    let shell = Shell::new(None);
    shell
        .run("lock x --local --grace 100ms", "trap '' TERM; sleep 600 & echo $! > pids")
        .await
        .success();
    assert!(!is_running(&shell.pids(1).await[0]));
}

#[tokio::test]
async fn max_hold_ends_a_hung_command() {
    let finished = Shell::new(None).run("lock x --local --max-hold 2s", "sleep 600").await;
    assert!(finished.status == 70 && finished.stderr.contains("max"), "{finished:?}");
}

#[tokio::test]
async fn signals_are_forwarded_and_term_is_followed_by_kill() {
    let shell = Shell::new(None);
    let script = "for s in USR1 HUP TERM; do trap \"echo $s >> got\" $s; done; echo $$ > pids; while :; do sleep 0.05; done";
    let holder = shell.spawn("lock x --local --grace 2s --ttl 10m", script);
    shell.pids(1).await;
    for (count, sent) in [Signal::SIGUSR1, Signal::SIGHUP, Signal::SIGTERM].into_iter().enumerate()
    {
        signal(&holder, sent);
        eventually!(shell.lines("got").len() > count);
    }
    assert_eq!(
        (finish(holder).await.status, shell.lines("got").join(" ")),
        (128 + 9, "USR1 HUP TERM".into())
    );
    shell.run("lock x --local", "true").await.success();
}

#[tokio::test]
async fn a_descendant_in_a_group_of_its_own_ends_too() {
    let script = "timeout 600 sh -c 'echo $$ > pids; exec sleep 600'; echo never";
    let shell = Shell::new(None);
    assert_eq!(shell.run("lock x --local --max-hold 2s", script).await.status, 70);
    assert!(!is_running(&shell.pids(1).await[0]));

    let shell = Shell::new(None);
    let holder = shell.spawn("lock x --local --ttl 10m", script);
    let pids = shell.pids(1).await;
    signal(&holder, Signal::SIGKILL);
    eventually!(!is_running(&pids[0]));
}
