//! What one client knows of a semaphore, and what it does for the waiters after a release.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use ticklease_core::{Error, Key, Result, Value};
use tokio::sync::Notify;

use super::{queue::Queue, ticket::Ticket};
use crate::{lease::Shared, space::name_of};

/// How many waiters a release wakes at a time.
const RINGS_IN_FLIGHT: usize = 16;

/// All the client's handles to one semaphore share this.
pub(super) struct Local {
    pub(super) shared: Arc<Shared>,
    pub(super) key: Key,
    /// Held by the one caller that is joining the queue, as the others would only conflict with it.
    pub(super) joining: tokio::sync::Mutex<()>,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// The counter as last seen.
    pub(super) value: Option<Value>,
    /// How many tries to join have failed, and the last one's error.
    pub(super) failures: (u64, Option<Error>),
    /// The last ticket of another client that was seen before it had joined, and whether this
    /// client has yet to give way to it.
    pub(super) newcomer: Option<(Ticket, bool)>,
    pub(super) has_warned: bool,
    /// The client's waiters, by their tickets' numbers. Only the first one asks the store.
    waiters: BTreeMap<u64, Waiting>,
    /// How many waiters there have been.
    count: u64,
}

struct Waiting {
    ticket: Ticket,
    /// The state's `count` when it came.
    serial: u64,
    changed: Arc<Notify>,
}

impl State {
    pub(super) fn has_waiters(&self) -> bool {
        !self.waiters.is_empty()
    }

    /// Takes a waiter out, and tells it and whoever is first then.
    fn remove(&mut self, number: u64) {
        let Some(gone) = self.waiters.remove(&number) else { return };
        gone.changed.notify_one();
        if let Some((_, first)) = self.waiters.first_key_value().filter(|(it, _)| **it > number) {
            first.changed.notify_one();
        }
    }
}

/// Where a waiter stands among the client's own.
#[derive(PartialEq, Eq)]
pub(super) enum Turn {
    Admitted,
    First,
    Behind,
}

/// A ticket that has joined and may have to wait. It is the client's until this is dropped.
pub(super) struct Waiter {
    pub(super) local: Arc<Local>,
    pub(super) ticket: Ticket,
    /// Notified when its [`Turn`] changes.
    pub(super) changed: Arc<Notify>,
}

impl Waiter {
    pub(super) fn new(local: &Arc<Local>, ticket: Ticket) -> Self {
        let (mut state, changed) = (local.state.lock(), Arc::<Notify>::default());
        let waiting = Waiting { ticket, serial: state.count, changed: changed.clone() };
        state.count += 1;
        state.waiters.insert(ticket.number, waiting);
        Self { local: local.clone(), ticket, changed }
    }

    pub(super) fn turn(&self) -> Turn {
        let (waiters, number) = (&self.local.state.lock().waiters, self.ticket.number);
        match waiters.keys().next() {
            _ if !waiters.contains_key(&number) => Turn::Admitted,
            Some(first) if *first == number => Turn::First,
            _ => Turn::Behind,
        }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.local.state.lock().remove(self.ticket.number);
    }
}

impl Local {
    pub(super) fn of(shared: &Arc<Shared>, key: &Key) -> Arc<Self> {
        shared.singletons.get(key, || Self {
            shared: shared.clone(),
            key: key.clone(),
            joining: Default::default(),
            state: Mutex::default(),
        })
    }

    pub(super) fn name(&self) -> &str {
        name_of(&self.key)
    }

    /// Reads the front of the queue, and lets this client's waiters go that it shows as holders.
    pub(super) async fn look(&self, permits: u32, enough: fn(&Queue) -> bool) -> Result<Queue> {
        // A listing can miss a ticket that came while it ran, so it says nothing of later ones.
        let known = self.state.lock().count;
        let queue = Queue::read_front(&self.shared.store, &self.key, permits, enough).await?;
        let mut state = self.state.lock();
        for live in &queue.tickets[..queue.admitted()] {
            let waiting = state.waiters.get(&live.ticket.number);
            if waiting.is_some_and(|it| it.ticket == live.ticket && it.serial < known) {
                state.remove(live.ticket.number);
            }
        }
        Ok(queue)
    }

    /// Wakes the waiters that can go, after one of this client's tickets has gone. They also poll,
    /// so a failure only delays them.
    pub(super) async fn pass_on(&self, permits: u32) {
        let store = &self.shared.store;
        let queue = match self.look(permits, Queue::is_surely_uncontended).await {
            Ok(queue) => queue,
            Err(error) => {
                return tracing::debug!(key = self.name(), "waiters were not woken: {error}");
            }
        };
        self.note_newcomer(&queue);
        let first_waiter = queue.tickets.get(queue.admitted()).map(|live| live.ticket.number);
        let can_go = |number: u64| first_waiter.is_none_or(|first| number < first);
        let rings = queue.bells.into_iter().filter(|(number, _)| can_go(*number));
        let rings: Vec<_> = rings.map(|(_, ring)| ring).collect();
        let send = stream::iter(rings).for_each_concurrent(RINGS_IN_FLIGHT, |ring| async move {
            let _ = store.call("release", |store| store.release(&ring)).await;
        });
        send.await;
    }

    fn note_newcomer(&self, queue: &Queue) {
        let mut others = queue.tickets.iter().filter(|it| *it.holder.owner != *self.shared.owner);
        if let Some(live) = others.rfind(|live| live.ticket.number >= queue.counter.next) {
            let newcomer = &mut self.state.lock().newcomer;
            if newcomer.is_none_or(|(known, _)| known != live.ticket) {
                *newcomer = Some((live.ticket, true));
            }
        }
    }
}
