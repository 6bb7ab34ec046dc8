//! What runs between the fork and the exec.
#![expect(unsafe_code)]

use std::{
    io::{self, PipeWriter},
    os::unix::process::CommandExt,
    process::Command,
};

use nix::unistd::{self, Gid, Uid};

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

/// Gives the child a session, and so a process group, of its own.
pub(super) fn start_session(command: &mut Command) {
    // SAFETY: setsid is async-signal-safe, and the closure allocates nothing.
    unsafe { command.pre_exec(|| unistd::setsid().map(drop).map_err(io::Error::from)) };
}

/// Makes the child another user, with that user's groups.
pub(super) fn become_user(command: &mut Command, user: Uid, group: Gid, groups: &[Gid]) {
    let groups: Vec<nix::libc::gid_t> = groups.iter().map(|group| group.as_raw()).collect();
    let switch = move || -> io::Result<()> {
        // SAFETY: the pointer and the length are those of a live vector.
        nix::errno::Errno::result(unsafe {
            nix::libc::setgroups(groups.len() as _, groups.as_ptr())
        })?;
        unistd::setgid(group)?;
        Ok(unistd::setuid(user)?)
    };
    // SAFETY: the closure makes only the three calls that std itself makes there to change the
    // user, and allocates nothing.
    unsafe { command.pre_exec(switch) };
}
