//! Credentials, waiting for the store, and namespaces that were pasted with too much.

use std::{fs, time::Instant};

use nix::sys::signal::Signal;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Child,
};

use crate::support::{cli::*, process::free_port, redis::Redis, *};

#[tokio::test]
async fn redis_takes_a_user_and_a_password_from_flags_and_variables() {
    let redis = Redis::start("user default off\nuser app on >hunter/2 ~* &* +@all");
    let shell = Shell::new(Some(&Store::at(Kind::Redis, redis.url())));
    fs::write(shell.folder.join("secret"), "hunter/2\n").unwrap();
    let run = async |flags: &str, variables: &[(&str, &str)]| {
        let mut command =
            shell.command(&format!("lock x --timeout 20s {flags}"), "echo ran $TICKLEASE_PASSWORD");
        command.envs(variables.iter().map(|(name, value)| (format!("TICKLEASE_{name}"), value)));
        finish(command.spawn().unwrap()).await
    };
    let (user, password, file) =
        (("USER", "app"), ("PASSWORD", "hunter/2"), ("PASSWORD_FILE", "secret"));
    assert_eq!(run("--user app --password-file secret", &[]).await.success(), "ran\n");
    assert_eq!(run("", &[user, file, ("PASSWORD", "")]).await.success(), "ran\n");
    assert_eq!(run("", &[user, password, ("PASSWORD_FILE", "")]).await.success(), "ran hunter/2\n");
    let wrong = [("USER", "other"), ("PASSWORD", "hunter3")];
    assert_eq!(run("--user app --password-file secret", &wrong).await.success(), "ran hunter3\n");

    for (finished, status, word) in [
        (run("--wait-for-store forever", &wrong).await, 69, "password"),
        (run("", &[user, password, file]).await, 2, "not both"),
        (run("--password-file hunter2", &[user]).await, 69, "password_file"),
        (run("--password hunter2", &[]).await, 2, "--password"),
        (run("--password=hunter2", &[]).await, 2, "--password"),
    ] {
        finished.assert_complains(status, &[word]);
        assert!(!finished.stderr.contains("hunter"), "{finished:?}");
    }
    let help = run("--help", &[password, ("PASSWORD_FILE", "hunter2")]).await.success();
    assert!(help.contains("--password-file") && !help.contains("hunter"), "{help}");
}

async fn await_waiting(child: &mut Child) {
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).await.unwrap();
    assert!(line.contains("waiting for the store"), "{line}");
}

#[tokio::test]
async fn a_redis_that_starts_late_is_waited_for() {
    let (port, shell) = (free_port(), Shell::new(None));
    let line =
        format!("tick j -v --every 3000d --wait-for-store 2m --url redis://127.0.0.1:{port}");
    let mut child = shell.spawn(&line, "echo ran");
    await_waiting(&mut child).await;
    let _redis = Redis::run("redis-server", port, "", "");
    assert_eq!(finish(child).await.success(), "ran\n");
}

#[tokio::test]
async fn the_wait_for_the_store_ends_with_its_time_a_signal_or_a_bad_url() {
    let (url, shell) = (format!("redis://127.0.0.1:{}", free_port()), Shell::new(None));
    let started = Instant::now();
    let finished = shell.run(&format!("status --wait-for-store 1s --url {url}"), "").await;
    finished.assert_complains(69, &["gave up after 1s", &url]);
    assert!(started.elapsed() >= secs(1));

    let line = format!("status --wait-for-store forever --url {url}/one");
    shell.run(&line, "").await.assert_complains(2, &["database"]);
    for (command, status) in [("run j --every 1s", 0), ("tick j --every 1s", 143), ("lock x", 143)]
    {
        let mut child =
            shell.spawn(&format!("{command} -v --wait-for-store forever --url {url}"), "true");
        await_waiting(&mut child).await;
        signal(&child, Signal::SIGTERM);
        assert_eq!(finish(child).await.status, status, "{command}");
    }
}

#[tokio::test]
async fn a_namespace_with_its_files_syntax_stays_its_own_and_is_warned_of() {
    let shell = Shell::new(None);
    let run = async |namespace: &str, line: &str, script: &str| {
        let mut command = shell.command(line, script);
        finish(command.env("TICKLEASE_NAMESPACE", namespace).spawn().unwrap()).await
    };
    let tick = async |namespace| run(namespace, "tick j --local --every 3000d", "echo ran").await;
    for namespace in ["shop", "Ann's shop#2"] {
        let finished = tick(namespace).await;
        assert_eq!((&*finished.stdout, &*finished.stderr), ("ran\n", ""));
        assert!(!run(namespace, "doctor --local", "").await.stdout.contains("part of its name"));
    }
    for (namespace, flaw) in [
        ("\"shop\"", "quote"),
        ("'shop'", "quote"),
        ("shop\r", "carriage return"),
        ("shop ", "white space"),
        ("shop # live", "comment"),
        ("\u{feff}shop", "invisible"),
        ("shop-${STAGE}", "not expanded"),
    ] {
        let finished = tick(namespace).await;
        finished.assert_complains(0, &["namespace", flaw]);
        assert_eq!(finished.stdout, "ran\n");
        assert!(run(namespace, "doctor --local", "").await.success().contains(flaw));
    }
}
