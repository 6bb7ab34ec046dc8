//! Signals are the host's: none of its handlers may run on the library's threads.

use nix::sys::signal::{SigSet, SigmaskHow};

/// Calls `start`. The threads that it starts, and theirs, take no signal, as they inherit the mask.
pub(crate) fn with_signals_blocked<T>(start: impl FnOnce() -> T) -> T {
    let before = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK);
    let started = start();
    let _ = before.and_then(|before| before.thread_set_mask());
    started
}
