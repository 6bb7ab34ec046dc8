//! What ticklease's bindings share. It is for Unix, and not a stable API.
//!
//! Everything that waits is a [`Call`], which runs on this crate's runtime and gives a [`Value`].
//! The runtime never calls into the host: work and probes are pulled from a [`Task`],
//! results from a [`Pending`] or a [`Queue`], and log records from [`log::next`].

mod call;
mod caller;
mod client;
mod descriptors;
mod election;
mod engine;
mod fork;
mod job;
mod lease;
mod ledger;
pub mod log;
mod options;
mod outbox;
mod process;
mod queue;
mod repeats;
mod signal_socket;
mod sockets;
mod task;

pub use call::{Call, Cancel, Pending, Running, Value};
pub use caller::CancellationHeld;
pub use client::{Client, close_all};
pub use election::Election;
pub use job::Job;
pub use lease::Lease;
pub use ledger::{Ledger, Pin, Probe};
pub use options::{Options, Setting};
pub use queue::Queue;
pub use task::Task;
pub use ticklease::{Error, ErrorKind, Result, Skip, SkipReason, Timestamp, Verdict};

/// A lock whose holder panicked is still good: each guards plain data.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
