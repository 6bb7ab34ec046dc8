//! Each mistake gives one clear line, and the command is not run.

use crate::support::{Kind, cli::*, process::free_port, proxy::Proxy};

#[tokio::test]
async fn a_mistake_on_the_command_line_is_named() {
    let shell = Shell::new(None);
    for (line, words) in [
        ("tick j --every 1m", &["--url", "--local"][..]),
        ("tick j --every 1m --local --url memory://", &["--url", "--local"]),
        ("tick j --every 1m --url oracle://db/app", &["unknown URL scheme", "postgres://"]),
        ("tick j --local --every 60", &["--every", "\"60\" is not a duration", "90s"]),
        ("run j --local --every 1m --ttl -5s", &["--ttl", "negative"]),
        ("lock x --local --ttl 0", &["ttl", "10ms"]),
        ("tick j --local --cron 0_3_*_*", &["not a cron schedule", "5 fields"]),
        ("tick j --local --cron @daily --tz Europe/Pariss", &["Europe/Pariss", "IANA"]),
        ("tick j --local", &["--every", "--cron"]),
        ("tick j postgres://app:hunter2@db/app --every 1m", &["after --url"]),
    ] {
        let finished = shell.run(line, "touch ran").await;
        finished.assert_complains(2, words);
        assert!(!finished.stderr.contains("hunter2") && !shell.folder.join("ran").exists());
    }
}

#[tokio::test]
async fn a_command_that_does_not_exist_uses_up_no_tick() {
    let shell = Shell::new(None);
    shell
        .run("tick j --local --every 3000d -- ./missing", "")
        .await
        .assert_complains(127, &["./missing"]);
    shell
        .run("tick j --local --every 3000d -- echo_hello", "")
        .await
        .assert_complains(127, &["sh -c"]);
    shell.run("tick j --local --every 3000d -- /", "").await.assert_complains(126, &["directory"]);
    assert_eq!(shell.run("tick j --local --every 3000d", "echo ran").await.success(), "ran\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_that_refuses_or_is_silent_is_named_without_its_password() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = Proxy::to(listener.local_addr().unwrap().port()).await;
    let shell = Shell::new(None);
    // A Kubernetes URL has neither a password nor an address there.
    for scheme in Kind::server_schemes().into_iter().filter(|scheme| *scheme != "kubernetes") {
        for port in [free_port(), silent.port] {
            let finished = shell.run(&format!("run j --every 1s --timeout 1s --url {scheme}://app:hunter2@127.0.0.1:{port}"), "touch ran").await;
            finished.assert_complains(69, &[&format!("{scheme}://127.0.0.1:{port}"), "check"]);
            assert!(!finished.stderr.contains("hunter2") && !shell.folder.join("ran").exists());
        }
    }
    shell
        .run("lock x --url sqlite:///nowhere/x.db", "touch ran")
        .await
        .assert_complains(69, &["/nowhere/x.db", "folder"]);
}
