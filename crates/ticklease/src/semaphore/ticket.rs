//! What is stored of a semaphore, and the rule that says who holds its permits. No I/O.
//!
//! Each holder or waiter has a *ticket*: a lease on a key of its own, whose name says when it came
//! and how many permits it takes. A ticket goes when its lease does, so a crash leaves nothing.
//! The holders are the longest run of tickets, from the front, that fit together. Nothing is
//! written when a waiter becomes a holder, and no value grows with the queue.

use std::fmt;

use serde::{Deserialize, Serialize};
use ticklease_core::{Entry, Error, Key, Result, Timestamp};

use crate::{
    codec::{Other, decode, is_default, value_of},
    space::name_of,
};

/// Far enough below the greatest fence that a wrong clock cannot use the numbers up.
const LATEST_MICROS: i64 = 1 << 52;
const BELL: &str = "/bell";

/// What one ticket asks for, or several together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Load {
    pub(crate) take: u32,
    /// The lowest count that any of them has named.
    pub(crate) permits: u32,
}

impl Load {
    pub(super) const NONE: Self = Self { take: 0, permits: u32::MAX };

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            take: self.take.saturating_add(other.take),
            permits: self.permits.min(other.permits),
        }
    }

    pub(super) fn fits(self) -> bool {
        self.take <= self.permits
    }
}

/// The part of a ticket that is in its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Ticket {
    /// Orders the queue, and is the fence of the grant.
    pub(super) number: u64,
    /// How many had joined before it. A waiter tells from it how far back it is.
    pub(super) place: u64,
    pub(super) load: Load,
}

impl Ticket {
    /// Ignores any further fields, which a later release may add.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut fields = text.split('-');
        let (number, place) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        let (take, permits) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        Some(Self { number, place, load: Load { take, permits } })
    }

    pub(super) fn key(&self, semaphore: &Key) -> Result<Key> {
        Key::new(&format!("{}{self}", semaphore.as_str()))
    }

    /// The key whose release wakes this ticket's waiter.
    pub(super) fn bell(&self, semaphore: &Key) -> Result<Key> {
        Key::new(&format!("{}{self}{BELL}", semaphore.as_str()))
    }

    /// The ticket whose bell has this key, less the semaphore's part.
    pub(super) fn of_bell(text: &str) -> Option<Self> {
        Self::parse(text.strip_suffix(BELL)?)
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { number, place, load: Load { take, permits } } = self;
        write!(f, "{number:016}-{place}-{take}-{permits}")
    }
}

/// The value of the semaphore's own key.
///
/// A ticket has *joined* once a write to this has moved `next` past its number, with its lease
/// already held. So whoever has read a value, and then lists the keys, misses no live ticket that
/// had joined by then.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Counter {
    /// The lowest number with which a ticket can still join.
    pub(super) next: u64,
    pub(super) joined: u64,
    /// No less than what the live tickets take, the `direct` one apart. A release does not lower
    /// it: whoever finds it in the way counts the tickets again.
    #[serde(default, skip_serializing_if = "is_default")]
    taken: u32,
    /// No more than the lowest count that those tickets name.
    #[serde(skip_serializing_if = "Option::is_none")]
    permits: Option<u32>,
    /// The last ticket whose lease was on the semaphore's own key. One that need not wait takes
    /// that key if it is free, since it can then join in the same call.
    #[serde(skip_serializing_if = "Option::is_none")]
    direct: Option<String>,
    #[serde(flatten)]
    other: Other,
}

impl Counter {
    pub(super) fn of(entry: &Entry) -> Result<Self> {
        let counter = value_of(entry)?.map(|value| decode(&entry.key, value)).transpose()?;
        Ok(counter.unwrap_or_default())
    }

    /// The ticket that holds the key of `entry`, which is this value's.
    pub(super) fn direct_ticket(&self, entry: &Entry) -> Result<Option<Ticket>> {
        let damaged = || {
            let what = format!("the semaphore {:?}", name_of(&entry.key));
            Error::damaged(what, "it does not say what its holder has taken")
        };
        let ticket = || self.direct.as_deref().and_then(Ticket::parse).ok_or_else(damaged);
        entry.holder.as_ref().map(|_| ticket()).transpose()
    }

    pub(super) fn bound(&self) -> Load {
        Load { take: self.taken, permits: self.permits.unwrap_or(u32::MAX) }
    }

    pub(super) fn set_bound(&mut self, bound: Load) {
        (self.taken, self.permits) = (bound.take, (bound.take > 0).then_some(bound.permits));
    }

    /// Whether `load` surely fits beside the tickets, and all of them name its count.
    pub(super) fn has_room_for(&self, load: Load) -> bool {
        self.bound().plus(load).fits() && self.permits.is_none_or(|count| count == load.permits)
    }

    /// A ticket that can join now.
    ///
    /// Its number is at least the time, so fences still grow if the store loses this value. After
    /// being `overtaken` it aims further ahead, so that it is still good when its write arrives.
    pub(super) fn draw(&self, load: Load, now: Timestamp, overtaken: u32) -> Ticket {
        let lead = (1 << overtaken.min(8)) - 1;
        let micros = now.as_microsecond().clamp(1, LATEST_MICROS).unsigned_abs();
        let number = self.next.saturating_add(lead).max(micros + lead * 2000);
        Ticket { number, place: self.joined, load }
    }

    pub(super) fn join(&mut self, ticket: Ticket, is_direct: bool) {
        (self.next, self.joined) = (ticket.number.saturating_add(1), self.joined.wrapping_add(1));
        if is_direct {
            self.direct = Some(ticket.to_string());
        } else {
            self.set_bound(self.bound().plus(ticket.load));
        }
    }
}

/// How many tickets, from the front, hold their permits. Taking any ticket away never makes a
/// holder wait, so one look that admits a ticket is final.
pub(super) fn admitted(loads: impl Iterator<Item = Load>) -> usize {
    let sums = loads.scan(Load::NONE, |sum, load| {
        *sum = sum.plus(load);
        Some(*sum)
    });
    sums.take_while(|sum| sum.fits()).count()
}

#[cfg(test)]
mod tests;
