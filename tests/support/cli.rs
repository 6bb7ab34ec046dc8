//! Runs the built programs.

use std::{
    fs,
    path::PathBuf,
    process::{ExitStatus, Stdio},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::process::{Child, Command};

use super::{PATIENCE, Store, process::scratch};

/// A program of this workspace. `cargo build --workspace` makes them.
pub fn built(name: &str) -> PathBuf {
    let program = std::env::current_exe().unwrap().parent().unwrap().with_file_name(name);
    assert!(program.exists(), "{name} is not built; run `make build`");
    program
}

/// Programs that share a working folder and, through the environment, a store.
pub struct Shell {
    pub folder: PathBuf,
    store: Option<Store>,
}

#[derive(Debug)]
pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Checks the status, and that standard error is one line with these words.
    #[track_caller]
    pub fn assert_complains(&self, status: i32, words: &[&str]) {
        assert_eq!((self.status, self.stderr.lines().count()), (status, 1), "{self:?}");
        assert!(
            words.iter().all(|word| self.stderr.contains(word)),
            "{words:?} are not all in {self:?}"
        );
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "{self:?}");
        self.stdout
    }
}

impl Shell {
    pub fn new(store: Option<&Store>) -> Self {
        Self { folder: scratch(), store: store.cloned() }
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_remove("TICKLEASE_URL")
            .env_remove("TICKLEASE_NAMESPACE")
            .env_remove("KUBECONFIG")
            .env_remove("KUBERNETES_SERVICE_HOST")
            .env("XDG_STATE_HOME", &self.folder);
        if let Some(store) = &self.store {
            command.env("TICKLEASE_URL", &store.url).env("TICKLEASE_NAMESPACE", &store.namespace);
        }
        command
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    /// `ticklease` with these words, in which `_` stands for a space, and then `-- sh -c SCRIPT`
    /// unless the script is empty.
    pub fn command(&self, line: &str, script: &str) -> Command {
        let mut command = self.program(built("ticklease"));
        let spaced =
            |word: &str| if word.contains('/') { word.into() } else { word.replace('_', " ") };
        command.args(line.split_whitespace().map(spaced));
        if !script.is_empty() {
            command.args(["--", "sh", "-c", script]);
        }
        command
    }

    pub fn spawn(&self, line: &str, script: &str) -> Child {
        self.command(line, script).spawn().unwrap()
    }

    pub async fn run(&self, line: &str, script: &str) -> Finished {
        finish(self.spawn(line, script)).await
    }

    pub fn lines(&self, file: &str) -> Vec<String> {
        let text = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
        text.split_inclusive('\n')
            .filter_map(|line| line.strip_suffix('\n'))
            .map(Into::into)
            .collect()
    }

    /// Waits for a script to write `count` process ids to the file `pids`.
    pub async fn pids(&self, count: usize) -> Vec<Pid> {
        eventually!(self.lines("pids").len() >= count);
        self.lines("pids").iter().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect()
    }
}

pub async fn finish(child: Child) -> Finished {
    let output = tokio::time::timeout(2 * PATIENCE, child.wait_with_output())
        .await
        .expect("the program hangs")
        .unwrap();
    let (text, code) = (
        |bytes| String::from_utf8(bytes).unwrap(),
        |status: ExitStatus| status.code().unwrap_or(-1),
    );
    Finished {
        status: code(output.status),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().unwrap() as i32), signal).unwrap();
}

/// A zombie counts as gone: in a container, nothing may reap it.
pub fn is_running(pid: &Pid) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
}
