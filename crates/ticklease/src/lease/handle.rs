use std::{
    fmt,
    sync::{Arc, OnceLock},
    time::Duration,
};

use ticklease_core::{Entry, Error, ErrorKind, Fence, LeaseId, Result, limits};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    Shared, check_span,
    hold::{Hold, Notice},
    release::Releasing,
    undo::Undo,
};
use crate::{Outcome, record::Record, space::name_of, update::update_from};

/// The right to some keys, for a time.
///
/// The holder learns of a loss before the store grants a key again, even if the store is
/// silent. A process can still be paused between [`is_held`](Self::is_held) and its next
/// write, so give the [`fence`](Self::fence) to whatever must never take a stale write.
///
/// Clones are handles to the same lease. Dropping the last one releases it in the background.
#[derive(Clone)]
#[must_use = "a lease is released when it is dropped"]
pub struct Lease {
    owner: Arc<Owner>,
    /// On the handles lent to supervised work, which has ended when they are gone.
    _lent: Option<TaskTrackerToken>,
}

struct Owner {
    shared: Arc<Shared>,
    hold: Arc<Hold>,
    /// Keeps the hold's permit from being released before it.
    permit: OnceLock<Lease>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        let (outcome, error) = match std::thread::panicking() {
            true => (Outcome::Failure, Some("the work panicked".into())),
            false => (Outcome::Abandoned, None),
        };
        if let Some(releasing) = Releasing::begin(&self.shared, &self.hold, outcome, error) {
            self.shared.background.spawn(releasing.finish());
        }
    }
}

impl Lease {
    pub(super) fn new(shared: Arc<Shared>, hold: Arc<Hold>) -> Self {
        Self { owner: Arc::new(Owner { shared, hold, permit: OnceLock::new() }), _lent: None }
    }

    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.owner.shared
    }

    pub(crate) fn hold(&self) -> &Hold {
        &self.owner.hold
    }

    /// Makes the lease end if `permit` does, and release it in turn. No handle may be in use yet.
    pub(crate) fn run_under(&self, permit: Lease) {
        permit.hold().state.lock().is_for_tick = true;
        let _ = self.hold().permit.set(permit.owner.hold.clone());
        let _ = self.owner.permit.set(permit);
    }

    /// The id of this acquisition.
    pub fn id(&self) -> LeaseId {
        self.hold().id
    }

    /// A number greater than every earlier fence of each of the lease's keys.
    pub fn fence(&self) -> Fence {
        self.hold().fence()
    }

    /// The first key, which carries the checkpoint. For a permit, the name of its semaphore.
    pub fn key(&self) -> &str {
        name_of(self.hold().key())
    }

    /// The keys, in the order given, without duplicates.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &str> {
        self.hold().keys.iter().map(name_of)
    }

    /// Whether the lease is held, by this host's clock. Once false, it stays false.
    pub fn is_held(&self) -> bool {
        self.hold().is_held()
    }

    /// The time left until the deadline, by which work must have stopped unless a renewal
    /// moves it. A revoked lease is not held, yet has until its deadline to wind down.
    pub fn remaining(&self) -> Duration {
        self.hold().deadline().saturating_sub(self.shared().store.env.now())
    }

    /// Waits until the lease is no longer held: lost, released or detached.
    pub async fn wait_lost(&self) {
        self.hold().wait_for_end(|_| false).await;
    }

    /// Like [`wait_lost`](Self::wait_lost), without keeping the lease alive.
    pub(crate) fn ended(&self) -> impl Future<Output = ()> + use<> {
        let hold = self.owner.hold.clone();
        async move { hold.wait_for_end(|_| false).await }
    }

    /// Whether work under this lease must end now, because the lease is no longer held or its
    /// loop was stopped and the grace is over. For work on a thread, which cannot be dropped.
    pub fn is_cancelled(&self) -> bool {
        !self.is_held() || self.hold().state.lock().notice == Notice::Cancelled
    }

    /// Whether the work should wind up: its loop was asked to stop and the grace is running,
    /// or it [is cancelled](Self::is_cancelled).
    pub fn is_stopping(&self) -> bool {
        !self.is_held() || self.hold().state.lock().notice >= Notice::Stopping
    }

    /// Waits until [`is_stopping`](Self::is_stopping).
    pub async fn wait_stopping(&self) {
        self.hold().wait_for_end(|state| state.notice >= Notice::Stopping).await;
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled).
    pub async fn wait_cancelled(&self) {
        self.hold().wait_for_end(|state| state.notice == Notice::Cancelled).await;
    }

    /// Fails with `lease_lost`, naming the cause, if the lease is no longer held.
    pub fn ensure_held(&self) -> Result<()> {
        if self.is_held() { Ok(()) } else { Err(self.hold().lost_error()) }
    }

    /// Extends the lease by its TTL from now. Needed only with `auto_renew` off.
    ///
    /// # Errors
    ///
    /// `lease_lost` if it is no longer held. After a store error it is held until its deadline.
    pub async fn renew(&self) -> Result<()> {
        self.renew_with(None).await
    }

    /// Like [`renew`](Self::renew), with a new TTL from now on, which may be shorter.
    pub async fn renew_for(&self, ttl: Duration) -> Result<()> {
        check_span("ttl", ttl)?;
        self.renew_with(Some(ttl)).await
    }

    async fn renew_with(&self, ttl: Option<Duration>) -> Result<()> {
        self.shared().keeper.renew_now(&self.owner.hold, ttl).await
    }

    /// What the last holder of the first key saved, or this one since.
    pub fn checkpoint(&self) -> Option<Vec<u8>> {
        let value = self.hold().state.lock().value.clone();
        let record = Record::read(self.hold().key(), value.as_ref()).ok()?;
        self.hold()
            .write
            .as_ref()
            .map_or_else(|| record.checkpoint(), |write| write.checkpoint(&record))
    }

    /// Saves up to 64 KiB for the first key's next holders, such as a paging cursor.
    ///
    /// # Errors
    ///
    /// `lease_lost` if the lease is no longer held; nothing is saved then. `unsupported` for a permit
    /// of a semaphore.
    pub async fn save_checkpoint(&self, checkpoint: &[u8]) -> Result<()> {
        if checkpoint.len() > limits::CHECKPOINT_BYTES {
            let (bytes, limit) = (checkpoint.len(), limits::CHECKPOINT_BYTES);
            return Err(Error::invalid(format!(
                "the checkpoint has {bytes} bytes; the limit is {limit}"
            )));
        }
        self.shared().store.check_checkpoint(checkpoint)?;
        self.write_checkpoint(Some(checkpoint)).await
    }

    /// Deletes the checkpoint, which otherwise stays in the store for good.
    pub async fn clear_checkpoint(&self) -> Result<()> {
        self.write_checkpoint(None).await
    }

    async fn write_checkpoint(&self, checkpoint: Option<&[u8]>) -> Result<()> {
        let (hold, key) = (self.hold(), self.hold().key());
        if hold.queued.get().is_some() {
            let message = "a semaphore's permit has no checkpoint; keep it under a plain lease";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let seen = Entry::new(key.clone(), None, hold.state.lock().value.clone());
        let saved = update_from(&self.shared().store, seen, Some(hold.id), |entry| {
            self.ensure_held()?;
            let mut record = Record::of(entry)?;
            match &hold.write {
                Some(write) => {
                    write.set_checkpoint(&mut record, checkpoint, hold.store.checkpoint_room())?
                }
                None => record.set_checkpoint(checkpoint),
            }
            record.write(key).map(Some)
        });
        match saved.await {
            Err(error) if error.kind() == ErrorKind::LeaseLost => Err(hold.refused()),
            saved => saved.map(|value| hold.state.lock().value = value),
        }
    }

    /// Frees the keys, and returns whether the lease was still held. A second call returns
    /// `false`. For a [`Tick`](crate::Tick) this records a success.
    ///
    /// Cancelling the call does not stop the release, and after a store error it is retried in
    /// the background.
    pub async fn release(&self) -> Result<bool> {
        self.end(Outcome::Success, None).await
    }

    pub(crate) async fn end(&self, outcome: Outcome, error: Option<String>) -> Result<bool> {
        match Releasing::begin(self.shared(), &self.owner.hold, outcome, error) {
            Some(releasing) => self.shared().background.run_to_end(releasing.finish()).await,
            None => Ok(false),
        }
    }

    /// Stops renewing, and does not release: for when the work may still be running. Returns
    /// whether the lease was held.
    pub fn let_expire(&self) -> bool {
        let was_held = self.stop_renewing();
        self.owner.permit.get().map(Self::let_expire);
        was_held
    }

    fn stop_renewing(&self) -> bool {
        let was_held = self.hold().dispose();
        if was_held.is_some() {
            self.shared().keeper.reschedule(self.id(), None);
        }
        was_held == Some(true)
    }

    /// Ends the lease as if it had never been granted.
    pub(crate) fn undo(&self) {
        let (shared, hold) = (self.shared(), self.hold());
        let _reserved = shared.background.reserve();
        if self.stop_renewing() {
            let undo = Undo { id: hold.id, keys: hold.keys.clone(), write: hold.write.clone() };
            shared.undo_in_background(undo, self.remaining());
        }
        let release = |permit| Releasing::begin(shared, permit, Outcome::Abandoned, None);
        if let Some(releasing) = hold.permit.get().and_then(release) {
            shared.background.spawn(releasing.finish());
        }
    }

    /// A clone that does not count as the work's: a stop or a loss does not wait for it to be
    /// dropped.
    pub fn observer(&self) -> Self {
        Self { owner: self.owner.clone(), _lent: None }
    }

    pub(crate) fn lend(&self, token: TaskTrackerToken) -> Self {
        self.hold().state.lock().supervised = true;
        Self { owner: self.owner.clone(), _lent: Some(token) }
    }

    pub(crate) fn tell_work(&self, notice: Notice) {
        self.hold().state.lock().notice = notice;
        self.hold().changed.notify_waiters();
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease")
            .field("keys", &self.keys().collect::<Vec<_>>())
            .field("id", &self.id())
            .field("fence", &self.fence().get())
            .finish()
    }
}
