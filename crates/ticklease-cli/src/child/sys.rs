//! What runs between the fork and the exec.
#![expect(unsafe_code)]

use std::{
    io::{self, PipeWriter},
    os::unix::process::CommandExt,
    process::Command,
};

use nix::unistd;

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
