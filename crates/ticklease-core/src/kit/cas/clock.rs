//! What is known of a server's clock that is told only in coarse units.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{Clock, Error, Reply, Result, clock::later};

pub(super) struct ServerClock {
    resolution: Duration,
    host: Arc<dyn Clock>,
    last: Mutex<Option<Reading>>,
}

#[derive(Clone, Copy)]
struct Reading {
    /// The server's clock had reached this when the reply arrived.
    at_least: Timestamp,
    received: Duration,
}

impl ServerClock {
    pub(super) fn new(resolution: Duration, host: Arc<dyn Clock>) -> Self {
        Self { resolution, host, last: Mutex::default() }
    }

    /// Learns from a reply, and returns its time and its outcome. Only such a time ends a lease.
    pub(super) fn note<T>(&self, reply: Reply<T>) -> Result<(Timestamp, T)> {
        let told = reply.time.ok_or_else(|| Error::internal("the backend's reply has no time"))?;
        let (mut last, received) = (self.last.lock(), self.host.monotonic());
        // A reply that came just after the start of a unit says more than this one does.
        let carried = last.map_or(told, |last| {
            let age = received.saturating_sub(last.received);
            later(last.at_least, age - age / 100)
        });
        let at_least = carried.clamp(told, later(told, self.resolution));
        *last = Some(Reading { at_least, received });
        Ok((told, reply.outcome))
    }

    /// The server's time at the last reply, as closely as it is known and never ahead. Ticks follow it.
    pub(super) fn estimate(&self) -> Option<Timestamp> {
        self.last.lock().map(|last| last.at_least)
    }

    /// What to add to a told time, so that a lease lasts for `ttl` however far into its unit the
    /// server was. It is whole units, so that the lease ends at the very moment that it names.
    pub(super) fn with_margin(&self, ttl: Duration) -> Duration {
        let unit = self.resolution.as_nanos().max(1);
        let rounded = u64::try_from(ttl.as_nanos().next_multiple_of(unit)).unwrap_or(u64::MAX);
        Duration::from_nanos(rounded).saturating_add(self.resolution)
    }
}
