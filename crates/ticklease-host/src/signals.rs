//! Signals are the host's: none of its handlers may run in the library's code.
#![expect(unsafe_code)]

#[cfg(target_os = "linux")]
use nix::sys::signal::Signal::SIGPIPE;
use nix::sys::signal::{SigSet, SigmaskHow};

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
        if !before.contains(SIGPIPE) {
            let (pipe, now) =
                (SigSet::from(SIGPIPE), nix::libc::timespec { tv_sec: 0, tv_nsec: 0 });
            // SAFETY: the set and the time are valid, and the information is optional.
            unsafe { nix::libc::sigtimedwait(pipe.as_ref(), std::ptr::null_mut(), &raw const now) };
        }
        let _ = before.thread_set_mask();
    }
}
