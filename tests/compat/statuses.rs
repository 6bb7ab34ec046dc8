//! The same commands, in the same order, on a new store for each build.

use nix::sys::signal::Signal;

use super::{Build, Facts, assert_kept};
use crate::support::{cli::*, process::free_port, *};

/// Each is a line and its script. The keys `held` and `running` are taken meanwhile.
const COMMANDS: &[(&str, &str)] = &[
    ("", ""),
    ("--help", ""),
    ("--version", ""),
    ("help tick", ""),
    ("no-such-command", ""),
    ("status --no-such-flag", ""),
    ("completions bash", ""),
    ("completions no-such-shell", ""),
    ("schema", ""),
    ("schema --url memory://", ""),
    ("doctor", ""),
    ("doctor --json", ""),
    ("-vv --owner me --timeout 20s status", ""),
    ("status -q --local", ""),
    ("status --json --prometheus", ""),
    ("status --url=", ""),
    ("status --local --url memory://", ""),
    ("status --url no-such-scheme://", ""),
    ("status --url sqlite://no-such-folder/store.db", ""),
    ("tick j", "true"),
    ("tick j --every 3000d", ""),
    ("tick j --every 60", "true"),
    ("tick j --every 1h --cron @daily", "true"),
    ("tick j --cron @never", "true"),
    ("tick j --cron @daily --tz Nowhere/Land", "true"),
    ("tick j --every 3000d -- ./missing", ""),
    ("tick j --every 3000d -- /", ""),
    ("check j --max-age 1h", ""),
    ("tick j --every 3000d --attempts 2", "exit $((40 + TICKLEASE_ATTEMPT))"),
    ("check j --max-age 1h", ""),
    (
        "tick j --every 3000d --attempts 2",
        r#"[ "$TICKLEASE_TICK" ] && [ "$TICKLEASE_FENCE" -gt 0 ]"#,
    ),
    ("check j --max-age 1h", ""),
    ("tick j --every 3000d", "exit 9"),
    ("tick j --every 3000d --force", "exit 9"),
    ("forget j", ""),
    ("pause j", ""),
    ("tick j --every 3000d", "exit 9"),
    ("resume j", ""),
    ("resume j", ""),
    ("tick j --every 3000d --label again", "exit 9"),
    ("forget j --delete", ""),
    ("forget j", ""),
    ("resume j", ""),
    ("tick late --every 3000d --late 1s --early 0", "true"),
    ("tick offset --every 3000d --offset 1h", "exit 9"),
    ("tick spread --every 3000d --spread", "exit 9"),
    ("tick cron --cron @yearly --tz Asia/Tokyo --late 400d --early 0", "exit 9"),
    ("tick at --every 3000d --at 2001-01-01T00:00:00Z", "exit 9"),
    ("tick running --every 3000d", "exit 9"),
    ("tick running --every 3000d --force", "exit 9"),
    ("lock a b", "true"),
    ("lock a --wait forever", "exit 9"),
    ("lock a", "kill -KILL $$"),
    ("lock a --ttl 0", "true"),
    ("lock long --max-hold 2s --grace 100ms", "exec sleep 600"),
    ("lock a held", "true"),
    ("lock held --wait 100ms", "true"),
    ("revoke a", ""),
];

async fn statuses(build: &Build) -> Facts {
    let shell = Shell::new(Some(&Store::named("sqlite")));
    let lock = build.hold(&shell, "lock held").await;
    let run = build.hold(&shell, "run running --every 3000d --run-on-start").await;
    let mut ends = Vec::new();
    for (line, script) in COMMANDS {
        ends.push((format!("{line} [{script}]"), build.run(&shell, line, script).await));
    }
    for (name, child) in [("lock", lock), ("run", run)] {
        signal(&child, Signal::SIGTERM);
        ends.push((format!("TERM to {name}"), finish(child).await));
    }
    for line in ["revoke k", "revoke k --force"] {
        let holder = build.hold(&shell, "lock k --ttl 6s --wait forever").await;
        ends.push((line.into(), build.run(&shell, line, "").await));
        ends.push((format!("the holder, after {line}"), finish(holder).await));
    }
    for (line, script) in [("doctor --json", ""), ("run j --every 1s", "true"), ("lock a", "true")]
    {
        let refused = format!("{line} --timeout 1s --url redis://127.0.0.1:{}", free_port());
        ends.push((
            format!("{line}, with the store down"),
            build.run(&shell, &refused, script).await,
        ));
    }
    let fact = |(n, (what, end)): (usize, &(String, Finished))| {
        format!("{n:02}. {what} exits {}", end.status)
    };
    ends.iter().enumerate().map(fact).collect()
}

#[tokio::test]
async fn the_same_commands_exit_as_they_did_in_a_release() {
    let today = statuses(&Build::today()).await;
    for release in Build::releases() {
        let release = statuses(&release).await;
        for status in [0, 1, 2, 3, 9, 41, 69, 70, 75, 126, 127, 137, 143] {
            let is_met = release.iter().any(|fact| fact.ends_with(&format!(" exits {status}")));
            assert!(is_met, "no command exits {status}: {release:#?}");
        }
        assert_kept(&release, &today);
    }
}
