use std::{
    collections::BTreeMap,
    fmt,
    pin::pin,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore, SemaphorePermit},
    time::Instant,
};

use super::{Lane, Silence};
use crate::{Error, LeaseId, Result, SqlConnection, SqlError, SqlPool, format_duration};

/// Takes connections from the service's own pool, each for one call.
///
/// While a lease is [held](Self::hold) one of them is not given back, so that the lease is renewed
/// and released even if the service has emptied its pool. Renewals get that one before other calls.
pub struct Borrower {
    pool: Arc<dyn SqlPool>,
    timeout: Duration,
    calls: Semaphore,
    renewals: Semaphore,
    state: Arc<Mutex<State>>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    kept: Option<(Box<dyn SqlConnection>, Silence)>,
    /// When each lease ends, unless it is renewed.
    leases: BTreeMap<LeaseId, Instant>,
    waiting_renewals: usize,
    /// Whether a task is looking for leases that have ended.
    is_watched: bool,
}

impl Borrower {
    const CALLS: usize = 2;
    /// The client has up to three renewal batches in flight, to get past a stalled one.
    const RENEWALS: usize = 3;
    /// The most connections that it has at once.
    pub const MOST: usize = Self::CALLS + Self::RENEWALS;

    /// One that has borrowed nothing yet. `timeout` is the client's.
    pub fn new(pool: Arc<dyn SqlPool>, timeout: Duration) -> Self {
        let (calls, renewals) = (Semaphore::new(Self::CALLS), Semaphore::new(Self::RENEWALS));
        Self { pool, timeout, calls, renewals, state: Arc::default(), changed: Notify::new() }
    }

    /// Waits for a place in `lane`, and then for the kept connection or one of the pool's.
    pub async fn get(&self, lane: Lane) -> Result<Borrowed<'_>> {
        // It ends just before the client's timeout, so that the error names the cause.
        let limit = self.timeout - self.timeout / 16;
        tokio::time::timeout(limit, self.wait(lane)).await.unwrap_or_else(|_| {
            Err(Error::unavailable(format!(
                "no connection was free within {}; the pool is exhausted, or cannot reach its server",
                format_duration(self.timeout)
            )))
        })
    }

    async fn wait(&self, lane: Lane) -> Result<Borrowed<'_>> {
        let places = if lane == Lane::Renewals { &self.renewals } else { &self.calls };
        let place = places.acquire().await.map_err(|_| Error::closed())?;
        let _ahead = (lane == Lane::Renewals).then(|| WaitingRenewal::new(self));
        let mut borrow = self.pool.borrow();
        let (connection, silence) = loop {
            let changed = pin!(self.changed.notified());
            if let Some(kept) = self.take_kept(lane) {
                break kept;
            }
            tokio::select! {
                biased;
                borrowed = &mut borrow => break (borrowed.map_err(SqlError::into_error)?, Silence::default()),
                () = changed => {}
            }
        };
        let connection = DiscardOnDrop(Some(connection));
        Ok(Borrowed { connection, silence, borrower: self, _place: place })
    }

    fn take_kept(&self, lane: Lane) -> Option<(Box<dyn SqlConnection>, Silence)> {
        let mut state = self.state.lock();
        let is_turn = lane == Lane::Renewals || state.waiting_renewals == 0;
        state.kept.take_if(|_| is_turn)
    }

    /// Keeps a connection for `ttl`, or until the lease is [let go](Self::let_go). Call it before
    /// sending an acquire or a renewal, whose connection is then the one that is kept.
    pub fn hold(&self, lease: LeaseId, ttl: Duration) {
        let mut state = self.state.lock();
        state.leases.extend(Instant::now().checked_add(ttl).map(|end| (lease, end)));
        if !std::mem::replace(&mut state.is_watched, true) {
            tokio::spawn(watch_leases(Arc::downgrade(&self.state)));
        }
    }

    /// For a lease that was refused, lost or released.
    pub fn let_go(&self, lease: LeaseId) {
        let mut state = self.state.lock();
        state.leases.remove(&lease);
        state.give_back_if_idle();
    }

    /// Gives the kept connection back, and refuses further calls.
    pub fn close(&self) {
        self.calls.close();
        self.renewals.close();
        let mut state = self.state.lock();
        state.leases.clear();
        state.give_back_if_idle();
    }
}

impl State {
    fn give_back_if_idle(&mut self) {
        if self.leases.is_empty() {
            self.kept = None;
        }
    }
}

/// Forgets the leases that ended with no release.
async fn watch_leases(state: Weak<Mutex<State>>) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let Some(state) = state.upgrade() else { return };
        let (mut state, now) = (state.lock(), Instant::now());
        state.leases.retain(|_, end| *end > now);
        state.give_back_if_idle();
        if state.leases.is_empty() {
            state.is_watched = false;
            return;
        }
    }
}

struct WaitingRenewal<'a>(&'a Borrower);

impl<'a> WaitingRenewal<'a> {
    fn new(borrower: &'a Borrower) -> Self {
        borrower.state.lock().waiting_renewals += 1;
        Self(borrower)
    }
}

impl Drop for WaitingRenewal<'_> {
    fn drop(&mut self) {
        self.0.state.lock().waiting_renewals -= 1;
        self.0.changed.notify_waiters();
    }
}

/// A connection taken from a [`Borrower`]. It is closed unless its call [keeps](Self::keep) it.
pub struct Borrowed<'a> {
    connection: DiscardOnDrop,
    silence: Silence,
    borrower: &'a Borrower,
    _place: SemaphorePermit<'a>,
}

impl Borrowed<'_> {
    /// The connection.
    pub fn connection(&mut self) -> Result<&mut (dyn SqlConnection + 'static)> {
        self.connection.0.as_deref_mut().ok_or_else(Error::closed)
    }

    /// What to [watch](Silence::watch) the call with.
    pub fn silence(&self) -> Silence {
        self.silence.clone()
    }

    /// Gives the connection back, after a call that left it fit for the next.
    pub fn keep(mut self) {
        let (connection, mut state) = (self.connection.0.take(), self.borrower.state.lock());
        if state.kept.is_none() && !state.leases.is_empty() && !self.borrower.calls.is_closed() {
            state.kept = connection.map(|connection| (connection, self.silence.clone()));
            self.borrower.changed.notify_waiters();
        }
    }
}

struct DiscardOnDrop(Option<Box<dyn SqlConnection>>);

impl Drop for DiscardOnDrop {
    fn drop(&mut self) {
        if let Some(connection) = &mut self.0 {
            connection.discard();
        }
    }
}

impl fmt::Debug for Borrower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Borrower").finish_non_exhaustive()
    }
}

impl fmt::Debug for Borrowed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Borrowed").finish_non_exhaustive()
    }
}
