use std::time::Duration;

use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::Instant,
};

use crate::{Error, Result};

/// Firewalls forget idle connections without telling either end, some after four minutes.
pub(super) const LONGEST_IDLE: Duration = Duration::from_secs(120);

/// Which of a [`Pool`]'s places a call waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// Renewals, which never wait for other calls.
    Renewals,
    /// Everything else.
    Calls,
}

/// A few connections, each used by one call at a time.
///
/// A connection comes back only when its call [keeps](Pooled::keep) it. After an error or a
/// dropped future it is closed, with the idle ones, which have likely met the same fate. There
/// are no pings, so a call is one round trip.
#[derive(Debug)]
pub struct Pool<C> {
    /// With the time of their last use, oldest first.
    idle: Mutex<Vec<(C, Instant)>>,
    calls: Semaphore,
    renewals: Semaphore,
}

impl<C> Pool<C> {
    /// The client has up to three renewal batches in flight, to get past a stalled one.
    const RENEWALS: usize = 3;

    /// A pool in which up to `calls` calls run at once, beside the renewals. `first` is a
    /// connection that is already open.
    pub fn new(calls: usize, first: Option<C>) -> Self {
        Self {
            idle: Mutex::new(first.into_iter().map(|first| (first, Instant::now())).collect()),
            calls: Semaphore::new(calls),
            renewals: Semaphore::new(Self::RENEWALS),
        }
    }

    /// Waits for a place in `lane`, then takes an idle connection or opens one with `connect`.
    pub async fn get<F>(&self, lane: Lane, connect: impl FnOnce() -> F) -> Result<Pooled<'_, C>>
    where
        F: Future<Output = Result<C>>,
    {
        let places = if lane == Lane::Renewals { &self.renewals } else { &self.calls };
        let permit = places.acquire().await.map_err(|_| Error::closed())?;
        let connection = match self.take_idle() {
            Some(connection) => connection,
            // Boxed, so that the rare path does not make every call's future large.
            None => Box::pin(connect()).await?,
        };
        Ok(Pooled { connection, place: Place { pool: self, suspect: true, _permit: permit } })
    }

    fn take_idle(&self) -> Option<C> {
        let mut idle = self.idle.lock();
        idle.retain(|(_, used)| used.elapsed() < LONGEST_IDLE);
        idle.pop().map(|(connection, _)| connection)
    }

    /// Takes the idle connections out of the pool.
    pub fn drain(&self) -> Vec<C> {
        self.idle.lock().drain(..).map(|(connection, _)| connection).collect()
    }

    /// Refuses further calls, and returns the idle connections for a polite goodbye.
    pub fn close(&self) -> Vec<C> {
        self.calls.close();
        self.renewals.close();
        self.drain()
    }
}

/// A connection taken from a [`Pool`].
#[derive(Debug)]
pub struct Pooled<'a, C> {
    /// The connection.
    pub connection: C,
    place: Place<'a, C>,
}

impl<C> Pooled<'_, C> {
    /// Gives the connection back, after a call that left it fit for the next.
    pub fn keep(self) {
        let Self { connection, mut place } = self;
        place.suspect = false;
        if !place.pool.calls.is_closed() {
            place.pool.idle.lock().push((connection, Instant::now()));
        }
    }
}

#[derive(Debug)]
struct Place<'a, C> {
    pool: &'a Pool<C>,
    suspect: bool,
    _permit: SemaphorePermit<'a>,
}

impl<C> Drop for Place<'_, C> {
    fn drop(&mut self) {
        if self.suspect {
            let idle = std::mem::take(&mut *self.pool.idle.lock());
            drop(idle);
        }
    }
}
