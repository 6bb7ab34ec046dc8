//! The operations of a lease or a tick.

use std::{
    mem::ManuallyDrop,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use ticklease::{Error, ErrorKind, Result, Tick};
use tokio::sync::oneshot;

use crate::{
    call::Call,
    connection::Connection,
    fork::{self, PerProcess},
    mutex::lock,
    options::{Ttl, Wait},
    runtime::{InRuntime, runtime},
};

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
    /// The host ends it. The connection is kept, so that a fork and the exit still find it.
    Owned(Arc<Connection>),
    /// A task's work. Until that is finished, the handle in it keeps the task waiting.
    Work { lent: PerProcess<InRuntime<Lent>>, tag: u64 },
}

type Done = oneshot::Sender<Result<(), String>>;
type Lent = Mutex<Option<(Done, ticklease::Lease)>>;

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
        if let (Role::Owned(_), true, Ok(runtime)) = (&self.role, lease.is_held(), runtime()) {
            runtime.spawn(async move {
                if let Some(tick) = tick { tick.abandon().await } else { lease.release().await }
            });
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

    pub(crate) fn plain(lease: ticklease::Lease, connection: Arc<Connection>) -> Self {
        Self::new(lease, None, Role::Owned(connection))
    }

    pub(crate) fn of_tick(tick: Tick, connection: Arc<Connection>) -> Self {
        Self::new((*tick).clone(), Some(tick), Role::Owned(connection))
    }

    pub(crate) fn as_work(
        lease: &ticklease::Lease,
        tick: Option<&Tick>,
        tag: u64,
        done: Done,
    ) -> Self {
        let lent = PerProcess::with(InRuntime::new(Mutex::new(Some((done, lease.clone())))));
        Self::new(lease.observer(), tick.map(Tick::observer), Role::Work { lent, tag })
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

    /// The lease's id, in hex.
    #[doc(alias = "ticklease_lease_id -> id")]
    pub fn id(&self) -> String {
        self.0.facts.0.id().to_string()
    }

    /// A number greater than every earlier fence of each of the lease's keys.
    #[doc(alias = "ticklease_lease_fence -> fence")]
    pub fn fence(&self) -> u64 {
        self.0.facts.0.fence().get()
    }

    /// The first key. For a tick, that is its job's name.
    #[doc(alias = "ticklease_lease_key -> key")]
    pub fn key(&self) -> String {
        self.0.facts.0.key().into()
    }

    /// The tag that the tick's job has in its scheduler, or 0.
    #[doc(alias = "ticklease_lease_tag -> tag")]
    pub fn tag(&self) -> u64 {
        if let Role::Work { tag, .. } = self.0.role { tag } else { 0 }
    }

    /// All the keys.
    pub fn keys(&self) -> Vec<&str> {
        self.0.facts.0.keys().collect()
    }

    /// The tick's time, in microseconds since the epoch, and its attempt, if this is a tick.
    pub fn tick(&self) -> Option<(i64, u32)> {
        self.0.facts.1.as_ref().map(|tick| (tick.at().as_microsecond(), tick.attempt()))
    }

    fn own_tick(&self) -> Result<&Tick> {
        self.0.facts.1.as_ref().ok_or_else(|| Error::invalid("this lease is not a tick"))
    }

    /// Why a tick runs: `schedule`, `catch_up`, `trigger` or `force`. An error for a plain lease.
    #[doc(alias = "ticklease_lease_cause -> cause")]
    pub fn cause(&self) -> Result<String> {
        Ok(self.own_tick()?.cause().as_str().into())
    }

    /// Makes a tick's run end as `handed_over` when it is finished. That is no success and uses no
    /// attempt: the next replica takes the tick at once. An error for a plain lease.
    #[doc(alias = "ticklease_lease_hand_over")]
    pub fn hand_over(&self) -> Result<()> {
        self.own_tick().map(Tick::hand_over)
    }

    /// Whether it is a tick that was told to hand over.
    pub fn is_handing_over(&self) -> bool {
        self.own_tick().is_ok_and(Tick::is_handing_over)
    }

    /// Whether it is held, by this host's clock.
    pub fn is_held(&self) -> bool {
        self.ensure_held().is_ok()
    }

    /// TICKLEASE_LEASE_LOST, with the cause, if the lease is not held.
    #[doc(alias = "ticklease_lease_ensure_held")]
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

    /// The seconds until the deadline, by which work must have stopped unless a renewal moves it.
    #[doc(alias = "ticklease_lease_remaining -> remaining")]
    pub fn remaining(&self) -> f64 {
        self.lease().map_or(0.0, |lease| lease.remaining().as_secs_f64())
    }

    /// The checkpoint.
    pub fn checkpoint(&self) -> Option<Vec<u8>> {
        self.lease().ok()?.checkpoint()
    }

    /// Turns the lease into a token for ticklease_renew and ticklease_release, in any process. This
    /// one stops renewing it.
    #[doc(alias = "ticklease_lease_detach -> token")]
    pub fn detach(&self) -> Result<String> {
        self.lease()?.detach()
    }

    /// Stops renewing, and does not release: for when the work may still be running, as it may when
    /// a garbage collector frees the handle.
    #[doc(alias = "ticklease_lease_let_expire -> was_held")]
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

    /// The wait does not keep this handle, so that freeing it ends the lease and the wait.
    fn wait<F: Future + Send + 'static>(
        &self,
        wait: Wait,
        event: fn(ticklease::Lease) -> F,
    ) -> Call<bool> {
        let event = self.lease().map(event);
        Call::new(async move {
            let Ok(event) = event else { return Ok(true) };
            Ok(tokio::time::timeout(wait.unwrap_or(Duration::MAX), event).await.is_ok())
        })
        .begun_even_if_cancelled()
    }

    /// Waits up to `wait` seconds, or for ever if that is negative, until the lease is not held.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_lease_wait_lost -> is_lost")]
    #[doc(alias = "ticklease_lease_wait_lost_async")]
    pub fn wait_lost(&self, wait: Wait) -> Call<bool> {
        self.wait(wait, |lease| async move { lease.wait_lost().await })
    }

    /// Like ticklease_lease_wait_lost, until ticklease_lease_is_stopping.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_lease_wait_stopping -> is_stopping")]
    #[doc(alias = "ticklease_lease_wait_stopping_async")]
    pub fn wait_stopping(&self, wait: Wait) -> Call<bool> {
        self.wait(wait, |lease| async move { lease.wait_stopping().await })
    }

    /// Like ticklease_lease_wait_lost, until ticklease_lease_is_cancelled.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_lease_wait_cancelled -> is_cancelled")]
    #[doc(alias = "ticklease_lease_wait_cancelled_async")]
    pub fn wait_cancelled(&self, wait: Wait) -> Call<bool> {
        self.wait(wait, |lease| async move { lease.wait_cancelled().await })
    }

    /// The call keeps this handle. Freed meanwhile, it would end the lease under the call.
    fn call<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        &self,
        operation: impl FnOnce(ticklease::Lease) -> F + Send + 'static,
    ) -> Call<T> {
        let this = self.clone();
        Call::new(async move { operation(this.lease()?).await })
    }

    /// Extends the lease by `ttl` seconds from now, or by its own TTL for 0. Needed only with
    /// auto_renew off.
    #[doc(alias = "ticklease_lease_renew")]
    pub fn renew(&self, ttl: Ttl) -> Call<()> {
        self.call(async move |lease| {
            if let Some(ttl) = ttl { lease.renew_for(ttl).await } else { lease.renew().await }
        })
    }

    /// Saves up to 64 KiB for the first key's next holders.
    #[doc(alias = "ticklease_lease_save_checkpoint")]
    pub fn save_checkpoint(&self, checkpoint: Option<Vec<u8>>) -> Call<()> {
        let Some(bytes) = checkpoint else { return self.clear_checkpoint() };
        self.call(async move |lease| lease.save_checkpoint(&bytes).await)
    }

    /// Deletes the checkpoint.
    #[doc(alias = "ticklease_lease_clear_checkpoint")]
    pub fn clear_checkpoint(&self) -> Call<()> {
        self.call(async |lease| lease.clear_checkpoint().await)
    }

    /// A call that ends the lease, and gives whether it was held. In a forked child it was not.
    fn end<F: Future<Output = Result<bool>> + Send>(
        &self,
        end: impl FnOnce(ticklease::Lease) -> F + Send + 'static,
    ) -> Call<bool> {
        let call = match &self.0.role {
            _ if self.0.born != fork::generation() => Call::new(async { Ok(false) }),
            Role::Owned(connection) => self.call(end).inline_if(connection.is_in_memory()),
            Role::Work { .. } => self.call(end),
        };
        call.begun_even_if_cancelled()
    }

    fn as_tick(&self) -> Option<Tick> {
        self.0.facts.1.as_ref().filter(|_| self.0.born == fork::generation()).cloned()
    }

    /// Frees the keys. For a tick this records a success. A second call does no harm.
    #[doc(alias = "ticklease_lease_release -> was_held")]
    #[doc(alias = "ticklease_lease_release_async")]
    pub fn release(&self) -> Call<bool> {
        self.end(async |lease| lease.release().await)
    }

    /// Like ticklease_lease_release, but a tick is recorded as abandoned: its result is unknown.
    #[doc(alias = "ticklease_lease_abandon -> was_held")]
    pub fn abandon(&self) -> Call<bool> {
        let Some(tick) = self.as_tick() else { return self.release() };
        self.end(async move |_| tick.abandon().await)
    }

    /// Says that the work has ended: with the text of its `failure`, or NULL for a success. Work
    /// from a task goes back to that task. Any other lease is released, and a tick records the result.
    #[doc(alias = "ticklease_lease_finish -> was_held")]
    pub fn finish(&self, failure: Option<String>) -> Call<bool> {
        let result = failure.map_or(Ok(()), Err);
        if let Role::Work { lent, .. } = &self.0.role {
            let is_held = self.is_held();
            let lent = lent.get().and_then(|lent| lock(lent).take());
            let is_first = lent.map(|(done, _lease)| done.send(result)).is_some();
            let call = Call::new(async move { Ok(is_held && is_first) });
            return call.begun_even_if_cancelled().inline_if(true);
        }
        let Some(tick) = self.as_tick() else { return self.release() };
        self.end(async move |_| tick.finish(&result).await)
    }
}
