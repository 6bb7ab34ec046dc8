//! From "why has it not run?" to the cure.

use serde_json::{Value, json};
use ticklease::JobState;

use super::past::assert_has;
use crate::support::{cli::*, sim::Sim, *};

const HOSTILE: &str = "\u{1b}[2J\u{9b}31m\u{7f}\u{202e}\r\n\"\\";

on_stores! {
    [Shared]

    async fn status_says_why_each_job_has_not_run_and_the_controls_cure_it(store) {
        let (shell, [client]) = (Shell::new(Some(&store)), store.clients().await);
        let run = async |line: &str| shell.run(line, "").await.success();
        assert_has(&run("status").await, &["No job has started"]);
        shell.run("tick good --every 3000d --owner web-1", "true").await.success();
        assert_eq!(shell.run("tick bad --every 3000d", "exit 4").await.status, 4);
        let running = won(client.job("slow", rarely().ttl(secs(600))).unwrap().try_tick().await);
        let _blocker = take(&client, "bad", &long().label("migration")).await;
        assert_has(&run("pause good --owner ada").await, &["Paused"]);

        let status = run("status").await;
        assert_has(&status, &["Namespace", &store.namespace]);
        assert_has(&status, &["good", "every 3000d", "paused", "web-1", "success", "ago", "in "]);
        assert_has(&status, &["good:", "paused by ada", "ticklease resume"]);
        assert_has(&status, &["bad:", "failed: exit status 4"]);
        assert_has(&status, &["bad:", "replica-0 holds a plain lease"]);
        assert_has(&status, &["bad", "replica-0", "migration"]);
        assert_has(&status, &["slow", "running"]);
        assert!(!run("status s").await.contains("good"));

        assert_has(&run("check good --max-age 1h").await, &["OK"]);
        store.let_clock_move().await;
        for line in ["check good --max-age 1ms", "check bad --max-age 1h", "check typo --max-age 1h", "resume typo", "forget typo"] {
            assert_eq!(shell.run(line, "").await.status, 1, "{line}");
        }
        assert_has(&run("forget good").await, &["re-arms the current tick"]);
        assert_eq!(shell.run("tick good --every 3000d", "echo ran").await.success(), "");
        run("resume good").await;
        assert_eq!(shell.run("tick good --every 3000d", "echo ran").await.success(), "ran\n");

        assert_has(&run("revoke slow").await, &["Revoked", "replica-0"]);
        assert_eq!(kind(running.renew().await), ErrorKind::LeaseLost);
        assert_eq!(shell.run("tick bad --every 3000d --force", "echo ran").await.status, 75);
        run("revoke bad --force").await;
        assert_eq!(shell.run("tick bad --every 3000d --force", "echo ran").await.success(), "ran\n");
        run("forget bad --delete").await;
        assert_eq!(client.job_status("bad").await, Ok(None));
    }
}

/// The same shape, with each value replaced by the name of its type.
fn shape(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (name.clone(), shape(value))).collect()
        }
        Value::Array(items) => items.iter().map(shape).collect(),
        Value::String(text) if text.parse::<Timestamp>().is_ok() => "time".into(),
        Value::String(_) => "text".into(),
        Value::Number(_) => "number".into(),
        other => other.clone(),
    }
}

#[tokio::test]
async fn json_keeps_its_fields_and_no_format_lets_control_characters_through() {
    let store = Store::named("sqlite");
    let (shell, client) =
        (Shell::new(Some(&store)), store.builder().owner(HOSTILE).connect().await.unwrap());
    let job = client.job(HOSTILE, rarely().label(HOSTILE)).unwrap();
    won(job.try_tick().await).release().await.unwrap();
    won(job.force_tick().await).finish(&Err::<(), _>(HOSTILE)).await.unwrap();
    job.pause().await.unwrap();
    let _lease = take(&client, [HOSTILE, "x"], &long().label(HOSTILE)).await;

    for line in ["status", "status --json", "status --prometheus", "lock x -- true", "revoke x"] {
        let finished = shell.run(line, "").await;
        let shown = finished.stdout + &finished.stderr;
        assert!(
            shown.contains("31m")
                && !shown.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{shown:?}"
        );
    }
    let mut status: Value =
        serde_json::from_str(&shell.run("status --json", "").await.success()).unwrap();
    assert_eq!(
        [
            &status["jobs"][0]["name"],
            &status["jobs"][0]["state"],
            &status["jobs"][0]["last_run"]["outcome"]
        ],
        [HOSTILE, "paused", "failure"]
    );
    status["leases"].as_array_mut().unwrap().pop();
    let holder = json!({ "key": "text", "lease_id": "text", "owner": "text", "label": "text", "fence": "number", "since": "time", "until": "time", "revoked": false });
    let run = |forced, error: Value| json!({ "tick": "time", "attempt": "number", "forced": forced, "owner": "text", "started": "time", "ended": "time", "outcome": "text", "outcome_name": "text", "error": error, "cause": "text" });
    let job = json!({
        "name": "text", "schedule": "text", "state": "text", "holder": holder, "last_run": run(true, "text".into()), "last_success": run(false, Value::Null),
        "paused": { "by": "text", "at": "time", "reason": null, "until": null }, "overdue_since": null, "next_at": "time", "problem": null, "store_time": "time",
        "current_run": null, "catch_up": null, "owed": "number", "owed_since": null, "retry_at": null, "requested": "number", "requested_since": null,
        "missed": "number", "missed_from": null, "missed_until": null,
    });
    assert_eq!(
        shape(&status),
        json!({ "store": "text", "namespace": "text", "store_time": "time", "jobs": [job], "leases": [holder], "semaphores": [] })
    );
}

#[tokio::test]
async fn prometheus_gets_each_jobs_state_and_last_success() {
    let shell = Shell::new(None);
    shell.run("tick a\"b --every 3000d --local", "true").await.success();
    let text = shell.run("status --prometheus --local", "").await.success();
    let value = |series: &str| {
        text.lines()
            .find_map(|line| line.strip_prefix(series))
            .unwrap()
            .trim()
            .parse::<f64>()
            .unwrap()
    };
    let labels = r#"{namespace="default",name="a\"b""#;
    assert!(
        (value(&format!("ticklease_job_last_success_timestamp_seconds{labels}}}"))
            - Timestamp::now().as_second() as f64)
            .abs()
            < 600.0
    );
    assert_eq!(
        ["idle", "overdue"]
            .map(|state| value(&format!("ticklease_job_state{labels},state=\"{state}\"}}"))),
        [1.0, 0.0]
    );
}

#[tokio::test(start_paused = true)]
async fn a_job_is_overdue_once_a_replica_should_have_come() {
    let sim = Sim::starting("03:00:00");
    let client = sim.client().await;
    let [cron, own_timer] =
        [("cron", JobOptions::cron("0 * * * *")), ("own", JobOptions::every(secs(3600)))]
            .map(|(name, options)| client.job(name, options).unwrap());
    for job in [&cron, &own_timer] {
        won(job.try_tick().await).release().await.unwrap();
    }
    for (time, states) in [
        ("04:01:00", [JobState::Idle; 2]),
        ("04:02:00", [JobState::Overdue, JobState::Idle]),
        ("05:01:00", [JobState::Overdue; 2]),
    ] {
        sim.go_to(time).await;
        assert_eq!(
            [cron.status().await.unwrap().state, own_timer.status().await.unwrap().state],
            states,
            "{time}"
        );
    }
    assert_eq!(cron.status().await.unwrap().overdue_since, Some(sim::at("04:00:00")));
}

#[tokio::test]
async fn every_subcommand_has_an_example_and_completions() {
    let shell = Shell::new(None);
    let completions = shell.run("completions bash", "").await.success();
    for name in
        "run tick lock status check history trigger next pause resume forget revoke doctor completions schema".split(' ')
    {
        assert_has(&shell.run(&format!("{name} --help"), "").await.success(), &["Example"]);
        assert!(completions.contains(name));
    }
}

#[tokio::test]
async fn the_examples_run() {
    let (shell, store) = (Shell::new(None), Store::named("sqlite"));
    let swept = finish(shell.program(built("sweeper")).spawn().unwrap()).await.success();
    assert!(
        swept.contains("orders: Alive, 2 deleted") && swept.contains("barred: true"),
        "{swept}"
    );
    assert!(
        finish(shell.program(built("plugin")).spawn().unwrap())
            .await
            .success()
            .contains("AlreadyRan")
    );

    for starts_afresh in [true, false] {
        let node = shell
            .program(built("election"))
            .arg(&store.url)
            .stdout(std::fs::File::create(shell.folder.join("out")).unwrap())
            .spawn()
            .unwrap();
        eventually!(shell.lines("out").len() >= 2);
        signal(&node, nix::sys::signal::Signal::SIGINT);
        finish(node).await.success();
        assert_eq!(shell.lines("out")[0].ends_with("page 0"), starts_afresh);
    }
}
