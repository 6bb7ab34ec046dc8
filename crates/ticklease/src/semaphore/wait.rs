//! Waits in a semaphore's queue: woken by whoever makes room, and polling as the safety net.

use std::{sync::Arc, time::Duration};

use ticklease_core::{Acquire, Acquired, Error, Key, LeaseId, Release, Result, Wakeups};

use super::{
    join::{Ask, Joined},
    local::{Local, Turn, Waiter},
    pace::Pace,
    queue::Queue,
    ticket::Ticket,
};
use crate::{
    Lease,
    env::{Env, between},
    lease::{Shared, TETHERED_POLL},
};

/// What a wait has met, for the error if it runs out.
#[derive(Default)]
pub(super) struct Progress {
    /// The error of the last store call, if that failed.
    pub(super) error: Option<Error>,
    failures: u32,
}

impl Progress {
    /// Notes a transient error, and returns how long to pause. Any other is passed on.
    pub(super) fn failed(&mut self, local: &Local, error: Error) -> Result<Duration> {
        if !error.is_transient() {
            return Err(error);
        }
        tracing::warn!(key = local.name(), "still waiting after an error: {error}");
        let (first, longest) = (Duration::from_millis(100), Duration::from_secs(2));
        let pause = local.shared.store.env.backoff(self.failures, first, longest);
        (self.error, self.failures) = (Some(error), self.failures.saturating_add(1));
        Ok(pause)
    }
}

/// Goes on from a first try to join until the permits are held. A ticket that is lost on the way
/// is replaced by one at the back.
pub(super) async fn until_admitted(
    local: &Arc<Local>,
    ask: &Ask,
    mut joined: Result<Joined>,
    progress: &mut Progress,
) -> Result<Lease> {
    loop {
        match joined {
            Ok(Joined::Admitted(lease)) => return Ok(lease),
            Ok(Joined::Waiting(lease, waiter)) => {
                *progress = Progress::default();
                if wait(&lease, waiter, ask.options.ttl, progress).await? {
                    return Ok(lease);
                }
            }
            Ok(Joined::Full(_)) => return Err(Error::internal("a waiter was given no ticket")),
            Err(error) => local.shared.store.env.sleep(progress.failed(local, error)?).await,
        }
        joined = local.join(ask).await;
    }
}

/// Returns false if the ticket was lost.
async fn wait(
    lease: &Lease,
    waiter: Waiter,
    ttl: Duration,
    progress: &mut Progress,
) -> Result<bool> {
    let (local, env) = (&waiter.local, &waiter.local.shared.store.env);
    let (mut bell, mut pace) = (Bell::new(&waiter, ttl)?, Pace::new());
    loop {
        // In this order, as others may have passed a ticket that was gone by the time of the look.
        let turn = waiter.turn();
        if turn == Turn::Admitted || !lease.is_held() {
            return Ok(lease.is_held());
        }
        let pause = match turn {
            Turn::First => match look(&waiter, &mut bell, &mut pace).await {
                Ok(pause) => {
                    *progress = Progress::default();
                    pause
                }
                Err(error) => progress.failed(local, error)?,
            },
            _ => Duration::MAX,
        };
        tokio::select! {
            biased;
            () = waiter.changed.notified() => {}
            () = lease.wait_lost() => {}
            () = bell.rung() => {}
            () = env.sleep(pause) => {}
        }
    }
}

/// Looks at the queue, and returns how long to pause.
async fn look(waiter: &Waiter, bell: &mut Bell, pace: &mut Pace) -> Result<Duration> {
    let (local, store) = (&waiter.local, &waiter.local.shared.store);
    // One that was rung can most likely go, and then needs no bell.
    let was_rung = std::mem::take(&mut bell.was_rung);
    if !was_rung {
        bell.set().await?;
    }
    let queue = local.look(waiter.ticket.load.permits, |_| false).await?;
    if was_rung {
        return Ok(Duration::ZERO);
    }
    // Nobody tells of an expiry, or of a holder whose connection has ended.
    let holders = || queue.tickets.iter().map(|live| &live.holder);
    let (is_tethered, place) = (holders().any(|it| it.tethered), place_of(waiter.ticket, &queue));
    let poll = pace.pause(store.env.now(), place, bell.is_set(&store.env) && !is_tethered);
    let poll = if is_tethered && place == 1 { poll.min(TETHERED_POLL) } else { poll };
    let expiry = holders().map(|holder| between(store.time(), holder.until)).min();
    let expiry = expiry.unwrap_or(Duration::MAX).max(Duration::from_millis(20));
    let bell_ends = bell.set_until.saturating_sub(store.env.now());
    let bell_ends = if bell_ends.is_zero() { Duration::MAX } else { bell_ends };
    // Within half a TTL, so that it learns of a ticket that has moved up before that can expire.
    Ok(store.env.backoff(0, poll, bell.ttl / 2).min(expiry).min(bell_ends))
}

/// The ticket's place among the waiters, from 1. Beyond what was listed it is an estimate.
fn place_of(ticket: Ticket, queue: &Queue) -> u32 {
    let waiters = queue.tickets.iter().skip(queue.admitted());
    let listed = waiters.take_while(|live| live.ticket.number < ticket.number).count() as u64;
    let unlisted = queue
        .tickets
        .last()
        .map_or(0, |last| ticket.place.saturating_sub(last.ticket.place).saturating_sub(1));
    u32::try_from(listed.saturating_add(unlisted).saturating_add(1)).unwrap_or(u32::MAX)
}

/// A lease that a waiter takes so that another can release it, since that is all that a store
/// notifies of. It is only a hint, so it is not renewed: it is set again when it has gone.
struct Bell {
    shared: Arc<Shared>,
    key: Key,
    ttl: Duration,
    wakeups: Option<Wakeups>,
    /// The leases that may hold it.
    ids: Vec<LeaseId>,
    set_until: Duration,
    was_rung: bool,
}

impl Bell {
    fn new(Waiter { local, ticket, .. }: &Waiter, ttl: Duration) -> Result<Self> {
        Ok(Self {
            shared: local.shared.clone(),
            key: ticket.bell(&local.key)?,
            ttl,
            wakeups: None,
            ids: Vec::new(),
            set_until: Duration::ZERO,
            was_rung: false,
        })
    }

    fn is_set(&self, env: &Env) -> bool {
        env.now() < self.set_until && self.wakeups.as_ref().is_some_and(Wakeups::is_listening)
    }

    /// Takes the key, and asks for it again: some stores notify only if a waiter has met the holder.
    async fn set(&mut self) -> Result<()> {
        let (store, keys) = (&self.shared.store, [self.key.clone()]);
        let wakeups = self.wakeups.get_or_insert_with(|| store.wakeups(&keys));
        if !wakeups.is_listening() || store.env.now() < self.set_until {
            return Ok(());
        }
        for _ in 0..2 {
            let mut acquire = Acquire::new(store.env.lease_id()?, keys.clone(), self.ttl);
            (acquire.owner, acquire.waiting) = (self.shared.owner.clone(), true);
            // After many errors, the oldest have expired.
            self.ids.drain(..self.ids.len().saturating_sub(3));
            self.ids.push(acquire.id);
            let answer = store.call("acquire", |store| store.acquire(&acquire)).await.result?;
            if let Acquired::Refused(entry) = answer {
                self.ids = entry.holder.iter().map(|holder| holder.id).collect();
                let left = entry.holder.map(|holder| between(store.time(), holder.until));
                self.set_until = store.env.after(left.unwrap_or_default().min(self.ttl));
                break;
            }
        }
        Ok(())
    }

    async fn rung(&mut self) {
        match &self.wakeups {
            Some(wakeups) => wakeups.woken().await,
            None => std::future::pending().await,
        }
        (self.was_rung, self.set_until) = (true, Duration::ZERO);
    }
}

impl Drop for Bell {
    /// A bell that was rung is released again, since a store's hints can be spurious.
    fn drop(&mut self) {
        for id in self.ids.drain(..) {
            let (store, release) =
                (self.shared.store.clone(), Release::new(id, [self.key.clone()]));
            self.shared.background.spawn(async move {
                let _ = store.call("release", |store| store.release(&release)).await;
            });
        }
    }
}
