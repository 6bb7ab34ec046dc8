//! Renews all of a client's leases, in batches, from one task.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use ticklease_core::{LeaseId, Renewal, limits};
use tokio::sync::Notify;

use super::{hold::Hold, term::Sent};
use crate::store::Store;

pub(crate) struct Keeper {
    store: Arc<Store>,
    queue: Mutex<Queue>,
    /// Notified when a lease is due before the task means to wake.
    earlier: Notify,
}

/// Every live lease, with when to look at it next: to renew it, or to see it expire.
#[derive(Default)]
struct Queue {
    holds: HashMap<LeaseId, (Duration, Arc<Hold>)>,
    by_due: BTreeSet<(Duration, LeaseId)>,
    /// When the task means to wake. It may be before the first lease is due.
    alarm: Option<Duration>,
}

impl Queue {
    fn remove(&mut self, id: LeaseId) -> Option<Arc<Hold>> {
        let (due, hold) = self.holds.remove(&id)?;
        self.by_due.remove(&(due, id));
        Some(hold)
    }

    fn insert(&mut self, hold: Arc<Hold>, due: Duration) {
        self.by_due.insert((due, hold.id));
        self.holds.insert(hold.id, (due, hold));
    }
}

#[derive(Default)]
struct Batch {
    renewals: Vec<Renewal>,
    holds: Vec<(Arc<Hold>, Sent)>,
}

impl Keeper {
    /// A stalled batch is not given up; its leases are sent again beside it, as the store may
    /// only be slow.
    const BATCHES_IN_FLIGHT: usize = 3;

    pub(crate) fn new(store: Arc<Store>) -> Self {
        Self { store, queue: Mutex::default(), earlier: Notify::new() }
    }

    pub(crate) fn add(&self, hold: Arc<Hold>, due: Duration) {
        self.insert(&mut self.queue.lock(), hold, due);
    }

    /// Moves a lease that is in the queue, or, for `None`, takes it out.
    pub(crate) fn reschedule(&self, id: LeaseId, due: Option<Duration>) {
        let mut queue = self.queue.lock();
        if let (Some(hold), Some(due)) = (queue.remove(id), due) {
            self.insert(&mut queue, hold, due);
        }
    }

    fn insert(&self, queue: &mut Queue, hold: Arc<Hold>, due: Duration) {
        queue.insert(hold, due);
        if queue.alarm.is_none_or(|alarm| due < alarm) {
            queue.alarm = Some(due);
            self.earlier.notify_one();
        }
    }

    pub(crate) fn holds(&self) -> Vec<Arc<Hold>> {
        // In an order that a simulation can replay.
        let queue = self.queue.lock();
        queue.by_due.iter().filter_map(|(_, id)| Some(queue.holds.get(id)?.1.clone())).collect()
    }

    pub(crate) async fn run(self: Arc<Self>) {
        let mut in_flight = FuturesUnordered::new();
        let mut failures = 0;
        loop {
            let has_room = in_flight.len() < Self::BATCHES_IN_FLIGHT;
            tokio::select! {
                biased;
                Some(answered) = in_flight.next() => failures = if answered { 0 } else { failures + 1 },
                () = self.earlier.notified() => {}
                () = self.store.env.sleep_until(self.set_alarm()), if has_room => {
                    let batch = self.take_due();
                    if !batch.holds.is_empty() {
                        in_flight.push(self.renew(batch, failures));
                    }
                }
            }
        }
    }

    /// Keeps an alarm that has not rung even if its lease is gone. Otherwise every short lease
    /// would wake this task, at the cost of a switch of threads.
    fn set_alarm(&self) -> Duration {
        let mut queue = self.queue.lock();
        let first = queue.by_due.first().map(|(due, _)| *due);
        let pending = queue.alarm.filter(|alarm| *alarm > self.store.env.now());
        queue.alarm = first.into_iter().chain(pending).min();
        queue.alarm.unwrap_or(Duration::MAX)
    }

    /// Starts the renewal of the leases that are due, and of those nearly due, which then stay
    /// in step with them.
    fn take_due(&self) -> Batch {
        let now = self.store.env.now();
        let mut batch = Batch::default();
        let mut room = limits::RENEW_KEYS;
        let due: Vec<(Arc<Hold>, Duration)> = {
            let queue = self.queue.lock();
            let holds = queue.by_due.iter().filter_map(|(_, id)| queue.holds.get(id));
            let fitting = holds.take_while(|(due, hold)| {
                let near = *due <= now + hold.state.lock().term.ttl / 12;
                near && room.checked_sub(hold.keys.len()).map(|left| room = left).is_some()
            });
            fitting.map(|(due, hold)| (hold.clone(), *due)).collect()
        };
        for (hold, due) in due {
            let deadline = hold.current().term.deadline;
            let next = if hold.auto_renew && due < deadline {
                hold.send_renewal(None).map(|(renewal, sent)| {
                    batch.renewals.push(renewal);
                    batch.holds.push((hold.clone(), sent));
                    now + (sent.ttl / 6).min(self.store.timeout)
                })
            } else {
                hold.is_held().then_some(deadline)
            };
            self.reschedule(hold.id, next);
        }
        batch
    }

    /// Sends a batch, and returns whether the store answered.
    async fn renew(&self, batch: Batch, failures: u32) -> bool {
        let (store, env) = (&self.store, &self.store.env);
        match store.once("renew", store.timeout, store.coordinator.renew(&batch.renewals)).await {
            Ok(renewed) => {
                for ((hold, sent), renewed) in batch.holds.iter().zip(renewed) {
                    self.reschedule(hold.id, hold.renewal_answered(*sent, renewed));
                }
                true
            }
            Err(error) => {
                tracing::warn!(
                    leases = batch.holds.len(),
                    "renewal failed, and will be tried again: {error}"
                );
                let pause =
                    env.backoff(failures, Duration::from_millis(20), Duration::from_secs(2));
                for (hold, sent) in &batch.holds {
                    self.reschedule(hold.id, Some(env.after(pause.min(sent.ttl / 12))));
                }
                false
            }
        }
    }
}
