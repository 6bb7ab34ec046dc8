//! What happens around `fork`.
#![expect(unsafe_code)]

use std::{
    cell::RefCell,
    sync::atomic::{AtomicBool, AtomicU64, Ordering},
};

use super::sockets::{self, Socket};

static GENERATION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// From the forking thread's `prepare` to its `in_parent` or `in_child`.
    static PREPARED: RefCell<Vec<Socket>> = RefCell::default();
}

/// Registers this crate's fork handlers now, and not on its first use.
///
/// Two threads may both register them, which is harmless. A `Once` could be left half done by a fork.
pub fn watch_forks() {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.load(Ordering::Acquire) {
        // SAFETY: the handlers are plain functions, and the library is never unloaded.
        _ = unsafe { nix::libc::pthread_atfork(Some(prepare), Some(in_parent), Some(in_child)) };
        IS_REGISTERED.store(true, Ordering::Release);
    }
}

/// A number that is greater in a forked child than in its parent.
pub(crate) fn generation() -> u64 {
    watch_forks();
    GENERATION.load(Ordering::Acquire)
}

extern "C" fn prepare() {
    let _ = std::panic::catch_unwind(|| PREPARED.set(sockets::list()));
}

extern "C" fn in_parent() {
    let _ = PREPARED.try_with(RefCell::take);
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Ordering::AcqRel);
    sockets::unwatch_all();
    if let Ok(prepared) = PREPARED.try_with(RefCell::take) {
        sockets::close(&prepared);
    }
}
