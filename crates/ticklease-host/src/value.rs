//! The result of any call, for a binding to convert in one place.

use ticklease::{Attempt, Skip};

use crate::{
    call::Json, client::Client, lease::Lease, ledger::Admission, loan::Loan, outbox::Next,
    pin::Pin, probe::Probe, task::Task,
};

/// What a call gives. Dropping one that is a grant releases it.
pub enum Value {
    /// Nothing.
    Unit,
    /// A yes or a no.
    Flag(bool),
    /// A report, as JSON.
    Json(Json),
    /// A connected client.
    Client(Client),
    /// A lease, a tick, or either one as work to do.
    Lease(Lease),
    /// Why a try was not granted.
    Skip(Skip),
    /// A task that has started.
    Task(Task),
    /// A pin on a record.
    Pin(Pin),
    /// `admit` found the target down.
    TargetDown,
    /// `admit` found a tombstone.
    Tombstoned,
    /// A target to probe.
    Probe(Probe),
    /// A request for one of the host's connections.
    Loan(Loan),
    /// No more work will come with this tag.
    TagDone(u64),
    /// A task has ended. A sweep gives its reports.
    Done(Option<Json>),
}

macro_rules! from {
    ($($type:ty => $convert:expr),* $(,)?) => {$(
        impl From<$type> for Value {
            fn from(result: $type) -> Self {
                $convert(result)
            }
        }
    )*};
}

from! {
    () => |()| Self::Unit,
    bool => Self::Flag,
    Json => Self::Json,
    Client => Self::Client,
    Lease => Self::Lease,
    Loan => Self::Loan,
    Task => Self::Task,
    Attempt<Lease> => |attempt| match attempt {
        Attempt::Granted(lease) => Self::Lease(lease),
        Attempt::Skipped(skip) => Self::Skip(skip),
    },
    Admission => |admission| match admission {
        Admission::Admitted(pin) => Self::Pin(pin),
        Admission::TargetDown => Self::TargetDown,
        Admission::Tombstoned => Self::Tombstoned,
    },
    Next => |next| match next {
        Next::Lease(lease) => Self::Lease(lease),
        Next::Probe(probe) => Self::Probe(probe),
        Next::TagDone(tag) => Self::TagDone(tag),
        Next::Skipped(skip) => Self::Skip(skip),
        Next::Done(reports) => Self::Done(reports),
    },
}
