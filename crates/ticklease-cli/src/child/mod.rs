//! Runs the user's command so that it is gone before its lease is.

mod ended;
mod family;
mod group;
mod guard;
mod sys;
mod terminal;
mod watch;

use std::{ffi::OsString, io, path::Path};

pub(crate) use ended::Ended;
pub(crate) use guard::{GUARD_ARGUMENT, guard};
use nix::unistd::{AccessFlags, access};
use ticklease::Lease;
pub(crate) use watch::Mode;

use crate::{
    args::WorkArgs,
    exit::{self, Exit, Result},
    signals::Signals,
};

pub(crate) struct Runner {
    work: WorkArgs,
    relaunch: Vec<OsString>,
    mode: Mode,
    pub(crate) signals: Signals,
}

impl Runner {
    /// Fails if the command cannot be found, so that a typing error does not use up a tick.
    pub(crate) fn new(work: WorkArgs, relaunch: Vec<OsString>, mode: Mode) -> Result<Self> {
        let program = Path::new(&work.command[0]);
        find(program).map_err(|error| cannot_start(program, &error))?;
        Ok(Self { work, relaunch, mode, signals: Signals::catch()? })
    }

    pub(crate) async fn unless_ended<T>(&mut self, wait: impl Future<Output = T>) -> Result<T> {
        self.signals
            .unless_ended(wait)
            .await
            .map_err(|signal| Exit::silent(exit::of_signal(signal)))
    }

    /// Gives an outcome or a refund that the store has not taken yet up to a TTL to get there.
    /// Without that, a short outage would make a tick run again, or not at all.
    ///
    /// Returns false if a signal or the store's silence has ended the wait.
    pub(crate) async fn flush(&mut self, client: &ticklease::Client) -> bool {
        let flushed = tokio::time::timeout(self.work.ttl, client.flush());
        matches!(self.signals.unless_ended(flushed).await, Ok(Ok(_)))
    }

    /// Runs the command, and returns once its whole process group is gone.
    pub(crate) async fn run(&mut self, lease: &Lease, variables: &[(&str, OsString)]) -> Ended {
        match group::Group::spawn(&self.work.command, &self.relaunch, lease, variables) {
            Ok(group) => {
                watch::Watch::new(group, lease, &self.work, self.mode)
                    .until_gone(&mut self.signals)
                    .await
            }
            Err(error) => {
                Ended::not_started(cannot_start(Path::new(&self.work.command[0]), &error))
            }
        }
    }
}

fn find(program: &Path) -> io::Result<()> {
    let runnable = |path: &Path| match access(path, AccessFlags::X_OK) {
        Ok(()) if path.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        result => result.map_err(io::Error::from),
    };
    if program.as_os_str().as_encoded_bytes().contains(&b'/') {
        return runnable(program);
    }
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/bin:/usr/bin".into());
    let found = std::env::split_paths(&path).any(|folder| runnable(&folder.join(program)).is_ok());
    if found { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
}

fn cannot_start(program: &Path, error: &io::Error) -> Exit {
    match error.kind() {
        io::ErrorKind::NotFound if program.to_string_lossy().contains(' ') => Exit::new(
            exit::NOT_FOUND,
            format!(
                "the command {program:?} was not found; no shell reads it, so write: -- sh -c {program:?}"
            ),
        ),
        io::ErrorKind::NotFound => {
            Exit::new(exit::NOT_FOUND, format!("the command {program:?} was not found"))
        }
        _ => Exit::new(
            exit::NOT_EXECUTABLE,
            format!("the command {program:?} cannot be run: {error}"),
        ),
    }
}
