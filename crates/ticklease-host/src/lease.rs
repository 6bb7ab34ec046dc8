use std::{
    mem::ManuallyDrop,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use ticklease::{Error, ErrorKind, Result, Tick, Timestamp};
use tokio::sync::oneshot;

use crate::{Call, Client, engine::engine, fork, lock, process::PerProcess};

/// A lease or a tick. In a forked child it is inert: not held, and never renewed or released.
///
/// Dropping the last clone releases it in the background. A garbage collector must call
/// [`collect`](Self::collect) first.
#[derive(Clone)]
pub struct Lease(Arc<Inner>);

struct Inner {
    /// For what never changes. A forked child may read that, and must do nothing else.
    facts: ManuallyDrop<(ticklease::Lease, Option<Tick>)>,
    born: u64,
    role: Role,
    is_received: AtomicBool,
}

enum Role {
    /// The host ends it. The client is kept, so that a fork and the exit still find it.
    Owned(Client),
    /// A task's work. Until that is finished, the handle in it keeps the task waiting.
    Work(PerProcess<Mutex<Option<(Done, ticklease::Lease)>>>),
}

pub(crate) type Done = oneshot::Sender<Result<(), String>>;

impl Drop for Inner {
    #[expect(unsafe_code)]
    fn drop(&mut self) {
        if self.born != fork::generation() {
            return;
        }
        // SAFETY: the field is not used again.
        let (lease, tick) = unsafe { ManuallyDrop::take(&mut self.facts) };
        tick.iter().filter(|_| !*self.is_received.get_mut()).for_each(Tick::refund);
        // A wait on another thread has a handle too, and would keep the lease renewed for good.
        if let (Role::Owned(_), true, Ok(engine)) = (&self.role, lease.is_held(), engine()) {
            let end = async move {
                if let Some(tick) = tick { tick.abandon().await } else { lease.release().await }
            };
            engine.spawn(false, end, drop);
        }
    }
}

impl Lease {
    fn new(lease: ticklease::Lease, tick: Option<Tick>, role: Role) -> Self {
        Self(Arc::new(Inner {
            facts: ManuallyDrop::new((lease, tick)),
            born: fork::generation(),
            role,
            is_received: AtomicBool::new(false),
        }))
    }

    pub(crate) fn plain(lease: ticklease::Lease, client: Client) -> Self {
        Self::new(lease, None, Role::Owned(client))
    }

    pub(crate) fn of_tick(tick: Tick, client: Client) -> Self {
        Self::new((*tick).clone(), Some(tick), Role::Owned(client))
    }

    pub(crate) fn as_work(lease: &ticklease::Lease, tick: Option<&Tick>, done: Done) -> Self {
        let work = PerProcess::with(Mutex::new(Some((done, lease.clone()))));
        Self::new(lease.observer(), tick.map(Tick::observer), Role::Work(work))
    }

    pub(crate) fn lease(&self) -> Result<ticklease::Lease> {
        let lease = &self.0.facts.0;
        if self.0.born == fork::generation() {
            return Ok(lease.clone());
        }
        let message = format!("the lease on {:?} belongs to the parent process", lease.key());
        Err(Error::new(ErrorKind::LeaseLost, message))
    }

    /// Says that the lease has reached the host's code. A tick that is dropped before that was
    /// won for a caller who has gone, and is given back.
    pub fn receive(&self) {
        self.0.is_received.store(true, Ordering::Release);
    }

    fn is_local(&self) -> bool {
        matches!(&self.0.role, Role::Owned(client) if client.is_local())
    }

    /// The id, in hex.
    pub fn id(&self) -> String {
        self.0.facts.0.id().to_string()
    }

    /// The fence.
    pub fn fence(&self) -> u64 {
        self.0.facts.0.fence().get()
    }

    /// The keys.
    pub fn keys(&self) -> Vec<&str> {
        self.0.facts.0.keys().collect()
    }

    /// The tick's time and attempt, if this is a tick.
    pub fn tick(&self) -> Option<(Timestamp, u32)> {
        self.0.facts.1.as_ref().map(|tick| (tick.at(), tick.attempt()))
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
    pub fn let_expire(&self) -> bool {
        self.lease().is_ok_and(|lease| lease.let_expire())
    }

    /// For a garbage collector: [`let_expire`](Self::let_expire), with a warning if it was held.
    pub fn collect(&self) -> bool {
        let was_held = self.let_expire();
        if was_held {
            tracing::warn!(
                key = self.0.facts.0.key(),
                "a lease was collected but never released, and is left to expire"
            );
        }
        was_held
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
        .standing()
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
        .insistent()
        .local(self.is_local())
    }

    /// Like [`release`](Self::release), but a tick is recorded as abandoned.
    pub fn abandon(&self) -> Call {
        match self.0.facts.1.as_ref().filter(|_| self.lease().is_ok()).cloned() {
            Some(tick) => Call::flag(async move { tick.abandon().await }).insistent(),
            None => self.release(),
        }
    }

    /// Says how the work ended, and gives whether the lease was held. A task's work goes back to
    /// its task, which does the rest. Any other lease is released, and a tick records the result.
    pub fn finish(&self, error: Option<String>) -> Call {
        let (result, lease) = (error.map_or(Ok(()), Err), self.lease());
        match (&self.0.role, &self.0.facts.1) {
            (Role::Work(work), _) => {
                let is_held = lease.is_ok_and(|lease| lease.is_held());
                let work = work.get().and_then(|work| lock(work).take());
                let is_first = work.map(|(done, _lent)| done.send(result)).is_some();
                Call::flag(async move { Ok(is_held && is_first) }).insistent().local(true)
            }
            (_, Some(tick)) if lease.is_ok() => {
                let tick = tick.clone();
                Call::flag(async move { tick.finish(&result).await })
                    .insistent()
                    .local(self.is_local())
            }
            _ => self.release(),
        }
    }
}
