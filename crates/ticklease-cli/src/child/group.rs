//! The command's process group.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    io::{self, PipeWriter, Write},
    os::unix::process::CommandExt,
    process::Command,
};

use nix::{
    errno::Errno,
    sys::{
        signal::{Signal, killpg},
        wait::WaitStatus,
    },
    unistd::Pid,
};
use ticklease::{Clock, Lease, SystemClock};

use super::{
    detached::{Detached, Output},
    family::{groups_in_session_of, other_groups},
    guard::{self, Message},
    reaper, sys,
};

pub(super) struct Group {
    /// The command's process, which leads the group.
    pub(super) leader: Pid,
    guard: PipeWriter,
    guard_pid: Pid,
    has_own_session: bool,
    /// The output of a detached command.
    pub(super) output: Option<Output>,
}

impl Group {
    pub(super) fn spawn(
        command: &[OsString],
        relaunch: &[OsString],
        lease: &Lease,
        variables: &[(&str, OsString)],
        detached: Option<&Detached>,
    ) -> io::Result<Self> {
        // Orphans come to this process, so that it can reap them and see the group empty.
        // qemu refuses this. Then init reaps them, as on other systems.
        #[cfg(target_os = "linux")]
        let _ = nix::sys::prctl::set_child_subreaper(true);
        let (guard_pid, guard) = guard::spawn(relaunch)?;
        send_deadline(&guard, lease);
        let mut process = Command::new(&command[0]);
        let output = detached.map(|detached| detached.prepare(&mut process)).transpose()?;
        if detached.is_none() {
            process.process_group(0);
        }
        process.args(&command[1..]).envs(variables.iter().cloned());
        process.env("TICKLEASE_FENCE", lease.fence().to_string());
        sys::announce_group(&mut process, guard.try_clone()?);
        let child = process.spawn().inspect_err(|_| send(&guard, &Message::Group(None)))?;
        let leader = Pid::from_raw(child.id().cast_signed());
        reaper::follow(leader);
        Ok(Self { leader, guard, guard_pid, has_own_session: detached.is_some(), output })
    }

    fn other_groups(&self) -> BTreeSet<Pid> {
        if self.has_own_session {
            groups_in_session_of(self.leader)
        } else {
            other_groups(self.leader, self.guard_pid)
        }
    }

    pub(super) fn follow(&self, lease: &Lease) {
        send_deadline(&self.guard, lease);
    }

    pub(super) fn signal(&self, signal: Signal) {
        for group in self.other_groups().into_iter().chain([self.leader]) {
            let _ = killpg(group, signal);
        }
    }

    /// Reaps every child that has ended, and returns the leader's next change, if it has one.
    pub(super) fn leader_change(&self) -> Option<WaitStatus> {
        reaper::next_change(self.leader)
    }

    /// Once this is true the guard stands down, as the group's id may be given to another.
    pub(super) fn is_gone(&self) -> bool {
        let gone = killpg(self.leader, None) == Err(Errno::ESRCH) && self.other_groups().is_empty();
        if gone {
            send(&self.guard, &Message::Group(None));
        }
        gone
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        reaper::forget(self.leader);
    }
}

fn send_deadline(guard: &PipeWriter, lease: &Lease) {
    // The clock is read first, so a pause in between makes the deadline earlier, never later.
    send(guard, &Message::Deadline(SystemClock::new().monotonic() + lease.remaining()));
}

fn send(mut guard: &PipeWriter, message: &Message) {
    let _ = guard.write_all(&message.encode());
}
