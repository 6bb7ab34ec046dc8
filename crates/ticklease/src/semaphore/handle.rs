//! Taking a semaphore's permits.

use std::{fmt, sync::Arc, time::Duration};

use ticklease_core::{Error, ErrorKind, Key, Result, format_duration};

use super::{
    join::{Ask, Joined},
    local::Local,
    status::{SemaphoreStatus, holder_of},
    ticket::Load,
    wait::{Progress, until_admitted},
};
use crate::{Attempt, Client, Holder, Lease, LeaseOptions, Skip, SkipReason, space::semaphore_key};

const MOST_PERMITS: u32 = 10_000;

/// A number of permits that all replicas share, granted in order of arrival.
///
/// With one permit it is a fair lock. It is a read-write lock if each reader takes one permit and
/// a writer takes all. Making one touches no store; clones share it.
///
/// A grant is a [`Lease`], whose fence is above that of every grant that kept it waiting. It has no
/// checkpoint. A semaphore has nothing to do with a job or a plain lease of the same name.
#[derive(Clone)]
pub struct Semaphore {
    local: Arc<Local>,
    permits: u32,
}

/// The key of a semaphore, if its name and its count are valid.
pub(crate) fn checked_key(name: &str, permits: u32) -> Result<Key> {
    if !(1..=MOST_PERMITS).contains(&permits) {
        return Err(Error::invalid(format!(
            "permits is {permits}; a semaphore has from 1 to {MOST_PERMITS}"
        )));
    }
    semaphore_key(name)
}

impl Client {
    /// The semaphore called `name`, with 1 to 10,000 permits. Every client should give the same
    /// count. While another with a lower one holds a permit, that one applies.
    pub fn semaphore(&self, name: &str, permits: u32) -> Result<Semaphore> {
        Ok(Semaphore { local: Local::of(&self.0, &checked_key(name, permits)?), permits })
    }
}

impl Semaphore {
    /// The semaphore's name.
    pub fn name(&self) -> &str {
        self.local.name()
    }

    /// The count that it was made with.
    pub fn permits(&self) -> u32 {
        self.permits
    }

    /// Takes `take` permits if they are free and nobody waits, and otherwise skips as `busy`.
    ///
    /// If the call is cancelled or fails, whatever the store granted is released in the background.
    pub async fn try_acquire(&self, take: u32, options: &LeaseOptions) -> Result<Attempt<Lease>> {
        let store = &self.local.shared.store;
        Ok(match self.try_ticket(take, options).await? {
            Ok(lease) => Attempt::Granted(self.hand_over(lease, options)),
            Err(holder) => {
                store.meter.skipped(SkipReason::Busy);
                Attempt::Skipped(Skip {
                    reason: SkipReason::Busy,
                    holder,
                    next_at: None,
                    store_time: store.time(),
                    retry_at: None,
                    hint: None,
                })
            }
        })
    }

    /// Takes `take` permits, waiting up to `wait` for them, or for ever with `None`.
    ///
    /// No later caller goes first, even one that takes fewer. Store errors are retried while the
    /// wait lasts. Dropping the future leaves the queue. `max_hold` counts from the grant.
    ///
    /// # Errors
    ///
    /// `busy` if the wait ran out.
    pub async fn acquire(
        &self,
        take: u32,
        wait: Option<Duration>,
        options: &LeaseOptions,
    ) -> Result<Lease> {
        if wait == Some(Duration::ZERO) {
            let attempt = self.try_acquire(take, options).await?;
            return attempt.granted().ok_or_else(|| self.gave_up(take, Duration::ZERO));
        }
        let lease = self.wait_for_ticket(take, wait, options).await?;
        if !options.auto_renew {
            // Its holder counts on a whole TTL. If this fails, `remaining` says what is left.
            let _ = lease.renew().await;
        }
        Ok(self.hand_over(lease, options))
    }

    /// Who holds the permits, and who waits.
    pub async fn status(&self) -> Result<SemaphoreStatus> {
        let status = SemaphoreStatus::read(&self.local.shared.store, &self.local.key).await?;
        Ok(status.unwrap_or_else(|| SemaphoreStatus::idle(self.name(), self.permits)))
    }

    pub(crate) fn key(&self) -> &Key {
        &self.local.key
    }

    /// A grant that is renewed without end, or else the first holder in the way.
    pub(crate) async fn try_ticket(
        &self,
        take: u32,
        options: &LeaseOptions,
    ) -> Result<Result<Lease, Option<Box<Holder>>>> {
        Ok(match self.local.join(&self.ask(take, options, false)?).await? {
            Joined::Admitted(lease) => Ok(lease),
            Joined::Waiting(..) => Err(None),
            Joined::Full(first) => {
                Err(first.map(|(ticket, holder)| holder_of(self.key(), ticket, holder).into()))
            }
        })
    }

    /// Like [`acquire`](Self::acquire), for a grant that is renewed without end.
    pub(crate) async fn wait_for_ticket(
        &self,
        take: u32,
        wait: Option<Duration>,
        options: &LeaseOptions,
    ) -> Result<Lease> {
        let (local, shared, store) = (&self.local, &self.local.shared, &self.local.shared.store);
        let (ask, env) = (self.ask(take, options, true)?, store.env.moving());
        let end = wait.map_or(Duration::MAX, |wait| env.after(wait));
        let mut progress = Progress::default();
        let waiting = store.env.track(async {
            // However short the wait, permits that are free are granted.
            let first = env.before(end.max(env.after(store.timeout)), local.join(&ask)).await;
            let first = first.unwrap_or_else(|| Err(Error::silent(store.timeout)));
            env.before(end, until_admitted(local, &ask, first, &mut progress)).await
        });
        // Boxed, so that the future of each job's loop does not grow by all this.
        let result = shared.while_open(Box::pin(waiting)).await?;
        result.unwrap_or_else(|| {
            Err(progress.error.unwrap_or_else(|| {
                store.meter.skipped(SkipReason::Busy);
                self.gave_up(take, wait.unwrap_or_default())
            }))
        })
    }

    fn ask(&self, take: u32, options: &LeaseOptions, may_wait: bool) -> Result<Ask> {
        options.check()?;
        if !(1..=self.permits).contains(&take) {
            return Err(Error::invalid(format!(
                "take is {take}; it must be from 1 to the {} that the semaphore {:?} has",
                self.permits,
                self.name()
            )));
        }
        let options = LeaseOptions::new().ttl(options.first_ttl()).label(&options.label);
        Ok(Ask { load: Load { take, permits: self.permits }, options, may_wait })
    }

    fn hand_over(&self, lease: Lease, options: &LeaseOptions) -> Lease {
        lease.hold().begin_hold(options);
        self.local.shared.store.meter.lease_granted();
        tracing::debug!(key = self.name(), fence = lease.fence().get(), "permit granted");
        lease
    }

    fn gave_up(&self, take: u32, waited: Duration) -> Error {
        let (name, permits, waited) = (self.name(), self.permits, format_duration(waited));
        let message = format!(
            "the semaphore {name:?} did not have {take} of its {permits} permits free; gave up after {waited}"
        );
        Error::new(ErrorKind::Busy, message)
    }
}

/// Wakes the waiters that can go, after a ticket was released by another than its own `Lease`.
pub(crate) async fn pass_on(client: &Client, semaphore: &Key) {
    Local::of(&client.0, semaphore).pass_on(MOST_PERMITS).await;
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore")
            .field("name", &self.name())
            .field("permits", &self.permits)
            .finish()
    }
}
