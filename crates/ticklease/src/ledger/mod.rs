//! The ledger and its sweeper: records about other services, deleted only when those services
//! no longer need them.

mod pin;
mod records;
mod stored;
mod sweep;
mod targets;
mod verdict;
mod visit;

use std::{fmt, sync::Arc, time::Duration};

pub use pin::{Admission, Pin};
pub use records::LedgerRecord;
pub use sweep::{SweepOptions, SweepReport};
pub use targets::LedgerTarget;
use ticklease_core::{Result, kit::check_name};
pub use verdict::{SweepOutcome, Verdict};

use crate::{Client, Lease, LeaseOptions, space::LedgerKeys, store::Store};

/// A ledger's settings. Every process that shares the ledger should give the same retention.
#[derive(Debug, Clone)]
#[must_use]
pub struct LedgerOptions {
    retention: Duration,
    pins: LeaseOptions,
}

impl Default for LedgerOptions {
    fn default() -> Self {
        Self { retention: Duration::from_secs(24 * 3600), pins: LeaseOptions::default() }
    }
}

impl LedgerOptions {
    /// A retention of 24 hours, and a TTL of 30 s.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long the tombstones of a target that is down are kept.
    pub fn retention(mut self, retention: Duration) -> Self {
        self.retention = retention;
        self
    }

    /// How long this process's pins outlive it.
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.pins = self.pins.ttl(ttl);
        self
    }
}

/// Records, with binary ids, about each of many targets, such as services or tenants.
///
/// All its state is in the store, so it outlives a change of sweeper. A call on one record costs
/// the same however many the target has. Making a ledger touches no store; clones share it.
#[derive(Clone)]
pub struct Ledger(Arc<Inner>);

struct Inner {
    client: Client,
    name: String,
    keys: LedgerKeys,
    options: LedgerOptions,
    /// The lease that this process's pins are tied to, taken for the first of them.
    anchor: tokio::sync::Mutex<Option<Lease>>,
}

impl Client {
    /// The ledger called `name`, which has 1 to 128 bytes.
    pub fn ledger(&self, name: &str, options: LedgerOptions) -> Result<Ledger> {
        check_name("ledger's name", name, 128)?;
        options.pins.check()?;
        let (client, keys) = (self.clone(), LedgerKeys::new(name));
        Ok(Ledger(Arc::new(Inner {
            client,
            name: name.into(),
            keys,
            options,
            anchor: Default::default(),
        })))
    }
}

impl Ledger {
    /// The ledger's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    fn store(&self) -> &Store {
        &self.0.client.0.store
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").field("name", &self.name()).finish()
    }
}
