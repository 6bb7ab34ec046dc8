//! What a [`Coordinator`](crate::Coordinator) answers. Contention is an answer, not an error.

use jiff::Timestamp;

use crate::{Entry, Fence, Tether, Value, Version};

/// An answer, with the store's time.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reply<T> {
    /// The answer.
    pub outcome: T,
    /// What the store's clock read at some moment during the call. A store with a clock gives
    /// it with every read, and with other replies where that costs nothing.
    pub time: Option<Timestamp>,
    /// For a release whose swap was written, the value's new version, if the store can tell it at
    /// no cost. It saves the client a read before the job's next tick.
    pub written: Option<Version>,
}

impl<T> Reply<T> {
    /// The reply of a store that has a clock.
    pub fn at(time: Timestamp, outcome: T) -> Self {
        Self { outcome, time: Some(time), written: None }
    }

    /// The reply of a store that has no clock.
    pub fn untimed(outcome: T) -> Self {
        Self { outcome, time: None, written: None }
    }

    /// The same reply, with the version that was [`written`](Self::written).
    #[must_use]
    pub fn with_written(self, written: Option<Version>) -> Self {
        Self { written, ..self }
    }
}

/// The answer to an [`Acquire`](crate::Acquire).
#[derive(Debug, Clone)]
pub enum Acquired {
    /// The lease holds every key.
    Granted(Grant),
    /// Nothing changed. This is the first entry, in the request's order, that another lease
    /// holds; if there is none, it is the first key's, whose version was not the one expected.
    Refused(Entry),
}

/// A lease that the store has granted.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Grant {
    /// The lease's fence.
    pub fence: Fence,
    /// The first key's value, after the request's swap.
    pub value: Option<Value>,
    /// Set by a backend whose leases end with a connection.
    pub tether: Option<Tether>,
}

impl Grant {
    /// A grant with no tether.
    pub fn new(fence: Fence, value: Option<Value>) -> Self {
        Self { fence, value, tether: None }
    }
}

/// The answer to a [`Release`](crate::Release).
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Released {
    /// The lease held every key. They are free, and the swap, if any, was written.
    Freed,
    /// The lease did not hold every key. Those it held are free, and no value was written.
    NotHeld,
    /// The lease is held, but the swap expected another version. Nothing changed, and this is
    /// the first key's entry.
    Conflict(Entry),
}

/// The answer to a [`Commit`](crate::Commit).
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Committed {
    /// Every write was made. Each value put has this version; `None` if the commit put none.
    Applied(Option<Version>),
    /// Nothing changed. These are the entries, empty ones too, that failed a condition: each
    /// once, in byte order.
    Refused(Vec<Entry>),
}
