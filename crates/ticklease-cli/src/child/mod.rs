//! Runs the user's command so that it is gone before its lease is.

mod family;
mod group;
mod guard;
mod sys;
mod terminal;
mod watch;

use std::{ffi::OsString, io, path::Path};

pub(crate) use guard::{GUARD_ARGUMENT, guard};
use nix::unistd::{AccessFlags, access};
pub(crate) use sys::is_ignored;
use ticklease::Lease;

use crate::{
    args::WorkArgs,
    exit::{self, Exit, Result},
    signals::Signals,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// ticklease stands in for one run of the command, which decides what a signal means.
    Once,
    /// Any signal that asks for an end stops the loop.
    Loop,
}

pub(crate) struct Runner {
    work: WorkArgs,
    relaunch: Vec<OsString>,
    mode: Mode,
    pub(crate) signals: Signals,
}

/// How a run of the command ended.
pub(crate) struct Ended {
    status: u8,
    /// What to record as the tick's error.
    pub(crate) failure: Option<String>,
    /// Whether ticklease has to say so itself, as the command could not.
    tell: bool,
    /// Whether the user asked ticklease to end.
    pub(crate) interrupted: bool,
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
    pub(crate) async fn flush(&mut self, client: &ticklease::Client) {
        let _ =
            self.signals.unless_ended(tokio::time::timeout(self.work.ttl, client.flush())).await;
    }

    /// Runs the command, and returns once its whole process group is gone.
    pub(crate) async fn run(&mut self, lease: &Lease, variables: &[(&str, String)]) -> Ended {
        match group::Group::spawn(&self.work.command, &self.relaunch, lease, variables) {
            Ok(group) => {
                watch::Watch::new(group, lease, &self.work, self.mode)
                    .until_gone(&mut self.signals)
                    .await
            }
            Err(error) => {
                let exit = cannot_start(Path::new(&self.work.command[0]), &error);
                Ended { status: exit.status, failure: exit.message, tell: true, interrupted: false }
            }
        }
    }
}

impl Ended {
    /// Takes in what the release said: the lease may have been lost unnoticed.
    pub(crate) fn after_release(self, lease: &Lease, released: ticklease::Result<bool>) -> Self {
        match released {
            Ok(false) if !self.tell => {
                let failure = lease.ensure_held().err().map(|error| error.to_string());
                Self { status: exit::LEASE_LOST, failure, tell: true, ..self }
            }
            Err(error) => {
                tracing::warn!("the command has ended, but the release failed: {error}");
                self
            }
            Ok(_) => self,
        }
    }

    pub(crate) fn into_exit(self) -> Result {
        Err(Exit { status: self.status, message: self.failure.filter(|_| self.tell) })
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
