//! What it takes to run the library's code on a thread of the host's.
#![expect(unsafe_code)]

use std::{
    cell::{Cell, OnceCell},
    ffi::c_int,
    marker::PhantomData,
    ops::Range,
};

use crate::fork;

use nix::{
    libc,
    sys::signal::{SigSet, SigmaskHow, Signal},
};

/// The stack that the drivers may need.
const ROOM: usize = if cfg!(debug_assertions) { 1536 << 10 } else { 512 << 10 };

/// Whether the drivers can run on this thread. Its stack must be large enough, and its own, as a
/// coroutine's is not. Nor may they have run on it before a fork: their random generators are
/// per thread, and each child would draw the same numbers.
pub(crate) fn is_fit() -> bool {
    thread_local!(static FIRST_USE: OnceCell<(u64, Range<usize>)> = const { OnceCell::new() });
    let here = 0_u8;
    let here = (&raw const here).addr();
    FIRST_USE.with(|known| {
        let (generation, stack) = known.get_or_init(|| (fork::generation(), stack()));
        *generation == fork::generation() && (stack.start + ROOM..stack.end).contains(&here)
    })
}

#[cfg(target_os = "linux")]
fn stack() -> Range<usize> {
    let (mut attributes, mut low, mut size) =
        (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once the first call has filled them in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut low, &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    low.addr()..low.addr() + size
}

#[cfg(not(target_os = "linux"))]
fn stack() -> Range<usize> {
    0..0
}

/// Holds this thread's signals back until it is dropped, so that no handler of the host's runs in
/// the middle of the runtime. The SIGPIPE of a write to a closed socket is discarded.
pub(crate) struct SignalsHeld(Option<SigSet>);

impl SignalsHeld {
    pub(crate) fn new() -> Self {
        Self(SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK).ok())
    }
}

impl Drop for SignalsHeld {
    fn drop(&mut self) {
        let Some(before) = self.0 else { return };
        #[cfg(target_os = "linux")]
        if !before.contains(Signal::SIGPIPE) {
            let (pipe, now) =
                (SigSet::from(Signal::SIGPIPE), libc::timespec { tv_sec: 0, tv_nsec: 0 });
            // SAFETY: the set and the time are valid, and the information is optional.
            unsafe { libc::sigtimedwait(pipe.as_ref(), std::ptr::null_mut(), &raw const now) };
        }
        let _ = before.thread_set_mask();
    }
}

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
pub struct CancellationHeld(c_int, PhantomData<*const ()>);

impl CancellationHeld {
    /// Begins to hold it back.
    #[expect(clippy::new_without_default, reason = "it is an act, and not a value")]
    pub fn new() -> Self {
        Self(swap_cancel_state(CANCEL_DISABLE), PhantomData)
    }

    /// Holds it back during this crate's fork handlers too. Call it once.
    pub fn around_forks() {
        thread_local!(static BEFORE: Cell<c_int> = const { Cell::new(CANCEL_DISABLE) });
        extern "C" fn hold() {
            BEFORE.set(swap_cancel_state(CANCEL_DISABLE));
        }
        extern "C" fn restore() {
            swap_cancel_state(BEFORE.get());
        }
        // This registers the others. Later handlers run first before a fork, and last after it.
        fork::generation();
        // SAFETY: the handlers are plain functions, and the library is never unloaded.
        unsafe { libc::pthread_atfork(Some(hold), Some(restore), Some(restore)) };
    }
}

impl Drop for CancellationHeld {
    fn drop(&mut self) {
        swap_cancel_state(self.0);
    }
}
