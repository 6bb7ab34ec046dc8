//! What the CLI prints for programs: JSON, and Prometheus's text.

use serde_json::Value;
use ticklease_core::{Commit, Key, Write};
use tokio::process::Child;

use super::{Build, Facts, assert_kept, lost};
use crate::support::{cli::*, *};

/// The type of each field. An element of an array goes by its name, so that order does not count.
fn describe(path: &str, value: &Value, facts: &mut Facts) {
    let is_a_word = [".state", ".outcome", ".schedule"].iter().any(|field| path.ends_with(field));
    let what = match value {
        Value::Object(fields) => {
            fields
                .iter()
                .for_each(|(name, field)| describe(&format!("{path}.{name}"), field, facts));
            "an object"
        }
        Value::Array(elements) => {
            for element in elements {
                let name =
                    ["name", "key", "check"].iter().find_map(|field| element[field].as_str());
                describe(&format!("{path}[{}]", name.unwrap_or_default()), element, facts);
            }
            "an array"
        }
        Value::String(word) if is_a_word => word,
        Value::String(text) if text.ends_with('Z') && text.parse::<Timestamp>().is_ok() => "a time",
        Value::String(_) => "a string",
        Value::Number(number) if number.is_f64() => "a fraction",
        Value::Number(_) => "an integer",
        Value::Bool(_) => "a boolean",
        Value::Null => "null",
    };
    facts.insert(format!("{path} is {what}"));
}

/// A store with a job in each state, so that every field has a value somewhere.
struct Scene {
    shell: Shell,
    _holders: [Child; 2],
}

impl Scene {
    async fn set_by(build: &Build) -> Self {
        let store = Store { namespace: "scene".into(), ..Store::named("sqlite") };
        let shell = Shell::new(Some(&store));
        build.run(&shell, "tick overdue --every 1s", "true").await.success();
        build
            .run(&shell, "tick succeeded --cron @yearly --tz Europe/Paris --force", "true")
            .await
            .success();
        assert_eq!(
            build.run(&shell, "tick failed --every 3000d --offset 1m", "false").await.status,
            1
        );
        build.run(&shell, "pause paused", "").await.success();
        build.hold(&shell, "tick lost --every 3000d").await.kill().await.unwrap();
        build.run(&shell, "revoke lost --force", "").await.success();
        let running = build.hold(&shell, "tick running --every 3000d --ttl 10m").await;
        let lock = build.hold(&shell, "lock one two --label both --ttl 10m").await;
        let damage = Commit::new(vec![], vec![Write::put(Key::new("k:damaged").unwrap(), "torn")]);
        store.coordinator().await.commit(&damage).await.unwrap();
        let state = async || {
            let json = build.run(&shell, "status overdue --json", "").await.success();
            serde_json::from_str::<Value>(&json).unwrap()["jobs"][0]["state"].clone()
        };
        eventually!(state().await == "overdue");
        Self { shell, _holders: [running, lock] }
    }

    async fn status(&self, build: &Build) -> Facts {
        let mut facts = Facts::new();
        let json = build.run(&self.shell, "status --json", "").await.success();
        describe("status", &serde_json::from_str(&json).unwrap(), &mut facts);
        for line in build.run(&self.shell, "status --prometheus", "").await.success().lines() {
            match line.rsplit_once(' ') {
                Some((series, _)) if series.contains("_seconds{") => facts.insert(series.into()),
                _ => !line.starts_with("# HELP") && facts.insert(line.into()),
            };
        }
        facts
    }
}

#[tokio::test]
async fn status_keeps_the_fields_and_metrics_of_a_release_whoever_wrote_the_records() {
    let today = Build::today();
    for release in Build::releases() {
        let scenes = tokio::join!(Scene::set_by(&release), Scene::set_by(&today));
        let promised = scenes.0.status(&release).await;
        for sample in [
            "status.jobs[running].holder.fence is an integer",
            "status.jobs[succeeded].last_success.ended is a time",
            "status.jobs[failed].last_run.error is a string",
            "status.jobs[lost].last_run.outcome is lost",
            "status.jobs[paused].paused.by is a string",
            "status.jobs[overdue].overdue_since is a time",
            "status.jobs[damaged].problem is a string",
            "status.leases[two].revoked is a boolean",
            "# TYPE ticklease_job_state gauge",
            r#"ticklease_job_last_run_failed{namespace="scene",name="failed"} 1"#,
        ] {
            assert!(promised.contains(sample), "the scene lacks {sample:?}: {promised:#?}");
        }
        assert_kept(&promised, &scenes.0.status(&today).await);
        assert_kept(&promised, &scenes.1.status(&today).await);
        assert_kept(&promised, &scenes.1.status(&release).await);
    }
}

#[tokio::test]
async fn a_field_or_a_metric_that_is_taken_away_is_named() {
    let release = Build::releases().pop().unwrap();
    let scene = Scene::set_by(&release).await;
    let promised = scene.status(&release).await;
    for word in ["overdue_since", "last_run_failed"] {
        let lost = lost(&promised, &scene.status(&Build::today().without(word)).await);
        assert!(
            !lost.is_empty() && lost.iter().all(|fact| fact.contains(word)),
            "{word}: {lost:#?}"
        );
    }
}

async fn doctor(build: &Build, shell: &Shell) -> Facts {
    let json = build.run(shell, "doctor --json --timeout 20s", "").await.success();
    let mut report: Value = serde_json::from_str(&json).unwrap();
    // Whether a check warns, and so has a cure, can depend on the machine's load.
    for finding in report["findings"].as_array_mut().unwrap() {
        let is_ok = finding["severity"] == "ok";
        assert!(is_ok || finding["severity"] == "warning", "{finding}");
        if let Some(cure) = finding.get_mut("cure").filter(|cure| is_ok && cure.is_null()) {
            *cure = "none is needed".into();
        }
    }
    let mut facts = Facts::new();
    describe("doctor", &report, &mut facts);
    facts
}

on_stores! {
    [Released]

    async fn doctor_keeps_the_fields_and_checks_of_a_release(store) {
        let shell = Shell::new(Some(&store));
        for release in Build::releases() {
            let promised = doctor(&release, &shell).await;
            assert!(promised.contains("doctor.findings[lease].severity is a string"), "{promised:#?}");
            assert_kept(&promised, &doctor(&Build::today(), &shell).await);
        }
    }
}
