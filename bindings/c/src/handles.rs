//! Handles: numbers that are never used twice, so that a stale one is an error and not a crash.

use std::{
    any::Any,
    cell::RefCell,
    collections::BTreeMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use ticklease_host::{Error, Queue, Result, Task};

use crate::pthread_cancel::CancellationHeld;

/// Any object.
pub type ticklease_handle = u64;
/// A connection to one namespace of one store.
pub type ticklease_client = ticklease_handle;
/// A name with a schedule.
pub type ticklease_job = ticklease_handle;
/// A lease, or a tick, which is a lease on its job's name.
pub type ticklease_lease = ticklease_handle;
/// A number of permits that all replicas share.
pub type ticklease_semaphore = ticklease_handle;
/// A named election.
pub type ticklease_election = ticklease_handle;
/// Records about many targets, which a sweep deletes.
pub type ticklease_ledger = ticklease_handle;
/// Keeps a ledger's record from being swept or tombstoned.
pub type ticklease_pin = ticklease_handle;
/// A target that a sweep wants probed.
pub type ticklease_probe = ticklease_handle;
/// A loop, a candidacy, a scheduler or a sweep, which hands out work.
pub type ticklease_task = ticklease_handle;
/// Through which you lend your own SQL connections to a client.
pub type ticklease_pool = ticklease_handle;
/// One of those connections, from when the client wants it until it goes back.
pub type ticklease_loan = ticklease_handle;
/// Settings by name.
pub type ticklease_options = ticklease_handle;
/// Cancels calls.
pub type ticklease_cancel = ticklease_handle;
/// Collects the results of calls that do not block.
pub type ticklease_queue = ticklease_handle;
/// Text or bytes that the library made.
pub type ticklease_text = ticklease_handle;
/// Why a status was not TICKLEASE_OK.
pub type ticklease_error = ticklease_handle;

struct Table {
    /// It starts high, so that a stray small number is not taken for a handle.
    last: u64,
    objects: BTreeMap<u64, Arc<dyn Any + Send + Sync>>,
}

static TABLE: Mutex<Table> = Mutex::new(Table { last: 1 << 32, objects: BTreeMap::new() });

thread_local! {
    /// Held across a fork, so that the child does not get the table locked by another thread.
    static FORKING: RefCell<Option<MutexGuard<'static, Table>>> = const { RefCell::new(None) };
}

/// Two threads may both register the fork handlers, which then run twice. A `Once` could be left
/// half done by a fork.
fn table() -> MutexGuard<'static, Table> {
    fn locked() -> MutexGuard<'static, Table> {
        TABLE.lock().unwrap_or_else(PoisonError::into_inner)
    }
    extern "C" fn lock() {
        let _ = FORKING.try_with(|forking| _ = forking.borrow_mut().get_or_insert_with(locked));
    }
    extern "C" fn unlock() {
        let _ = FORKING.try_with(RefCell::take);
    }
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.load(Ordering::Acquire) {
        // SAFETY: the handlers are plain functions, and the library is never unloaded.
        _ = unsafe { nix::libc::pthread_atfork(Some(lock), Some(unlock), Some(unlock)) };
        CancellationHeld::around_forks();
        IS_REGISTERED.store(true, Ordering::Release);
    }
    locked()
}

pub(crate) fn insert<T: Send + Sync + 'static>(object: T) -> ticklease_handle {
    let mut table = table();
    table.last += 1;
    let handle = table.last;
    table.objects.insert(handle, Arc::new(object));
    handle
}

pub(crate) fn get<T: Send + Sync + 'static>(handle: ticklease_handle) -> Result<Arc<T>> {
    let object = table().objects.get(&handle).cloned();
    object.and_then(|object| object.downcast().ok()).ok_or_else(|| {
        let what =
            std::any::type_name::<T>().rsplit("::").next().unwrap_or_default().to_lowercase();
        Error::invalid(format!(
            "{handle} is not a live {what} handle: it was freed, or is of another type"
        ))
    })
}

/// Like [`get`], with `None` for the handle 0.
pub(crate) fn optional<T: Send + Sync + 'static>(
    handle: ticklease_handle,
) -> Result<Option<Arc<T>>> {
    (handle != 0).then(|| get(handle)).transpose()
}

/// Takes an object out of the table, and ends what it has going.
pub(crate) fn remove(handle: ticklease_handle) -> Result<()> {
    let object = table().objects.remove(&handle);
    let object = object.ok_or_else(|| Error::invalid("the handle is not live"))?;
    // A call on another thread may keep the object, and must not keep it going.
    object.downcast_ref().map(Queue::close);
    object.downcast_ref().map(Task::stop);
    Ok(())
}
