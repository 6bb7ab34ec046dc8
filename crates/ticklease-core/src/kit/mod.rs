//! Parts for building a backend. None is required by the contract.

mod borrower;
mod cas;
mod dialer;
mod listener;
mod merge;
mod multiplex;
mod pool;
mod process_local;
mod purge;
mod run_to_end;
mod session;
mod silence;
mod step;
mod turnstile;

use std::time::Duration;

use futures_util::{StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;

use crate::{Error, Renewal, Result};
pub use crate::{
    blocking::run_blocking,
    clock::later,
    ids::check_name,
    key::sorted,
    text::{quoted, shortened, split_at_password},
    tls_files::{TlsFiles, TlsPaths},
    url::{Host, Url, database_of_scheme, is_jdbc, split_scheme, without_r2dbc},
};
pub use borrower::{Borrowed, Borrower};
pub use cas::{Cas, CasStore, Document, Listed, Listing, Stored};
pub use dialer::Dialer;
pub use listener::Listener;
pub use merge::Merger;
pub use multiplex::{Multiplex, Multiplexed};
pub use pool::{Lane, Pool, Pooled};
pub use process_local::ProcessLocal;
pub use purge::PurgeTimer;
pub use run_to_end::{Caller, run_for_caller, run_to_end};
pub use session::{Session, Sessions};
pub use silence::Silence;
pub use step::Step;
pub use turnstile::{Turn, Turnstiles};

/// A TTL in whole `unit`s, rounded up, so that the store frees a key late and never early.
pub fn ttl_in(ttl: Duration, unit: Duration) -> i64 {
    i64::try_from(ttl.as_nanos().div_ceil(unit.as_nanos().max(1))).unwrap_or(i64::MAX)
}

/// A stored time, given in microseconds since the Unix epoch.
pub fn from_micros(micros: i64) -> Result<Timestamp> {
    Timestamp::from_microsecond(micros).map_err(|cause| Error::damaged("a stored time", cause))
}

/// How long a renewal may wait for a locked key. The client must have time to find that key's
/// lease, by sending the batch again in ever smaller parts, before the others run out.
pub fn renewal_lock_wait(batch: &[Renewal], timeout: Duration) -> Duration {
    // A TTL under a second leaves no time for that, and its share would fail a healthy store.
    let ttls = batch.iter().map(|renewal| renewal.ttl).filter(|ttl| ttl.as_secs() > 0);
    ttls.map(|ttl| ttl / 20).fold(timeout / 4, Duration::min)
}

/// Tries `connect` on the candidates, and returns the first success. Each starts when the one
/// before has failed, or has been silent for an equal share of `timeout`. If none succeeds, it
/// returns the most telling error: a wrong password says more than another host's being down.
pub async fn first_to_answer<H, T, F: Future<Output = Result<T>>>(
    candidates: Vec<H>,
    timeout: Duration,
    connect: impl Fn(H) -> F,
) -> Result<T> {
    let share = timeout / u32::try_from(candidates.len().max(1)).unwrap_or(u32::MAX);
    let (mut candidates, mut tries) = (candidates.into_iter(), FuturesUnordered::new());
    let mut failure: Option<Error> = None;
    loop {
        tries.extend(candidates.next().map(&connect));
        match tokio::time::timeout(share, tries.next()).await {
            Ok(Some(Ok(connection))) => return Ok(connection),
            Ok(Some(Err(error))) if failure.as_ref().is_none_or(Error::is_transient) => {
                failure = Some(error)
            }
            Ok(None) | Err(_) if candidates.len() == 0 => {
                return Err(failure.unwrap_or_else(|| Error::silent(timeout)));
            }
            Ok(_) | Err(_) => {}
        }
    }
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
