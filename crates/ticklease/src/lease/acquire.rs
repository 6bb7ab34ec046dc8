//! One request for a lease, from sending it to handing the grant over.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use ticklease_core::{Acquire, Acquired, Entry, Error, ErrorKind, Grant, Key, Result};

use super::{
    AcquireWrite, Lease, LeaseOptions, Shared,
    hold::{Hold, State},
    term::Term,
    undo::Undo,
};
use crate::{Holder, Skip, SkipReason, record::Record, space::name_of};

pub(crate) enum Answer {
    Granted(Lease),
    Refused(Entry),
}

/// An acquire that is undone, in the background, if this is dropped while armed.
struct UndoOnDrop {
    shared: Arc<Shared>,
    acquire: Acquire,
    write: Option<Arc<dyn AcquireWrite>>,
    armed: bool,
}

impl Drop for UndoOnDrop {
    fn drop(&mut self) {
        if self.armed {
            let Acquire { id, keys, ttl, .. } = &self.acquire;
            let undo = Undo { id: *id, keys: keys.clone(), write: self.write.take() };
            self.shared.undo_in_background(undo, *ttl);
        }
    }
}

pub(crate) fn busy(shared: &Shared, entry: &Entry) -> Skip {
    shared.store.meter.skipped(SkipReason::Busy);
    let holder = Holder::of(entry).map(Box::new);
    Skip {
        reason: SkipReason::Busy,
        holder,
        next_at: None,
        store_time: shared.store.time(),
        retry_at: None,
        hint: None,
    }
}

pub(crate) async fn try_keys(
    shared: &Arc<Shared>,
    keys: &Arc<[Key]>,
    options: &LeaseOptions,
    waiting: bool,
) -> Result<Answer> {
    let mut acquire = Acquire::new(shared.store.env.lease_id()?, keys.clone(), options.first_ttl());
    acquire.waiting = waiting;
    let answer = request(shared, acquire, options, None).await?;
    if let Answer::Granted(lease) = &answer {
        shared.store.meter.lease_granted();
        tracing::debug!(key = lease.key(), fence = lease.fence().get(), "lease granted");
    }
    Ok(answer)
}

/// Sends `acquire`. A `write` stands for its swap. Whatever the store may have granted is
/// either handed over or given up, also if this future is dropped.
pub(crate) async fn request(
    shared: &Arc<Shared>,
    mut acquire: Acquire,
    options: &LeaseOptions,
    write: Option<Arc<dyn AcquireWrite>>,
) -> Result<Answer> {
    // Until the grant is handed over or its undoing has begun, `close` must wait.
    let _reserved = shared.background.reserve();
    shared.check_open()?;
    shared.store.check_lease(&acquire.keys)?;
    (acquire.owner, acquire.label) = (shared.owner.clone(), options.label.clone());
    let sent = shared.store.env.now();
    let guard = UndoOnDrop { shared: shared.clone(), acquire, write, armed: false };
    let (result, guard) = shared.background.run_to_end(send(guard, sent)).await;
    match result? {
        Acquired::Refused(entry) => Ok(Answer::Refused(entry)),
        Acquired::Granted(grant) => {
            hand_over(shared, guard, grant, sent, options).map(Answer::Granted)
        }
    }
}

async fn send(mut guard: UndoOnDrop, sent: Duration) -> (Result<Acquired>, UndoOnDrop) {
    let (store, acquire) = (&guard.shared.store, &guard.acquire);
    let mut tried = store.call("acquire", |store| store.acquire(acquire)).await;
    // A swap whose reply was lost may have been made, and then keeps others out. So it is worth a
    // second timeout, if a grant could still be in time.
    let silent = tried.result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout);
    if silent && acquire.swap.is_some() && store.env.after(store.timeout) < sent + acquire.ttl / 2 {
        tried.result = store.call("acquire", |store| store.acquire(acquire)).await.result;
    }
    guard.armed = tried.in_doubt || matches!(tried.result, Ok(Acquired::Granted(_)));
    (tried.result, guard)
}

fn hand_over(
    shared: &Arc<Shared>,
    mut guard: UndoOnDrop,
    grant: Grant,
    sent: Duration,
    options: &LeaseOptions,
) -> Result<Lease> {
    let acquire = &guard.acquire;
    let term = Term::new(sent, options.ttl, options.max_hold);
    if shared.store.env.now() >= term.deadline
        || grant.tether.as_ref().is_some_and(|tether| tether.is_cut())
    {
        let key = name_of(&acquire.keys[0]);
        let message = format!(
            "the grant of {key:?} arrived after its lease had ended; check the store, or raise the ttl"
        );
        return Err(Error::new(ErrorKind::Timeout, message));
    }
    if grant.value.as_ref().map(|it| &it.bytes) != acquire.swap.as_ref().map(|it| &it.bytes) {
        Record::read(&acquire.keys[0], grant.value.as_ref())?;
    }
    let due = term
        .next_renewal(sent, acquire.ttl)
        .filter(|_| options.auto_renew)
        .unwrap_or(term.deadline);
    let hold = Arc::new(Hold {
        id: acquire.id,
        keys: acquire.keys.clone(),
        fence: grant.fence,
        tether: grant.tether,
        write: guard.write.clone(),
        queued: Default::default(),
        permit: Default::default(),
        store: shared.store.clone(),
        state: Mutex::new(State::new(term, grant.value, options.auto_renew)),
        changed: Default::default(),
    });
    shared.keeper.add(hold.clone(), due);
    // Checked after the keeper has the lease, so that `close` either sees it or is seen here.
    if let Err(closed) = shared.check_open() {
        shared.keeper.reschedule(hold.id, None);
        return Err(closed);
    }
    guard.armed = false;
    Ok(Lease::new(shared.clone(), hold))
}
