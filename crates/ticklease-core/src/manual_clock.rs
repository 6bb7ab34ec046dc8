//! Time that stands still until a test moves it.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    sync::Arc,
    task::{Context, Wake, Waker},
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, futures::Notified, oneshot};
use tokio_util::task::{TaskTracker, task_tracker::TaskTrackerToken};

use crate::{Clock, Error, ErrorKind, Result, clock::later};

/// How long, in real time, an advance waits for the work of one instant.
const LONGEST_WORK: Duration = Duration::from_secs(60);

/// The clock of a store and of all its clients. It moves only while nothing that it
/// [tracks](Self::track) can go on.
#[derive(Debug)]
pub struct ManualClock {
    start: Timestamp,
    time: Mutex<Time>,
    /// Has a token for everything that is running, or has been woken.
    busy: TaskTracker,
    advancing: tokio::sync::Mutex<()>,
    advance_begins: Notify,
}

#[derive(Debug, Default)]
struct Time {
    elapsed: Duration,
    /// By when they wake, and then in order of arrival.
    sleepers: BTreeMap<(Duration, u64), oneshot::Sender<()>>,
    arrivals: u64,
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// The waker of a tracked future. It is `None` once the future is gone.
struct Tracked(Mutex<Option<Wakeful>>);

struct Wakeful {
    busy: TaskTracker,
    woken: Option<TaskTrackerToken>,
    task: Waker,
}

impl Wake for Tracked {
    fn wake(self: Arc<Self>) {
        let task = self.0.lock().as_mut().map(|state| {
            state.woken = Some(state.busy.token());
            state.task.clone()
        });
        task.into_iter().for_each(Waker::wake);
    }
}

impl ManualClock {
    /// A clock that stands at `start`.
    pub fn new(start: Timestamp) -> Self {
        let busy = TaskTracker::new();
        busy.close();
        let (time, advancing, advance_begins) = Default::default();
        Self { start, time, busy, advancing, advance_begins }
    }

    /// The time at which it started.
    pub fn start(&self) -> Timestamp {
        self.start
    }

    /// Waits until [`monotonic`](Clock::monotonic) reaches `moment`.
    pub async fn sleep_until(&self, moment: Duration) {
        let (wake, woken) = oneshot::channel();
        let key = {
            let mut time = self.time.lock();
            if time.elapsed >= moment {
                return;
            }
            time.arrivals += 1;
            let key = (moment, time.arrivals);
            time.sleepers.insert(key, wake);
            key
        };
        let _leave = OnDrop(|| {
            // Dropped once the lock is free, since that may wake a task.
            let _wake = self.time.lock().sleepers.remove(&key);
        });
        let _ = woken.await;
    }

    /// Keeps the time from moving until the result is dropped.
    pub fn hold(&self) -> TaskTrackerToken {
        self.busy.token()
    }

    /// Ends when the next advance begins, before the time moves.
    pub fn next_advance(&self) -> Notified<'_> {
        self.advance_begins.notified()
    }

    /// Keeps the time from moving while `future` runs, and from each wake-up until it has run.
    pub fn track<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        let state = Wakeful {
            busy: self.busy.clone(),
            woken: Some(self.hold()),
            task: Waker::noop().clone(),
        };
        let tracked = Arc::new(Tracked(Mutex::new(Some(state))));
        let (waker, ended) = (Waker::from(tracked.clone()), tracked.clone());
        // tokio wakes a task that is out of budget only after its poll, when it would seem idle.
        let future = Box::pin(tokio::task::coop::unconstrained(future));
        // In this order, so that what the future's drop wakes is counted before it ceases to be.
        let mut owned = (future, OnDrop(move || drop(ended.0.lock().take())));
        poll_fn(move |context| {
            let (future, _end) = &mut owned;
            let running = tracked.0.lock().as_mut().map(|state| {
                state.task.clone_from(context.waker());
                state.woken.take().unwrap_or_else(|| state.busy.token())
            });
            let output = future.as_mut().poll(&mut Context::from_waker(&waker));
            drop(running);
            output
        })
    }

    /// Moves the time, stopping at each sleeper's until all that it set off has ended.
    pub async fn advance(&self, by: Duration) -> Result<()> {
        let _alone = self.advancing.lock().await;
        if self.wall().checked_add(by).is_err() {
            return Err(Error::invalid("that would move the time past the year 9999"));
        }
        self.settle().await?;
        self.advance_begins.notify_waiters();
        let end = self.monotonic().saturating_add(by);
        loop {
            self.settle().await?;
            let due = {
                let mut time = self.time.lock();
                let next =
                    time.sleepers.first_key_value().map_or(end, |((due, _), _)| end.min(*due));
                time.elapsed = next;
                let later = time.sleepers.split_off(&(next, u64::MAX));
                std::mem::replace(&mut time.sleepers, later)
            };
            if due.is_empty() {
                return Ok(());
            }
            due.into_values().for_each(|wake| _ = wake.send(()));
        }
    }

    async fn settle(&self) -> Result<()> {
        let idle = async {
            // A wait can be ended by the late notice of an earlier idle moment.
            while !self.busy.is_empty() {
                self.busy.wait().await;
            }
        };
        tokio::time::timeout(LONGEST_WORK, idle).await.map_err(|_| {
            Error::new(
                ErrorKind::Timeout,
                format!(
                    "the time stopped at {}, because a job's work has not ended in a minute; \
                     time stands still while work runs, so work must not wait for it",
                    self.wall()
                ),
            )
        })
    }
}

impl Clock for ManualClock {
    fn monotonic(&self) -> Duration {
        self.time.lock().elapsed
    }

    fn wall(&self) -> Timestamp {
        later(self.start, self.monotonic())
    }
}
