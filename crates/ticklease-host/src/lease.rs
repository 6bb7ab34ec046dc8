use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use ticklease::{Error, ErrorKind, Result, Tick, Timestamp};
use tokio::sync::oneshot;

use crate::{Call, lock, process::PerProcess};

/// A lease or a tick. In a forked child it is inert: not held, and never renewed or released.
///
/// Dropping the last clone releases it in the background. A garbage collector must call
/// [`collect`](Self::collect) first.
#[derive(Clone)]
pub struct Lease(Arc<Inner>);

struct Inner {
    id: String,
    fence: u64,
    keys: Vec<String>,
    tick: Option<(Timestamp, u32)>,
    held: PerProcess<Held>,
}

struct Held {
    lease: ticklease::Lease,
    tick: Option<Tick>,
    /// Set while the lease is a task's work. The handle in it keeps the task waiting.
    work: Mutex<Option<(Done, ticklease::Lease)>>,
}

pub(crate) type Done = oneshot::Sender<Result<(), String>>;

impl Lease {
    fn new(lease: &ticklease::Lease, tick: Option<&Tick>, done: Option<Done>) -> Self {
        let work = Mutex::new(done.map(|done| (done, lease.clone())));
        Self(Arc::new(Inner {
            id: lease.id().to_string(),
            fence: lease.fence().get(),
            keys: lease.keys().map(Into::into).collect(),
            tick: tick.map(|tick| (tick.at(), tick.attempt())),
            held: PerProcess::with(Held {
                lease: lease.observer(),
                tick: tick.map(Tick::observer),
                work,
            }),
        }))
    }

    pub(crate) fn plain(lease: ticklease::Lease) -> Self {
        Self::new(&lease, None, None)
    }

    pub(crate) fn of_tick(tick: &Tick, done: Option<Done>) -> Self {
        Self::new(tick, Some(tick), done)
    }

    pub(crate) fn of_leader(lease: &ticklease::Lease, done: Done) -> Self {
        Self::new(lease, None, Some(done))
    }

    pub(crate) fn lease(&self) -> Result<ticklease::Lease> {
        let inherited = || {
            Error::new(
                ErrorKind::LeaseLost,
                format!("the lease on {:?} belongs to the parent process", self.0.keys[0]),
            )
        };
        self.0.held.get().map(|held| held.lease.clone()).ok_or_else(inherited)
    }

    /// The id, in hex.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The fence.
    pub fn fence(&self) -> u64 {
        self.0.fence
    }

    /// The keys.
    pub fn keys(&self) -> &[String] {
        &self.0.keys
    }

    /// The tick's time and attempt, if this is a tick.
    pub fn tick(&self) -> Option<(Timestamp, u32)> {
        self.0.tick
    }

    /// Fails with `lease_lost`, naming the cause, if the lease is not held.
    pub fn ensure_held(&self) -> Result<()> {
        self.lease()?.ensure_held()
    }

    /// Whether work under it should wind up.
    pub fn is_stopping(&self) -> bool {
        self.lease().ok().is_none_or(|lease| lease.is_stopping())
    }

    /// Whether work under it must end now.
    pub fn is_cancelled(&self) -> bool {
        self.lease().ok().is_none_or(|lease| lease.is_cancelled())
    }

    /// The time until its deadline.
    pub fn remaining(&self) -> Duration {
        self.lease().map_or(Duration::ZERO, |lease| lease.remaining())
    }

    /// The checkpoint.
    pub fn checkpoint(&self) -> Option<Vec<u8>> {
        self.lease().ok()?.checkpoint()
    }

    /// Turns it into a token.
    pub fn detach(&self) -> Result<String> {
        self.lease()?.detach()
    }

    /// Stops renewing without releasing, and returns whether it was still held.
    pub fn collect(&self) -> bool {
        self.lease().is_ok_and(|lease| (lease.is_held(), lease.let_expire()).0)
    }

    fn wait<F: Future + Send + 'static>(
        &self,
        wait: Option<Duration>,
        event: fn(ticklease::Lease) -> F,
    ) -> Call {
        let event = self.lease().map(event);
        Call::flag(async move {
            let Ok(event) = event else { return Ok(true) };
            Ok(tokio::time::timeout(wait.unwrap_or(Duration::MAX), event).await.is_ok())
        })
    }

    /// Gives true once the lease is not held, or false after `wait`.
    pub fn wait_lost(&self, wait: Option<Duration>) -> Call {
        self.wait(wait, |lease| async move { lease.wait_lost().await })
    }

    /// Gives true once it [is stopping](Self::is_stopping), or false after `wait`.
    pub fn wait_stopping(&self, wait: Option<Duration>) -> Call {
        self.wait(wait, |lease| async move { lease.wait_stopping().await })
    }

    /// Gives true once it [is cancelled](Self::is_cancelled), or false after `wait`.
    pub fn wait_cancelled(&self, wait: Option<Duration>) -> Call {
        self.wait(wait, |lease| async move { lease.wait_cancelled().await })
    }

    /// Renews it, with a new TTL if one is given.
    pub fn renew(&self, ttl: Option<Duration>) -> Call {
        let lease = self.lease();
        Call::unit(async move {
            if let Some(ttl) = ttl { lease?.renew_for(ttl).await } else { lease?.renew().await }
        })
    }

    /// Saves a checkpoint, or clears it.
    pub fn save_checkpoint(&self, checkpoint: Option<Vec<u8>>) -> Call {
        let lease = self.lease();
        Call::unit(async move {
            if let Some(bytes) = checkpoint {
                lease?.save_checkpoint(&bytes).await
            } else {
                lease?.clear_checkpoint().await
            }
        })
    }

    /// Releases it, which for a tick is a success, and gives whether it was held.
    pub fn release(&self) -> Call {
        let lease = self.lease();
        Call::flag(
            async move { if let Ok(lease) = lease { lease.release().await } else { Ok(false) } },
        )
    }

    /// Says how the work ended, and gives whether the lease was held. A task's work goes back to
    /// its task, which does the rest. Any other lease is released, and a tick records the result.
    pub fn finish(&self, error: Option<String>) -> Call {
        let (result, is_held) = (error.map_or(Ok(()), Err), self.ensure_held().is_ok());
        let Some(held) = self.0.held.get() else { return self.release() };
        match (lock(&held.work).take(), held.tick.clone()) {
            (Some((done, _lent)), _) => {
                let _ = done.send(result);
                Call::flag(async move { Ok(is_held) })
            }
            (None, Some(tick)) => Call::flag(async move { tick.finish(&result).await }),
            (None, None) => self.release(),
        }
    }
}
