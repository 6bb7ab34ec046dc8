//! What ticklease's bindings share. It is for Unix, and not a stable API.
//!
//! Everything that waits is a [`Call`], which runs on this crate's runtime. The runtime never calls
//! into the host: work and probes are pulled from a [`Task`], results from a [`Pending`] or a
//! [`Queue`], and log records from [`log::next`].
//!
//! `make generate` reads the methods of [`Client`] and of the objects that it makes. Each public one
//! becomes a method of Python's native module. One with `#[doc(alias = "ticklease_…")]` also becomes
//! the C function of that name, with the same doc comment, and so reaches Go and Java. `-> name` in
//! the alias names its output.

mod call;
mod client;
mod connection;
mod election;
mod fork;
mod job;
mod lease;
mod ledger;
mod loan;
pub mod log;
mod mutex;
mod options;
mod outbox;
mod pin;
mod pool;
mod probe;
mod queue;
mod runtime;
mod scheduler;
mod semaphore;
mod signals;
mod task;
mod value;

pub use call::{Call, Cancel, Json, Pending, Running};
pub use client::{Client, ClientInfo};
pub use connection::close_all;
pub use election::Election;
pub use fork::watch_forks;
pub use job::Job;
pub use lease::Lease;
pub use ledger::{Admission, Ledger};
pub use loan::Loan;
pub use options::{Limit, Options, Setting, Ttl, Wait};
pub use outbox::Next;
pub use pin::Pin;
pub use pool::Pool;
pub use probe::Probe;
pub use queue::Queue;
pub use semaphore::Semaphore;
pub use task::{Task, stop_on};
pub use ticklease::{Attempt, Error, ErrorKind, Result, Skip, SkipReason, Timestamp};
pub use value::Value;
