//! Parts for building a backend. None is required by the contract.

mod listener;
mod merge;
mod multiplex;
mod pool;
mod purge;
mod step;
mod url;

use std::time::Duration;

use jiff::Timestamp;

pub use crate::ids::check_name;
use crate::{Error, Key, Result};
pub use listener::Listener;
pub use merge::Merger;
pub use multiplex::{Multiplex, Multiplexed};
pub use pool::{Lane, Pool, Pooled};
pub use purge::PurgeTimer;
pub use step::Step;
pub use url::{Host, TlsFiles, Url, split_scheme};

/// The keys once each, in byte order: the order in which to lock them.
pub fn sorted<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Vec<Key> {
    let mut keys: Vec<Key> = keys.into_iter().cloned().collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// `time` plus `duration`, or the end of time.
pub fn later(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}

/// A TTL in whole `unit`s, rounded up, so that the store frees a key late and never early.
pub fn ttl_in(ttl: Duration, unit: Duration) -> i64 {
    i64::try_from(ttl.as_nanos().div_ceil(unit.as_nanos().max(1))).unwrap_or(i64::MAX)
}

/// A stored time, given in microseconds since the Unix epoch.
pub fn from_micros(micros: i64) -> Result<Timestamp> {
    Timestamp::from_microsecond(micros).map_err(|cause| Error::damaged("a stored time", cause))
}

/// Tries `connect` on each candidate in turn, giving each an equal share of `timeout`, and
/// returns the first success. Otherwise it returns the most telling error: a wrong password says
/// more than another host's being down.
pub async fn first_to_answer<H, T, F: Future<Output = Result<T>>>(
    candidates: Vec<H>,
    timeout: Duration,
    connect: impl Fn(H) -> F,
) -> Result<T> {
    let share = timeout / u32::try_from(candidates.len().max(1)).unwrap_or(u32::MAX);
    let mut failure: Option<Error> = None;
    for candidate in candidates {
        match tokio::time::timeout(share, connect(candidate)).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(error)) if failure.as_ref().is_none_or(Error::is_transient) => {
                failure = Some(error)
            }
            Ok(Err(_)) | Err(_) => {}
        }
    }
    Err(failure.unwrap_or_else(|| Error::silent(timeout)))
}

/// An error's text and that of its sources, on one line.
pub fn causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for source in std::iter::successors(error.source(), |source| source.source()) {
        let source = source.to_string();
        if !text.contains(&source) {
            text = format!("{text}: {source}");
        }
    }
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
