//! `status` over many jobs, and over names that are easily confused.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use ticklease_core::{Commit, Key, Write, limits};
use tokio::io::AsyncReadExt;

use crate::support::{cli::*, *};

const FORMATS: [&str; 3] = ["status", "status --json", "status --prometheus"];

/// Stores a job of each name, whose last run had this outcome.
async fn plant(store: &Store, names: impl IntoIterator<Item = String>, outcome: &str) {
    let time = "2020-01-01T00:00:00Z";
    let last = json!({
        "tick": time, "attempt": 1, "trigger": "call", "lease": "0", "owner": "web-1",
        "started": time, "ended": time, "outcome": outcome, "error": "e".repeat(500),
    });
    let record = json!({ "format": 1, "schedule": { "every": "1h" }, "last": last }).to_string();
    let put = |name| Write::put(Key::new(&format!("k:{name}")).unwrap(), record.clone());
    let (raw, writes) = (store.coordinator().await, Vec::from_iter(names.into_iter().map(put)));
    for writes in writes.chunks(limits::COMMIT_ITEMS) {
        raw.commit(&Commit::new(vec![], writes.into())).await.unwrap();
    }
}

fn numbered(prefix: &str, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |n| format!("{prefix}-{n:06}-{}", "x".repeat(400)))
}

/// The most memory that the command had, in KiB. It lives until its output has been read.
async fn peak_kib(shell: &Shell, line: &str) -> usize {
    let mut child = shell.spawn(line, "");
    let (mut out, mut buffer, mut peak) = (child.stdout.take().unwrap(), vec![0; 1 << 16], None);
    let path = format!("/proc/{}/status", child.id().unwrap());
    while out.read(&mut buffer).await.unwrap() > 0 {
        let status = std::fs::read_to_string(&path).unwrap_or_default();
        let field = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = peak.max(field.and_then(|field| field.split_whitespace().next()?.parse().ok()));
    }
    finish(child).await.success();
    peak.unwrap()
}

/// `LISTED_JOBS` says how many.
#[tokio::test]
async fn memory_does_not_grow_with_the_number_of_jobs() {
    let _place = BUSY.acquire().await;
    let count = std::env::var("LISTED_JOBS").map_or(8000, |text| text.parse().unwrap());
    let store = Store::named("sqlite");
    plant(&store, numbered("few", 2000).chain(numbered("many", count)), "failure").await;
    let shell = Shell::new(Some(&store));
    for line in FORMATS {
        let few = peak_kib(&shell, &format!("{line} few")).await;
        let all = peak_kib(&shell, line).await;
        println!("{line}: {few} KiB for 2000 jobs, {all} KiB with {count} more");
        // The names of the further jobs alone come to more than this.
        assert!(all < few + 3000, "{line}: {few} KiB, then {all} KiB");
    }
}

#[tokio::test]
async fn a_listing_of_many_pages_is_whole_and_in_order_with_or_without_a_temporary_folder() {
    let store = Store::named("sqlite");
    let names: Vec<String> = numbered("a", 1000).chain(["z-is-the-widest-to-fit".into()]).collect();
    plant(&store, names.clone(), "failure").await;
    let (shell, client) = (Shell::new(Some(&store)), store.client().await);
    let keys: Vec<String> = (0..640).map(|n| format!("key-{n:03}")).collect();
    let mut leases = Vec::new();
    for keys in keys.chunks(limits::KEYS_PER_LEASE) {
        leases.push(take(&client, keys.to_vec(), &long()).await);
    }

    let text = shell.run("status --json", "").await.success();
    let status: Value = serde_json::from_str(&text).unwrap();
    assert!(text == format!("{status:#}\n"), "it is not laid out as one document is");
    for (list, field, expected) in [("jobs", "name", &names), ("leases", "key", &keys)] {
        assert!(status[list].as_array().unwrap().iter().map(|item| &item[field]).eq(expected));
    }
    let none = shell.run("status --json none", "").await.success();
    assert_eq!(none, format!("{:#}\n", serde_json::from_str::<Value>(&none).unwrap()));

    for folder in [shell.folder.clone(), shell.folder.join("missing")] {
        let run = async |line| {
            finish(shell.command(line, "").env("TMPDIR", &folder).spawn().unwrap()).await.success()
        };
        let table = run("status").await;
        let sections: Vec<Vec<&str>> = table.split("\n\n").map(|it| it.lines().collect()).collect();
        assert_eq!(sections.iter().map(Vec::len).collect::<Vec<_>>(), [3, 1002, 3003, 641]);
        assert!(sections[1][1..].iter().map(|row| row.split(' ').next().unwrap()).eq(&names));
        assert_eq!(sections[1][0].find("SCHEDULE"), sections[1][1001].find("every 1h"));

        let gauges = run("status --prometheus").await;
        let samples = gauges.lines().filter_map(|line| Some(line.split_once('{')?.0));
        let samples: Vec<&str> = samples.collect();
        let counts: Vec<usize> = samples.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
        assert_eq!(counts, [1001, 1001, 1001, 1001, 1001, 1001, 1001, 4004]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn when_redis_fails_between_pages_nothing_printed_can_be_taken_for_the_whole() {
    let store = Store::named("redis");
    plant(&store, numbered("a", 600).chain(numbered("z", 900)), "failure").await;
    for line in FORMATS.into_iter().chain(["status --json z"]) {
        let (store, proxy) = store.proxied().await;
        // Only the request for a later page holds a job's name.
        proxy.fail_from("k:z-0");
        let finished = Shell::new(Some(&store)).run(line, "").await;
        assert_eq!((finished.status, finished.stderr.lines().count()), (69, 1), "{line}");
        if line == "status --json" {
            assert!(finished.stdout.contains("a-000000"), "the first page was not printed");
        }
        if line.contains("--json") {
            assert!(serde_json::from_str::<Value>(&finished.stdout).is_err_and(|it| it.is_eof()));
        } else {
            assert_eq!(finished.stdout, "", "{line}");
        }
    }
}

const LOOKALIKES: [&str; 12] = [
    "a\nb",
    r"a\nb",
    r#""a\nb""#,
    "a\tb",
    r"a\tb",
    "a\t\\tb",
    "a\\t\tb",
    "a\t\nb",
    "a\u{202e}b",
    r"a\u{202e}b",
    "ab",
    "ab ",
];

#[tokio::test]
async fn jobs_and_namespaces_that_look_alike_are_different_series() {
    let (store, mut series) = (Store::named("sqlite"), BTreeSet::new());
    for namespace in ["n\r", r"n\r", "n"] {
        let store = Store { namespace: namespace.into(), ..store.clone() };
        plant(&store, LOOKALIKES.map(Into::into), "success").await;
        let text = Shell::new(Some(&store)).run("status --prometheus", "").await.success();
        let failed = |line: &str| Some(line.strip_prefix("ticklease_job_last_run_failed")?.into());
        series.extend(text.lines().filter_map::<String, _>(failed));
    }
    assert_eq!(series.len(), 3 * LOOKALIKES.len(), "{series:#?}");
    for labels in [r#"name="a\nb""#, r#"name="a\\nb""#, r#"name="a\\tb",escaped="true""#] {
        assert!(series.contains(&format!("{{namespace=\"n\",{labels}}} 0")), "{series:#?}");
    }
}

#[tokio::test]
async fn names_owners_and_labels_that_look_alike_differ_in_the_table() {
    let (store, mut leases) = (Store::named("sqlite"), Vec::new());
    plant(&store, LOOKALIKES.map(Into::into), "success").await;
    for text in LOOKALIKES {
        let client = store.builder().owner(text).connect().await.unwrap();
        leases.push((take(&client, text, &long().label(text)).await, client));
    }
    let table = Shell::new(Some(&store)).run("status", "").await.success();
    let sections: Vec<&str> = table.split("\n\n").collect();
    for (section, column) in [(1, 0), (3, 0), (3, 1), (3, 5)] {
        let cell = |row: &str| {
            row.split("  ").map(str::trim).filter(|it| !it.is_empty()).nth(column).map(String::from)
        };
        let cells: BTreeSet<_> = sections[section].lines().skip(1).map(cell).collect();
        assert_eq!(cells.len(), LOOKALIKES.len(), "{table}");
    }
}

#[tokio::test]
async fn an_outcome_of_a_later_release_is_not_passed_off_as_a_success() {
    let store = Store::named("sqlite");
    plant(&store, ["j".into()], "timed_out").await;
    let shell = Shell::new(Some(&store));
    let gauges = shell.run("status --prometheus", "").await.success();
    assert!(gauges.contains("job_state{") && !gauges.contains("last_run_failed{"), "{gauges}");
    for line in ["status", "check j --max-age 1h"] {
        assert!(shell.run(line, "").await.stdout.contains("only a later ticklease"), "{line}");
    }
}
