//! Today's code beside each release's. `make compat` builds the releases and runs these tests, and
//! `make test` leaves them out.

mod billing;
mod c;
mod flags;
mod replicas;
mod reports;
mod schedules;
mod statuses;

use std::{collections::BTreeSet, path::PathBuf};

use tokio::process::Command;

use crate::support::{cli::*, process::*};

/// The programs of one commit.
#[derive(Debug, Clone)]
struct Build {
    /// Its `target` folder.
    target: PathBuf,
    cli: PathBuf,
    replica: PathBuf,
}

impl Build {
    fn today() -> Self {
        let (cli, replica) = (built("ticklease"), built("replica"));
        Self { target: checkout().join("target"), cli, replica }
    }

    fn releases() -> Vec<Self> {
        let commits = include_str!("releases").lines().filter(|line| !line.starts_with('#'));
        let release = |commit| {
            let target = checkout().join("target/compat").join(commit).join("target");
            let [cli, replica] =
                ["ticklease", "replica"].map(|name| target.join("debug").join(name));
            assert!(cli.exists(), "the release {commit} is not built; run `make compat`");
            Self { target, cli, replica }
        };
        commits.map(release).collect()
    }

    /// The CLI with these words, and then `-- sh -c SCRIPT` unless the script is empty.
    fn command(&self, shell: &Shell, line: &str, script: &str) -> Command {
        let mut command = shell.program(&self.cli);
        command.args(words(line));
        if !script.is_empty() {
            command.args(["--", "sh", "-c", script]);
        }
        command
    }

    async fn run(&self, shell: &Shell, line: &str, script: &str) -> Finished {
        finish(self.command(shell, line, script).spawn().unwrap()).await
    }

    /// Starts a command under a lease, and returns once it runs. It never ends by itself.
    async fn hold(&self, shell: &Shell, line: &str) -> tokio::process::Child {
        let running = shell.lines("pids").len();
        let holder = self.command(shell, line, "echo $$ >> pids; exec sleep 600").spawn().unwrap();
        shell.pids(running + 1).await;
        holder
    }

    /// This build with a copy of its CLI, in which a word is misspelt wherever it occurs. That
    /// takes a name away without compiling anything.
    fn without(&self, word: &str) -> Self {
        let cli = scratch().join("ticklease");
        let mut copy = std::process::Command::new("sh");
        copy.args(["-c", r#"LC_ALL=C sed "$0" "$1" >"$2" && chmod +x "$2""#]);
        output(copy.arg(format!("s/{word}/x{}/g", &word[1..])).args([&self.cli, &cli])).unwrap();
        Self { cli, ..self.clone() }
    }
}

/// What a program can rely on, one statement each. A release's must all be among today's.
type Facts = BTreeSet<String>;

fn lost(release: &Facts, today: &Facts) -> Vec<String> {
    release.difference(today).cloned().collect()
}

#[track_caller]
fn assert_kept(release: &Facts, today: &Facts) {
    let (lost, new) = (lost(release, today), lost(today, release));
    assert!(lost.is_empty(), "no longer true: {lost:#?}\nnew: {new:#?}");
}
