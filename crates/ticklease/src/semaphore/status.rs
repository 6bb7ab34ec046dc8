//! Who holds a semaphore's permits, and who waits.

use serde::Serialize;
use ticklease_core::{Entry, Fence, Key, LeaseId, Result, Timestamp};

use super::{
    queue::{Live, Queue},
    ticket::{Load, Ticket},
};
use crate::{
    Client, Holder,
    space::{SEMAPHORES, name_of, semaphore_of, user_prefix},
    store::Store,
};

/// A semaphore as the store shows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SemaphoreStatus {
    /// The semaphore's name.
    pub name: String,
    /// The count that applies: the lowest that any holder has named.
    pub permits: u32,
    /// How many of them are held.
    pub taken: u32,
    /// Who holds them, in order of arrival.
    pub holders: Vec<Permit>,
    /// Who waits, in the order in which they will be served.
    pub waiters: Vec<Permit>,
}

/// One caller's permits of a semaphore, which it holds or waits for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Permit {
    /// What `revoke` takes to end it: the semaphore's name, `#` and the fence.
    pub key: String,
    /// The id of its lease.
    pub lease_id: LeaseId,
    /// The client that asked.
    pub owner: String,
    /// What it is for. May be empty.
    pub label: String,
    /// How many permits it takes.
    pub take: u32,
    /// Its fence.
    pub fence: Fence,
    /// When it arrived.
    pub since: Timestamp,
    /// When it expires unless it is renewed.
    pub until: Timestamp,
    /// Whether it was revoked.
    pub revoked: bool,
}

/// The holder of a ticket as its own lease sees itself.
pub(super) fn holder_of(key: &Key, ticket: Ticket, holder: ticklease_core::Holder) -> Holder {
    let fence = i64::try_from(ticket.number).ok().and_then(|number| Fence::new(number).ok());
    Holder { fence: fence.unwrap_or(holder.fence), ..Holder::new(key, holder) }
}

impl Permit {
    pub(super) fn of(Live { ticket, key, holder }: Live) -> Self {
        let Holder { key, lease_id, owner, label, fence, since, until, revoked } =
            holder_of(&key, ticket, holder);
        let (key, take) = (format!("{key}#{fence}"), ticket.load.take);
        Self { key, lease_id, owner, label, take, fence, since, until, revoked }
    }
}

impl SemaphoreStatus {
    pub(super) fn idle(name: &str, permits: u32) -> Self {
        Self { name: name.into(), permits, taken: 0, holders: Vec::new(), waiters: Vec::new() }
    }

    pub(super) async fn read(store: &Store, key: &Key) -> Result<Option<Self>> {
        Ok(Self::of(Queue::read_whole(store, key).await?))
    }

    fn of(queue: Queue) -> Option<Self> {
        let (admitted, mut holders) = (queue.admitted(), queue.tickets);
        let name = name_of(&holders.first()?.key).into();
        let waiters = holders.split_off(admitted);
        holders.sort_by_key(|live| live.ticket.number);
        let held = holders.iter().fold(Load::NONE, |sum, live| sum.plus(live.ticket.load));
        let [holders, waiters] =
            [holders, waiters].map(|list| list.into_iter().map(Permit::of).collect());
        Some(Self { name, permits: held.permits, taken: held.take, holders, waiters })
    }
}

impl Client {
    /// The semaphores that are in use and whose names start with `prefix`, in byte order of the
    /// names. A damaged one is logged and left out.
    pub async fn semaphores(&self, prefix: &str) -> Result<Vec<SemaphoreStatus>> {
        user_prefix(prefix)?;
        let is_wanted = |entry: &Entry| {
            (entry.holder.is_some() || entry.damage().is_some())
                && name_of(&entry.key).starts_with(prefix)
        };
        let entries = self.0.store.scan(SEMAPHORES, is_wanted).await?;
        let mut statuses = Vec::new();
        for entries in entries.chunk_by(|a, b| name_of(&a.key) == name_of(&b.key)) {
            let Some(key) = semaphore_of(&entries[0].key) else { continue };
            let mut queue = Queue::new(key.clone());
            match entries.iter().try_for_each(|entry| queue.add(entry.clone())) {
                Ok(()) => statuses.extend(SemaphoreStatus::of(queue)),
                Err(error) => {
                    tracing::warn!(key = name_of(&key), "left out of the semaphores: {error}");
                }
            }
        }
        statuses.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(statuses)
    }
}
