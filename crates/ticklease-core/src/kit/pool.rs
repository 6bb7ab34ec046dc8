use std::time::Duration;

use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::Instant,
};

use super::{Dialer, Silence};
use crate::{Error, Result};

/// Firewalls forget idle connections without telling either end, some after four minutes.
pub(super) const LONGEST_IDLE: Duration = Duration::from_secs(120);

/// Which of a [`Pool`]'s places a call waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// Renewals, which never wait for other calls. A socket is served by the runtime that
    /// opened it, and renewals have their own, so they keep their own connections too.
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
    /// The longest unused first.
    idle: Mutex<Vec<Idle<C>>>,
    calls: Semaphore,
    renewals: Semaphore,
    dialer: Dialer,
}

#[derive(Debug)]
struct Idle<C> {
    connection: C,
    silence: Silence,
    lane: Lane,
    used: Instant,
}

impl<C> Pool<C> {
    /// The client has up to three renewal batches in flight, to get past a stalled one.
    const RENEWALS: usize = 3;

    /// A pool in which up to `calls` calls run at once, beside the renewals. `first` is a
    /// connection that is already open.
    pub fn new(calls: usize, first: Option<C>) -> Self {
        let idle = |connection| Idle {
            connection,
            silence: Silence::broken(),
            lane: Lane::Calls,
            used: Instant::now(),
        };
        Self {
            idle: Mutex::new(first.into_iter().map(idle).collect()),
            calls: Semaphore::new(calls),
            renewals: Semaphore::new(Self::RENEWALS),
            dialer: Dialer::default(),
        }
    }

    /// Waits for a place in `lane`, then takes an idle connection or opens one with `connect`.
    /// If the server lets no more in, a renewal borrows one of the calls'.
    pub async fn get<F>(&self, lane: Lane, connect: impl FnOnce() -> F) -> Result<Pooled<'_, C>>
    where
        F: Future<Output = Result<C>>,
    {
        let places = if lane == Lane::Renewals { &self.renewals } else { &self.calls };
        let asked = Instant::now();
        let permit = places.acquire().await.map_err(|_| Error::closed())?;
        let connect = || async move {
            match lane {
                // They are few, and the client paces them.
                Lane::Renewals => connect().await,
                Lane::Calls => self.dialer.dial(asked, connect).await,
            }
        };
        let Idle { connection, silence, lane, .. } = match self.take_idle(lane) {
            Some(idle) => idle,
            // Boxed, so that the rare path does not make every call's future large.
            None => match Box::pin(connect()).await {
                Ok(connection) => {
                    Idle { connection, silence: Silence::default(), lane, used: Instant::now() }
                }
                Err(error) => self.take_idle(Lane::Calls).ok_or(error)?,
            },
        };
        let place = Place { pool: self, lane, suspect: true, _permit: permit };
        Ok(Pooled { connection, silence, place })
    }

    fn take_idle(&self, lane: Lane) -> Option<Idle<C>> {
        let mut idle = self.idle.lock();
        idle.retain(|idle| idle.used.elapsed() < LONGEST_IDLE);
        let last = idle.iter().rposition(|idle| idle.lane == lane)?;
        Some(idle.remove(last))
    }

    /// Takes the idle connections out of the pool.
    pub fn drain(&self) -> Vec<C> {
        self.idle.lock().drain(..).map(|idle| idle.connection).collect()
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
    silence: Silence,
    place: Place<'a, C>,
}

impl<C> Pooled<'_, C> {
    /// What to [watch](Silence::watch) the call with.
    pub fn silence(&self) -> Silence {
        self.silence.clone()
    }

    /// Gives the connection back, after a call that left it fit for the next.
    pub fn keep(self) {
        let Self { connection, silence, mut place } = self;
        place.suspect = false;
        if !place.pool.calls.is_closed() {
            let idle = Idle { connection, silence, lane: place.lane, used: Instant::now() };
            place.pool.idle.lock().push(idle);
        }
    }
}

#[derive(Debug)]
struct Place<'a, C> {
    pool: &'a Pool<C>,
    /// The lane that opened the connection.
    lane: Lane,
    suspect: bool,
    _permit: SemaphorePermit<'a>,
}

impl<C> Drop for Place<'_, C> {
    fn drop(&mut self) {
        if self.suspect {
            drop(self.pool.drain());
        }
    }
}
