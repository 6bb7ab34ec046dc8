//! Keeps `pthread_cancel` out of Rust's frames.

use std::{cell::Cell, ffi::c_int, marker::PhantomData};

use nix::libc;

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, before: *mut c_int) -> c_int;
}

const CANCEL_DISABLE: c_int = if cfg!(target_vendor = "apple") { 0 } else { 1 };

/// Gives the state that this thread had.
fn swap_cancel_state(state: c_int) -> c_int {
    let mut before = state;
    // SAFETY: the pointer is valid, and this is no cancellation point.
    unsafe { pthread_setcancelstate(state, &raw mut before) };
    before
}

/// Holds a `pthread_cancel` of this thread back until it is dropped. It would otherwise unwind the
/// Rust frames from the next `write` or `close`, which aborts the process.
pub(crate) struct CancellationHeld(c_int, PhantomData<*const ()>);

impl CancellationHeld {
    pub(crate) fn new() -> Self {
        Self(swap_cancel_state(CANCEL_DISABLE), PhantomData)
    }

    /// Holds it back during the library's fork handlers too. The holds of repeated calls nest.
    pub(crate) fn around_forks() {
        thread_local! {
            static BEFORE: Cell<c_int> = const { Cell::new(CANCEL_DISABLE) };
            static HOLDS: Cell<u32> = const { Cell::new(0) };
        }
        extern "C" fn hold() {
            if HOLDS.replace(HOLDS.get() + 1) == 0 {
                BEFORE.set(swap_cancel_state(CANCEL_DISABLE));
            }
        }
        extern "C" fn restore() {
            if HOLDS.replace(HOLDS.get().saturating_sub(1)) == 1 {
                swap_cancel_state(BEFORE.get());
            }
        }
        // Later handlers run first before a fork, and last after it.
        ticklease_host::watch_forks();
        // SAFETY: the handlers are plain functions, and the library is never unloaded.
        unsafe { libc::pthread_atfork(Some(hold), Some(restore), Some(restore)) };
    }
}

impl Drop for CancellationHeld {
    fn drop(&mut self) {
        swap_cancel_state(self.0);
    }
}
