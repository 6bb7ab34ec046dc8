//! A semaphore's operations.

use std::sync::Arc;

use ticklease::{Attempt, Result};

use crate::{
    call::{Call, Json},
    connection::{Derived, Source},
    lease::Lease,
    options::Options,
};

/// A semaphore.
#[derive(Clone)]
pub struct Semaphore(pub(crate) Arc<Derived<ticklease::Semaphore>>);

impl Semaphore {
    /// Takes permits if they are free and nobody waits, or gives TICKLEASE_SKIP_BUSY.
    /// Options: take, which is 1 by default, and those of ticklease_try_acquire.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_semaphore_try_acquire")]
    pub fn try_acquire(&self, options: Options) -> Result<Call<Attempt<Lease>>> {
        let (connection, (take, options)) = (self.0.connection.clone(), options.permit()?);
        Ok(self.0.call(async move |semaphore| {
            Ok(match semaphore.try_acquire(take, &options).await? {
                Attempt::Granted(lease) => Attempt::Granted(Lease::plain(lease, connection)),
                Attempt::Skipped(skip) => Attempt::Skipped(skip),
            })
        }))
    }

    /// Waits for permits, in order of arrival. Options: those of ticklease_semaphore_try_acquire, and
    /// wait, after which it gives TICKLEASE_BUSY. Without that it waits for ever.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_semaphore_acquire")]
    pub fn acquire(&self, mut options: Options) -> Result<Call<Lease>> {
        let (connection, wait) = (self.0.connection.clone(), options.take_duration("wait")?);
        let (take, options) = options.permit()?;
        Ok(self.0.call(async move |semaphore| {
            Ok(Lease::plain(semaphore.acquire(take, wait, &options).await?, connection))
        }))
    }

    /// JSON with the semaphore's `name`, `permits`, `taken`, `holders` and `waiters`.
    #[doc(alias = "ticklease_semaphore_status")]
    pub fn status(&self) -> Call<Json> {
        self.0.report(async |semaphore| semaphore.status().await)
    }
}
