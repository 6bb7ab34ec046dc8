//! Runs the user's command so that it is gone before its lease is.

mod detached;
mod ended;
mod family;
mod group;
mod guard;
mod program;
mod reaper;
mod sys;
mod terminal;
mod watch;

use std::{ffi::OsString, path::Path};

pub(crate) use detached::{Account, Detached};
pub(crate) use ended::Ended;
pub(crate) use guard::{GUARD_ARGUMENT, guard};
pub(crate) use program::check as check_program;
pub(crate) use reaper::reap;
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
    detached: Option<Detached>,
    pub(crate) signals: Signals,
}

impl Runner {
    /// Fails if the command cannot start, so that a typing error does not use up a tick.
    pub(crate) fn new(work: WorkArgs, relaunch: Vec<OsString>, mode: Mode) -> Result<Self> {
        program::check(Path::new(&work.command[0]))?;
        Ok(Self { work, relaunch, mode, detached: None, signals: Signals::catch()? })
    }

    /// For a command that runs beside others.
    pub(crate) fn detached(
        work: WorkArgs,
        relaunch: Vec<OsString>,
        detached: Detached,
        signals: Signals,
    ) -> Self {
        Self { work, relaunch, mode: Mode::Loop, detached: Some(detached), signals }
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
        let (command, detached) = (&self.work.command, self.detached.as_ref());
        match group::Group::spawn(command, &self.relaunch, lease, variables, detached) {
            Ok(mut group) => {
                let output = group.output.take();
                let watch = watch::Watch::new(group, lease, &self.work, self.mode);
                let ended = watch.until_gone(&mut self.signals).await;
                if let Some(output) = output {
                    output.wait_until_logged().await;
                }
                ended
            }
            Err(error) => {
                // The file may have changed since ticklease started.
                let path = Path::new(&self.work.command[0]);
                let why = program::check(path).err();
                Ended::not_started(why.unwrap_or_else(|| program::cannot_start(path, &error)))
            }
        }
    }
}
