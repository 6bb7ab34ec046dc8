//! A replica in each language, and the CLI, share one job: `shared`, every second, with a TTL of 3 s.
//!
//! Each run counts the checkpoint up and appends `LANGUAGE TICK COUNTER` to the file `ticks`. If
//! there is a file `hang-LANGUAGE`, the run then makes `hanging-LANGUAGE` and never ends.

use std::fs;

use nix::sys::signal::Signal;
use tokio::process::Child;

use super::{built_c, built_in, python};
use crate::support::{cli::*, process::checkout, *};

fn start_replicas(shell: &Shell) -> Vec<(&'static str, Child)> {
    let mut replicas = [
        ("rust", shell.program(built("replica"))),
        ("c", shell.program(built_c("replica"))),
        ("python", python(shell)),
        ("go", shell.program(built_in("target/go", "replica"))),
        ("java", shell.program(built_in("target/java", "replica"))),
    ];
    replicas[0].1.arg("shared");
    replicas[2].1.arg(checkout().join("tests/bindings/replica.py"));
    replicas
        .into_iter()
        .map(|(language, mut command)| (language, command.spawn().unwrap()))
        .collect()
}

/// The ticks, and the counters of those runs that have one.
fn runs(shell: &Shell) -> (Log<Timestamp>, Vec<u64>) {
    let (ticks, mut counters) = (Log::new(), Vec::new());
    for line in shell.lines("ticks") {
        let words: Vec<&str> = line.split(' ').collect();
        ticks.push(
            words[1]
                .parse()
                .unwrap_or_else(|_| Timestamp::from_second(words[1].parse().unwrap()).unwrap()),
        );
        counters.extend(words.get(2).map(|counter| counter.parse::<u64>().unwrap()));
    }
    (ticks, counters)
}

on_stores! {
    [Server]

    async fn five_languages_and_the_cli_run_no_tick_twice_pass_the_checkpoint_on_and_take_over(store) {
        let shell = Shell::new(Some(&store));
        let mut replicas = start_replicas(&shell);
        let cli = shell.spawn("run shared --every 1s", r#"echo "cli $TICKLEASE_TICK" >> ticks"#);
        eventually!(shell.lines("ticks").len() >= 8);

        // Whoever wins hangs and is killed, until none is left. The CLI sits that out, and comes last.
        signal(&cli, Signal::SIGTERM);
        finish(cli).await.success();
        replicas.iter().for_each(|(language, _)| fs::write(shell.folder.join(format!("hang-{language}")), "").unwrap());
        while !replicas.is_empty() {
            let is_hanging = |(language, _): &(&str, Child)| shell.folder.join(format!("hanging-{language}")).exists();
            eventually!(replicas.iter().any(is_hanging));
            let (_, mut replica) = replicas.remove(replicas.iter().position(is_hanging).unwrap());
            replica.kill().await.unwrap();
        }
        let _cli = shell.spawn("run shared --every 1s", r#"echo "cli $TICKLEASE_TICK" >> ticks"#);
        eventually!(shell.lines("ticks").last().unwrap().starts_with("cli"));

        let (ticks, counters) = runs(&shell);
        ticks.assert_no_tick_twice();
        assert!(counters.len() >= 5 && counters.is_sorted_by(|a, b| a < b), "{counters:?}");
    }
}
