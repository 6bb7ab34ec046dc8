//! The tickets of one semaphore, as a listing of its keys shows them.

use ticklease_core::{Entry, Holder, Key, Release, Result, limits};

use super::ticket::{Counter, Load, Ticket, admitted};
use crate::{codec::value_of, store::Store};

/// The most entries on a listing's first page, which is all that most need.
const FIRST_PAGE: usize = 32;

/// A ticket whose lease is held.
#[derive(Debug, Clone)]
pub(super) struct Live {
    pub(super) ticket: Ticket,
    pub(super) key: Key,
    pub(super) holder: Holder,
}

/// It can have tickets that are about to join, or failed to. They count like any other, which
/// can delay a grant and never lets one too many in.
#[derive(Debug)]
pub(super) struct Queue {
    key: Key,
    pub(super) counter: Counter,
    /// The direct one, and then the others in order.
    pub(super) tickets: Vec<Live>,
    /// For each waiter that the store can wake, its ticket's number and the call that does so.
    pub(super) bells: Vec<(u64, Release)>,
    /// Whether the listing reached the end of the queue.
    is_whole: bool,
}

impl Queue {
    pub(super) fn new(key: Key) -> Self {
        let (counter, tickets, bells) = Default::default();
        Self { key, counter, tickets, bells, is_whole: false }
    }

    /// Reads the holders and the first few waiters, or less if that is `enough`. So its cost does
    /// not depend on how many wait.
    pub(super) async fn read_front(
        store: &Store,
        key: &Key,
        permits: u32,
        enough: impl Fn(&Self) -> bool,
    ) -> Result<Self> {
        let (mut queue, mut after) = (Self::new(key.clone()), None);
        // A ticket can have a bell beside it.
        let wanted = permits as usize * 2 + 6;
        let mut limit = wanted.min(FIRST_PAGE);
        loop {
            let (page, last) = store.page(key.as_str(), after, limit).await?;
            page.into_iter().try_for_each(|entry| queue.add(entry))?;
            (queue.is_whole, after) = (last.is_none(), last);
            if queue.is_whole || queue.admitted() < queue.tickets.len() || enough(&queue) {
                return Ok(queue);
            }
            let unread = (permits as usize).saturating_sub(queue.tickets.len());
            limit = (unread + FIRST_PAGE).min(limits::PAGE_ENTRIES);
        }
    }

    pub(super) async fn read_whole(store: &Store, key: &Key) -> Result<Self> {
        let mut queue = Self { is_whole: true, ..Self::new(key.clone()) };
        let entries = store.scan(key.as_str(), |_| true).await?;
        entries.into_iter().try_for_each(|entry| queue.add(entry))?;
        Ok(queue)
    }

    /// Takes in the next entry of a listing. A damaged one may be a holder, so it is an error.
    pub(super) fn add(&mut self, entry: Entry) -> Result<()> {
        value_of(&entry)?;
        let name = entry.key.as_str().strip_prefix(self.key.as_str()).unwrap_or_default();
        let ticket = if name.is_empty() {
            self.counter = Counter::of(&entry)?;
            self.counter.direct_ticket(&entry)?
        } else if let Some(ticket) = Ticket::of_bell(name) {
            let ring = |holder: Holder| (ticket.number, Release::new(holder.id, [entry.key]));
            self.bells.extend(entry.holder.map(ring));
            return Ok(());
        } else {
            Ticket::parse(name)
        };
        if let Some((ticket, holder)) = ticket.zip(entry.holder) {
            self.tickets.push(Live { ticket, key: entry.key, holder });
        }
        Ok(())
    }

    /// How many of the tickets hold their permits.
    pub(super) fn admitted(&self) -> usize {
        admitted(self.tickets.iter().map(|live| live.ticket.load))
    }

    /// Whether the counter alone shows that nobody waits.
    pub(super) fn is_surely_uncontended(&self) -> bool {
        let direct = self.tickets.first().filter(|live| live.key == self.key);
        self.counter.bound().plus(direct.map_or(Load::NONE, |live| live.ticket.load)).fits()
    }

    /// What the tickets with numbers below `next` take, the direct one apart, if all were listed.
    pub(super) fn load_below(&self, next: u64) -> Option<Load> {
        let tickets =
            || self.tickets.iter().filter(|live| live.key != self.key).map(|live| live.ticket);
        let is_known = self.is_whole || tickets().any(|ticket| ticket.number >= next);
        let below = tickets().filter(|ticket| ticket.number < next);
        is_known.then(|| below.fold(Load::NONE, |sum, ticket| sum.plus(ticket.load)))
    }
}
