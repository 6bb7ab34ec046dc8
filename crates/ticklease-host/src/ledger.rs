//! A ledger's operations.

use std::sync::Arc;

use ticklease::{Error, Result};

use crate::{
    call::{Call, Json},
    connection::{Derived, Source},
    lease::Lease,
    options::Options,
    pin::Pin,
    task::{End, Kind, Task, run_once},
};

/// A ledger.
#[derive(Clone)]
pub struct Ledger(pub(crate) Arc<Derived<ticklease::Ledger>>);

/// The answer of [`Ledger::admit`].
pub enum Admission {
    /// The record is pinned.
    Admitted(Pin),
    /// The target is marked down.
    TargetDown,
    /// The id has a tombstone.
    Tombstoned,
}

/// A task whose work is probes.
type Sweep = Task;

impl Ledger {
    /// The record with this id (1 to 256 bytes): `tombstone`, `written` and `pins`; or null.
    #[doc(alias = "ticklease_ledger_get")]
    pub fn get(&self, target: String, id: Vec<u8>) -> Call<Json> {
        self.0.report(async move |ledger| ledger.get(&target, &id).await)
    }

    /// Adds an ordinary record, or refreshes the one that is there.
    #[doc(alias = "ticklease_ledger_put")]
    pub fn put(&self, target: String, id: Vec<u8>) -> Call<()> {
        self.0.call(async move |ledger| ledger.put(&target, &id).await)
    }

    /// Makes the record a tombstone, unless it is pinned.
    #[doc(alias = "ticklease_ledger_tombstone -> is_tombstone")]
    pub fn tombstone(&self, target: String, id: Vec<u8>) -> Call<bool> {
        self.0.call(async move |ledger| ledger.tombstone(&target, &id).await)
    }

    /// Pins the record, or gives TICKLEASE_TARGET_DOWN or TICKLEASE_TOMBSTONED.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_ledger_admit")]
    pub fn admit(&self, target: String, id: Vec<u8>) -> Call<Admission> {
        let connection = self.0.connection.clone();
        let is_in_memory = connection.is_in_memory();
        let admit = self.0.call(async move |ledger| match ledger.admit(&target, &id).await? {
            ticklease::Admission::Admitted(pin) => {
                Ok(Admission::Admitted(Pin::new(pin, connection)))
            }
            ticklease::Admission::TargetDown => Ok(Admission::TargetDown),
            ticklease::Admission::Tombstoned => Ok(Admission::Tombstoned),
            other => Err(Error::internal(format!("unknown admission: {other:?}"))),
        });
        admit.inline_if(is_in_memory)
    }

    /// Marks the target down. A second call keeps the first time.
    #[doc(alias = "ticklease_ledger_mark_down")]
    pub fn mark_down(&self, target: String) -> Call<()> {
        self.0.call(async move |ledger| ledger.mark_down(&target).await)
    }

    /// Clears the target's mark, and starts a new epoch.
    #[doc(alias = "ticklease_ledger_resume")]
    pub fn resume(&self, target: String) -> Call<()> {
        self.0.call(async move |ledger| ledger.resume(&target).await)
    }

    /// Every target, each with `name`, `epoch` and `down_since`.
    #[doc(alias = "ticklease_ledger_targets")]
    pub fn targets(&self) -> Call<Json> {
        self.0.report(async |ledger| ledger.targets().await)
    }

    /// Starts a sweep. The task's work is probes, and it ends with a report for each target. Its
    /// writes depend on the lease `under`, unless that is 0. Options: concurrency, probe_timeout, budget.
    #[doc(alias = "ticklease_ledger_sweep")]
    pub fn sweep(&self, options: Options, under: Option<&Lease>) -> Result<Call<Sweep>> {
        let under = under.map(Lease::lease).transpose()?;
        let options = under.iter().fold(options.sweep()?, |options, lease| options.under(lease));
        let connection = self.0.connection.clone();
        Ok(self.0.call(async |ledger| {
            Ok(Task::spawn(connection, Kind::Loop, |outbox, stop| {
                let sweep = async move {
                    let reports =
                        ledger.sweep(&options, |target| outbox.offer_probe(target)).await?;
                    Ok(End::Done(Some(Json::of(&reports)?)))
                };
                run_once(sweep, stop, || false)
            }))
        }))
    }
}
