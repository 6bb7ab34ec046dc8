//! The command's process group.

use std::{
    ffi::OsString,
    io::{self, PipeWriter, Write},
    os::unix::process::CommandExt,
    process::Command,
};

use nix::{
    errno::Errno,
    sys::{
        signal::{Signal, killpg},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::Pid,
};
use ticklease::{Clock, Lease, SystemClock};

use super::{
    family::other_groups,
    guard::{self, Message},
    sys,
};

pub(super) struct Group {
    /// The command's process, which leads the group.
    pub(super) leader: Pid,
    guard: PipeWriter,
    guard_pid: Pid,
}

impl Group {
    pub(super) fn spawn(
        command: &[OsString],
        relaunch: &[OsString],
        lease: &Lease,
        variables: &[(&str, OsString)],
    ) -> io::Result<Self> {
        // Orphans come to this process, so that it can reap them and see the group empty.
        // qemu refuses this. Then init reaps them, as on other systems.
        #[cfg(target_os = "linux")]
        let _ = nix::sys::prctl::set_child_subreaper(true);
        let (guard_pid, guard) = guard::spawn(relaunch)?;
        send_deadline(&guard, lease);
        let mut process = Command::new(&command[0]);
        process.args(&command[1..]).process_group(0).envs(variables.iter().cloned());
        process.env("TICKLEASE_FENCE", lease.fence().to_string());
        sys::announce_group(&mut process, guard.try_clone()?);
        let child = process.spawn().inspect_err(|_| send(&guard, &Message::Group(None)))?;
        Ok(Self { leader: Pid::from_raw(child.id().cast_signed()), guard, guard_pid })
    }

    pub(super) fn follow(&self, lease: &Lease) {
        send_deadline(&self.guard, lease);
    }

    pub(super) fn signal(&self, signal: Signal) {
        for group in other_groups(self.leader, self.guard_pid).into_iter().chain([self.leader]) {
            let _ = killpg(group, signal);
        }
    }

    /// Reaps every child that has ended, and returns the leader's next change, if it has one.
    pub(super) fn leader_change(&self) -> Option<WaitStatus> {
        let next = || waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::WUNTRACED)).ok();
        std::iter::from_fn(next)
            .take_while(|status| status.pid().is_some())
            .find(|status| status.pid() == Some(self.leader))
    }

    /// Once this is true the guard stands down, as the group's id may be given to another.
    pub(super) fn is_gone(&self) -> bool {
        let gone = killpg(self.leader, None) == Err(Errno::ESRCH)
            && other_groups(self.leader, self.guard_pid).is_empty();
        if gone {
            send(&self.guard, &Message::Group(None));
        }
        gone
    }
}

fn send_deadline(guard: &PipeWriter, lease: &Lease) {
    // The clock is read first, so a pause in between makes the deadline earlier, never later.
    send(guard, &Message::Deadline(SystemClock::new().monotonic() + lease.remaining()));
}

fn send(mut guard: &PipeWriter, message: &Message) {
    let _ = guard.write_all(&message.encode());
}
