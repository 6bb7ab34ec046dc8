//! Replicas in Python, Go and Java share 200 jobs, which have one tick each and a limit of 3.
//!
//! Each run appends `start LANGUAGE JOB` to the file `runs`. If there is a file `hold` 10 ms
//! later, it appends `held …` and waits until that is gone. Then it appends `end …`.

use std::{collections::BTreeSet, fs, io::Write};

use super::{built_in, python};
use crate::support::{cli::*, process::checkout, *};

const JOBS: usize = 200;

/// The language and the job of each line about `event`.
fn noted(shell: &Shell, event: &str) -> Vec<(String, String)> {
    let parse = |line: &String| {
        let (language, job) = line.strip_prefix(event)?.trim().split_once(' ')?;
        Some((language.into(), job.into()))
    };
    shell.lines("runs").iter().filter_map(parse).collect()
}

fn most_at_once(lines: &[String]) -> usize {
    let (mut running, mut most) = (Vec::new(), 0);
    for line in lines {
        match line.split_once(' ').unwrap() {
            ("start", run) => running.push(run),
            ("end", run) => running.retain(|it| *it != run),
            ("killed", language) => running.retain(|it| !it.starts_with(language)),
            _ => {}
        }
        most = most.max(running.len());
    }
    most
}

on_stores! {
    [Shared]

    async fn two_hundred_jobs_with_a_limit_of_three_all_run_in_three_languages_through_a_kill(store) {
        let _place = BUSY.acquire().await;
        let (shell, client) = (Shell::new(Some(&store)), store.client().await);
        let (slots, hold) = (client.semaphore("slots", 3).unwrap(), shell.folder.join("hold"));
        // So that none has finished before the others have started.
        let gate = won(slots.try_acquire(3, &long()).await);
        let mut commands = [
            ("python", python(&shell)),
            ("go", shell.program(built_in("target/go", "replica"))),
            ("java", shell.program(built_in("target/java", "replica"))),
        ];
        commands[0].1.arg(checkout().join("tests/bindings/limited.py"));
        let mut replicas = commands.map(|(language, mut it)| (language, it.arg("limited").spawn().unwrap()));
        eventually!(slots.status().await.unwrap().waiters.len() == 3);
        fs::write(&hold, "").unwrap();
        gate.release().await.unwrap();

        // One replica may get several, if another is still too busy starting to use its turn.
        eventually!(noted(&shell, "held").len() == 3 && slots.status().await.unwrap().waiters.len() == 3);
        fs::remove_file(&hold).unwrap();
        eventually!(noted(&shell, "end").len() >= 10);
        fs::write(&hold, "").unwrap();
        eventually!(noted(&shell, "held").len() == 6);

        let (victim, _) = noted(&shell, "held").pop().unwrap();
        replicas.iter_mut().find(|(language, _)| *language == victim).unwrap().1.kill().await.unwrap();
        let mut runs = fs::OpenOptions::new().append(true).open(shell.folder.join("runs")).unwrap();
        runs.write_all(format!("killed {victim}\n").as_bytes()).unwrap();
        fs::remove_file(&hold).unwrap();
        for share in 1..=10 {
            let ended = || noted(&shell, "end").into_iter().map(|(_, job)| job).collect::<BTreeSet<_>>();
            eventually!(ended().len() >= JOBS * share / 10);
        }

        eventually!(slots.status().await.unwrap().taken == 0);
        assert_eq!(most_at_once(&shell.lines("runs")), 3);
        let languages: BTreeSet<_> = noted(&shell, "start").into_iter().map(|(language, _)| language).collect();
        assert_eq!(languages.len(), 3);
        let survivors_runs: Vec<_> = noted(&shell, "start").into_iter().filter(|(language, _)| *language != victim).collect();
        let jobs: BTreeSet<_> = survivors_runs.iter().map(|(_, job)| job).collect();
        assert_eq!(jobs.len(), survivors_runs.len(), "a tick ran twice");
    }
}
