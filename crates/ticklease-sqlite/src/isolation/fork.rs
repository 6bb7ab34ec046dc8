//! Lets a forked child use SQLite, whatever the parent's threads were doing in it.

use std::{
    cell::Cell,
    ffi::c_int,
    sync::{
        MutexGuard,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use libsqlite3_sys as sqlite;

use super::descriptors::{self, Descriptors};

/// SQLite's global mutexes. Each is held for microseconds at a time.
const MUTEXES: [i32; 7] = [
    sqlite::SQLITE_MUTEX_STATIC_MASTER,
    sqlite::SQLITE_MUTEX_STATIC_MEM,
    sqlite::SQLITE_MUTEX_STATIC_OPEN,
    sqlite::SQLITE_MUTEX_STATIC_PRNG,
    sqlite::SQLITE_MUTEX_STATIC_LRU,
    sqlite::SQLITE_MUTEX_STATIC_PMEM,
    sqlite::SQLITE_MUTEX_STATIC_VFS1,
];

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, before: *mut c_int) -> c_int;
}

/// Runs a handler, in which a `pthread_cancel` must not unwind the stack.
fn without_cancellation(handler: impl FnOnce()) {
    const DISABLE: c_int = 1;
    let mut state = DISABLE;
    // SAFETY: the pointer is valid.
    unsafe { pthread_setcancelstate(state, &raw mut state) };
    handler();
    // SAFETY: as above.
    unsafe { pthread_setcancelstate(state, &raw mut state) };
}

/// The locks that a child would otherwise find held by a thread that it does not have.
struct Held {
    descriptors: MutexGuard<'static, Descriptors>,
    /// How many of the `MUTEXES`.
    count: usize,
}

thread_local! {
    /// On the forking thread, from before the fork until after it.
    static HELD: Cell<Option<Held>> = const { Cell::new(None) };
}

/// Two threads may both register the handlers, which is harmless. A `Once` could be left half
/// done by a fork.
pub(super) fn register() {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.load(Ordering::Acquire) {
        // SAFETY: the handlers are plain functions.
        unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        IS_REGISTERED.store(true, Ordering::Release);
    }
}

impl Held {
    /// SQLite takes its mutexes in more than one order, so this takes all or starts again. It
    /// gives up after seconds, since a host's fork must not hang on a thread that is stopped.
    fn take() -> Self {
        // SAFETY: SQLite is initialised once the calls are installed.
        let enter = |id: &&i32| unsafe {
            sqlite::sqlite3_mutex_try(sqlite::sqlite3_mutex_alloc(**id)) == sqlite::SQLITE_OK
        };
        for _ in 0..5000 {
            let mut held = Self { descriptors: descriptors::lock(), count: 0 };
            if !held.descriptors.is_installed {
                return held;
            }
            held.count = MUTEXES.iter().take_while(enter).count();
            if held.count == MUTEXES.len() {
                return held;
            }
            drop(held);
            thread::sleep(Duration::from_micros(500));
        }
        Self { descriptors: descriptors::lock(), count: 0 }
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        for id in &MUTEXES[..self.count] {
            // SAFETY: this thread entered the mutex.
            unsafe { sqlite::sqlite3_mutex_leave(sqlite::sqlite3_mutex_alloc(*id)) };
        }
    }
}

extern "C" fn before() {
    without_cancellation(|| {
        _ = HELD.try_with(|held| held.set(held.take().or_else(|| Some(Held::take()))))
    });
}

extern "C" fn in_parent() {
    let _ = HELD.try_with(Cell::take);
}

extern "C" fn in_child() {
    if let Ok(Some(mut held)) = HELD.try_with(Cell::take) {
        without_cancellation(|| held.descriptors.close_all());
    }
}
