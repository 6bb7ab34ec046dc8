//! The two things that have no safe wrapper.
#![expect(unsafe_code)]

use std::{
    io::{self, PipeWriter},
    os::unix::process::CommandExt,
    process::Command,
};

use nix::{libc, sys::signal::Signal, unistd};

use super::guard::Message;

/// Makes the child tell the guard its process group before it runs the command. If ticklease
/// did so after the spawn, a `kill -9` in between would leave the command unguarded.
pub(super) fn announce_group(command: &mut Command, guard: PipeWriter) {
    let announce = move || {
        let message = Message::Group(Some(unistd::getpid())).encode();
        unistd::write(&guard, &message).map(drop).map_err(io::Error::from)
    };
    // SAFETY: between fork and exec the closure calls only getpid and write, which are
    // async-signal-safe, and allocates nothing.
    unsafe { command.pre_exec(announce) };
}

pub(crate) fn is_ignored(signal: Signal) -> bool {
    let mut current = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action, sigaction only writes to `current`, for which zeros are valid.
    unsafe {
        libc::sigaction(signal as i32, std::ptr::null(), current.as_mut_ptr());
        current.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
