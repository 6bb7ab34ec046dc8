//! Gives a lease back, and completes what its acquire wrote in the same step.

use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use ticklease_core::{Release, Released, Reply, Result, Swap, Timestamp, Value};
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{
    ReleaseWrite, Shared,
    hold::{Hold, Notice},
};
use crate::{
    Outcome,
    background::may_be_temporary,
    space::name_of,
    store::{Store, Tried},
    update::Conflicts,
};

/// A release that has begun: the lease has ended for its holder, and the store is yet to be told.
pub(super) struct Releasing {
    shared: Arc<Shared>,
    hold: Arc<Hold>,
    was_held: bool,
    write: Option<Box<dyn ReleaseWrite>>,
    /// The release of the permit that the lease ran under.
    permit: Option<Box<Self>>,
    /// The keeper no longer has the lease, so this is what `close` waits for.
    _reserved: TaskTrackerToken,
}

impl Releasing {
    /// `None` if the lease was disposed of before.
    pub(super) fn begin(
        shared: &Arc<Shared>,
        hold: &Arc<Hold>,
        outcome: Outcome,
        error: Option<String>,
    ) -> Option<Self> {
        let _reserved = shared.background.reserve();
        let was_held = hold.dispose()?;
        shared.keeper.reschedule(hold.id, None);
        let was_cancelled = hold.state.lock().notice == Notice::Cancelled;
        let write = hold
            .write
            .as_ref()
            .map(|write| write.end(&shared.store, hold.key(), outcome, error, was_cancelled));
        let permit =
            hold.permit.get().and_then(|permit| Self::begin(shared, permit, outcome, None));
        let (shared, hold, permit) = (shared.clone(), hold.clone(), permit.map(Box::new));
        Some(Self { shared, hold, was_held, write, permit, _reserved })
    }

    /// Returns whether the lease was held to the end. After an error that may be temporary, it
    /// goes on trying in the background, for as long as the store may still hold the lease.
    pub(super) async fn finish(mut self) -> Result<bool> {
        let permit = self.permit.take();
        let result = self.finish_one().await;
        if let Some(permit) = permit {
            // It too is tried again, and changes nothing about how the run has ended.
            let _ = permit.finish_one().await;
        }
        result
    }

    async fn finish_one(self) -> Result<bool> {
        let result = self.send().await;
        if result.as_ref().is_err_and(may_be_temporary) {
            self.shared.clone().background.spawn(async move {
                let end = self.hold.state.lock().term.deadline;
                let again = || async { self.tell_store().await.map(drop) };
                if let Err(error) = self.shared.background.retry_until(end, again).await {
                    tracing::warn!(
                        key = name_of(self.hold.key()),
                        "release failed, so the lease will expire: {error}"
                    );
                }
            });
        }
        result
    }

    async fn tell_store(&self) -> Result<bool> {
        let value = self.hold.state.lock().value.clone();
        let release = Release::new(self.hold.id, self.hold.keys.clone());
        let (store, write) = (&self.shared.store, self.write.as_deref());
        let freed = send_release(store, release, write, value).await?;
        if let Some(rest) = write.and_then(|write| write.follow_up(store, self.hold.key())) {
            self.shared.background.spawn(rest);
        }
        self.hold.queued.get().inspect(|queued| (queued.after_release)());
        Ok(freed)
    }

    async fn send(&self) -> Result<bool> {
        let freed = self.tell_store().await?;
        if self.was_held && !freed {
            self.hold.found_lost();
        }
        Ok(self.was_held && freed)
    }
}

/// Frees a lease, and makes the `write` to the first key's value, last seen as `value`.
/// Returns false if the store says that the lease was not held.
pub(crate) async fn send_release(
    store: &Store,
    mut release: Release,
    write: Option<&dyn ReleaseWrite>,
    mut value: Option<Value>,
) -> Result<bool> {
    let (began, mut in_doubt, mut conflicts) = (store.time(), false, Conflicts::default());
    let mut unreadable = None;
    loop {
        release.swap = None;
        match write.map(|write| write.apply(&release.keys[0], value.as_ref())) {
            Some(Ok(bytes)) => release.swap = Some(Swap::new(value.map(|it| it.version), bytes)),
            // The value is left as it is, and the keys are still freed.
            Some(Err(error)) => unreadable = Some(error),
            None => {}
        }
        let tried = release_and_remember(store, &release).await;
        in_doubt |= tried.in_doubt;
        let freed = match tried.result? {
            Released::Conflict(entry) => {
                conflicts.back_off(&store.env, &entry.key).await?;
                value = entry.value;
                continue;
            }
            Released::NotHeld if in_doubt => !was_lost(store, &release, write, began).await?,
            released => released == Released::Freed,
        };
        return unreadable.map_or(Ok(freed), Err);
    }
}

/// Makes the call, and keeps the value that it leaves for the job's next claim.
async fn release_and_remember(store: &Store, release: &Release) -> Tried<Released> {
    let Some(swap) = &release.swap else {
        return store.call("release", |store| store.release(release)).await;
    };
    let remember = |reply: &Reply<Released>| {
        if let Some(version) = reply.written.filter(|_| reply.outcome == Released::Freed) {
            store.seen.keep(&release.keys[0], Value::new(swap.bytes.clone(), version));
        }
    };
    store.call("release", |store| store.release(release).inspect_ok(remember).boxed()).await
}

/// A repeated release finds the lease gone, whether its first try freed it or it had been lost
/// before. This looks for a sign of the loss: a write that is missing, or a holder from before
/// the release `began`.
async fn was_lost(
    store: &Store,
    release: &Release,
    write: Option<&dyn ReleaseWrite>,
    began: Timestamp,
) -> Result<bool> {
    let entries = store.entries(&release.keys).await?;
    let first = entries.iter().find(|entry| entry.key == release.keys[0]);
    let is_unrecorded =
        write.is_some_and(|write| first.is_none_or(|entry| write.is_missing_from(entry)));
    let mut holders = entries.iter().filter_map(|entry| entry.holder.as_ref());
    Ok(is_unrecorded || (store.has_clock() && holders.any(|holder| holder.since < began)))
}

/// What closing the client does to a lease that is still held.
pub(crate) async fn close(shared: &Arc<Shared>, hold: Arc<Hold>) -> Result<()> {
    if hold.state.lock().is_for_tick {
        return Ok(());
    }
    if hold.state.lock().supervised {
        hold.dispose();
    } else if let Some(releasing) = Releasing::begin(shared, &hold, Outcome::Abandoned, None) {
        shared.background.run_to_end(releasing.finish()).await?;
    }
    Ok(())
}
