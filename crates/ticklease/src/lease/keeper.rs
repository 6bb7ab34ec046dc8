//! All of a client's leases, and when each is due.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use ticklease_core::{Error, LeaseId, Renewal, Result, limits};
use tokio::{runtime::Handle, sync::Notify};
use tokio_util::task::AbortOnDropHandle;

use super::hold::Hold;
use crate::store::{Store, Tried};

pub(crate) struct Keeper {
    pub(super) store: Arc<Store>,
    /// Where every renewal is sent from, so that their connections depend on no other runtime.
    runtime: Handle,
    queue: Mutex<Queue>,
    /// Notified when a lease is due before the task means to wake.
    pub(super) earlier: Notify,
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

impl Keeper {
    pub(super) fn new(store: Arc<Store>, runtime: Handle) -> Self {
        Self { store, runtime, queue: Mutex::default(), earlier: Notify::new() }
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

    /// Renews one lease for its holder, with a new TTL if one is given.
    pub(super) async fn renew_now(&self, hold: &Hold, ttl: Option<Duration>) -> Result<()> {
        let (renewal, sent) = hold.send_renewal(ttl).ok_or_else(|| hold.lost_error())?;
        if hold.state.lock().auto_renew {
            self.reschedule(hold.id, Some(sent.at + sent.ttl / 3));
        }
        let tried = self.send_one(renewal).await;
        if tried.in_doubt {
            hold.state.lock().term.sent_twice();
        }
        let due = hold.renewal_answered(sent, tried.result?);
        self.reschedule(hold.id, due);
        due.map(drop).ok_or_else(|| hold.lost_error())
    }

    /// Sends one renewal, and returns whether the store granted it.
    pub(crate) async fn send_one(&self, renewal: Renewal) -> Tried<bool> {
        let (store, batch) = (self.store.clone(), [renewal]);
        let send = async move {
            let Tried { result, in_doubt } = store.call("renew", |store| store.renew(&batch)).await;
            Tried { result: result.map(|renewed| renewed == [true]), in_doubt }
        };
        let sent = AbortOnDropHandle::new(self.runtime.spawn(send)).await;
        sent.unwrap_or_else(|_| Tried { result: Err(Error::closed()), in_doubt: true })
    }

    /// Keeps an alarm that has not rung even if its lease is gone. Otherwise every short lease
    /// would wake this task, at the cost of a switch of threads.
    pub(super) fn set_alarm(&self) -> Duration {
        let mut queue = self.queue.lock();
        let first = queue.by_due.first().map(|(due, _)| *due);
        let pending = queue.alarm.filter(|alarm| *alarm > self.store.env.now());
        queue.alarm = first.into_iter().chain(pending).min();
        queue.alarm.unwrap_or(Duration::MAX)
    }

    /// The leases that are due for renewal, and those nearly due, which then stay in step with
    /// them. Each is next looked at on its deadline, unless a renewal is answered.
    pub(super) fn take_due(&self) -> Vec<Arc<Hold>> {
        let now = self.store.env.now();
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
        let to_renew = due.into_iter().filter(|(hold, due)| {
            let (is_held, deadline) = (hold.is_held(), hold.current().term.deadline);
            self.reschedule(hold.id, is_held.then_some(deadline));
            is_held && *due < deadline
        });
        to_renew.map(|(hold, _)| hold).collect()
    }
}
