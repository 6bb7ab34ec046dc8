//! How long a stop waits for work, and a `close` for all of it.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use parking_lot::Mutex;
use ticklease_core::{Error, ErrorKind, Result};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use crate::store::Store;

pub(crate) const DEFAULT_GRACE: Duration = Duration::from_secs(10);

/// What a stop does to work.
#[derive(Clone, Copy)]
pub(crate) struct StopTimeouts {
    /// How long the work may go on before it is cancelled.
    pub(crate) to_finish: Duration,
    /// How long it then has to end.
    pub(crate) to_end: Duration,
}

impl StopTimeouts {
    pub(crate) fn new(grace: Duration) -> Self {
        Self { to_finish: grace, to_end: grace.max(Duration::from_secs(1)) }
    }
}

pub(crate) fn stuck() -> Error {
    Error::new(
        ErrorKind::Timeout,
        "the work was cancelled and has not ended, so its lease is left to expire; make it heed cancellation",
    )
}

/// The loops and supervised calls that `close` waits for.
pub(crate) struct Workers {
    running: TaskTracker,
    longest_stop: Mutex<Duration>,
    pub(crate) stuck: AtomicBool,
}

impl Workers {
    pub(crate) fn new() -> Self {
        let running = TaskTracker::new();
        running.close();
        Self { running, longest_stop: Mutex::default(), stuck: AtomicBool::new(false) }
    }

    pub(crate) fn enter(&self, stop_timeouts: StopTimeouts) -> TaskTrackerToken {
        let mut longest = self.longest_stop.lock();
        *longest = stop_timeouts.to_finish.saturating_add(stop_timeouts.to_end).max(*longest);
        self.running.token()
    }

    pub(crate) async fn wait(&self, store: &Store, longest: Duration) -> Result<()> {
        let limit = self.longest_stop.lock().saturating_add(store.timeout * 2).min(longest);
        let env = store.env.moving();
        let ended = env.before(env.after(limit), self.running.wait()).await.is_some();
        if ended && !self.stuck.load(Ordering::Acquire) { Ok(()) } else { Err(stuck()) }
    }
}
