//! A command that runs beside others, as under cron. It has a session of its own, which tells its
//! processes from theirs, and each line of its output is marked with its name.

use std::{
    io::{self, BufRead, BufReader, PipeReader, Read, Write},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use nix::unistd::{Gid, User, geteuid};
use tokio::sync::mpsc;

use super::sys;
use crate::output::{distinct, printable};

/// A longer line of output is logged in parts.
const LINE_BYTES: u64 = 16 * 1024;
/// How long a run's end waits for its output. A daemon that it started may keep the pipe open.
const OUTPUT_TAKES: Duration = Duration::from_secs(5);
/// All that another user's command gets of this process's variables, which hold the store's password.
const HARMLESS_VARIABLES: [&str; 4] = ["PATH", "LANG", "LC_ALL", "TZ"];

/// A user other than this process's.
#[derive(Clone)]
pub(crate) struct Account {
    user: User,
    groups: Vec<Gid>,
}

impl Account {
    pub(crate) fn of(user: User) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        let groups = nix::unistd::getgrouplist(&std::ffi::CString::new(&*user.name)?, user.gid)?;
        #[cfg(not(target_os = "linux"))]
        let groups = vec![user.gid];
        Ok(Self { user, groups })
    }
}

pub(crate) struct Detached {
    pub(crate) name: String,
    /// Its standard input.
    pub(crate) input: String,
    /// The last of each name counts.
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) account: Option<Account>,
}

/// Closes once all of a command's output is logged.
pub(super) struct Output(mpsc::Receiver<()>);

impl Output {
    pub(super) async fn wait_until_logged(mut self) {
        let _ = tokio::time::timeout(OUTPUT_TAKES, self.0.recv()).await;
    }
}

impl Detached {
    pub(super) fn prepare(&self, process: &mut Command) -> io::Result<Output> {
        sys::start_session(process);
        let mut home = std::env::var_os("HOME");
        if let Some(Account { user, groups }) = &self.account {
            let kept = HARMLESS_VARIABLES.map(|name| Some((name, std::env::var_os(name)?)));
            process.env_clear().envs(kept.into_iter().flatten());
            process.env("HOME", &user.dir).env("USER", &user.name).env("LOGNAME", &user.name);
            sys::become_user(process, user.uid, user.gid, groups);
            home = Some(user.dir.clone().into());
        } else if home.is_none()
            && let Ok(Some(user)) = User::from_uid(geteuid())
        {
            // Cron sets these, and systemd does not for a service of root's.
            process.env("HOME", &user.dir).env("USER", &user.name).env("LOGNAME", &user.name);
            home = Some(user.dir.into());
        }
        process.envs(self.variables.iter().cloned());
        let own_home = self.variables.iter().rfind(|(name, _)| name == "HOME");
        let home = own_home.map(|(_, home)| home.into()).or(home);
        if let Some(home) = home.filter(|home| Path::new(home).is_dir()) {
            process.current_dir(home);
        }
        let (logging, logged) = mpsc::channel(1);
        process.stdin(self.feed()?);
        process.stdout(self.log_to(io::stdout(), logging.clone())?);
        process.stderr(self.log_to(io::stderr(), logging)?);
        Ok(Output(logged))
    }

    fn feed(&self) -> io::Result<Stdio> {
        if self.input.is_empty() {
            return Ok(Stdio::null());
        }
        let ((reader, mut writer), input) = (io::pipe()?, self.input.clone());
        thread::Builder::new().spawn(move || writer.write_all(input.as_bytes()))?;
        Ok(reader.into())
    }

    /// On a thread, so that a log that is slow to be read holds up the command and not its watch.
    fn log_to(
        &self,
        log: impl Write + Send + 'static,
        logging: mpsc::Sender<()>,
    ) -> io::Result<Stdio> {
        let ((reader, writer), name) = (io::pipe()?, distinct(&self.name));
        thread::Builder::new().spawn(move || {
            copy_lines(reader, &name, log);
            drop(logging);
        })?;
        Ok(writer.into())
    }
}

fn copy_lines(output: PipeReader, name: &str, mut log: impl Write) {
    let (mut output, mut line) = (BufReader::new(output), Vec::new());
    while output.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
        let text = String::from_utf8_lossy(&line);
        let columns: Vec<_> =
            text.trim_end_matches(['\r', '\n']).split('\t').map(printable).collect();
        // The command goes on even if its log is gone.
        let _ = log.write_all(format!("[{name}] {}\n", columns.join("\t")).as_bytes());
        line.clear();
    }
}
