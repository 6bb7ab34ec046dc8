//! The guard: a second process that kills the command's group if ticklease dies, or is stopped
//! or stuck until the lease's deadline.

use std::{
    ffi::OsString,
    io::{self, PipeWriter},
    os::{fd::AsFd, unix::process::CommandExt},
    process::{Command, Stdio},
    time::Duration,
};

use nix::{
    errno::Errno,
    fcntl::{FcntlArg, OFlag, fcntl},
    poll::{PollFd, PollFlags, poll},
    sys::signal::{SigSet, Signal, killpg},
    unistd::{self, Pid},
};
use ticklease::{Clock, SystemClock};

use super::family::{groups_in_session_of, other_groups};
use crate::exit;

pub(crate) const GUARD_ARGUMENT: &str = "--internal-guard";

/// What goes down the pipe. Each is written whole, being far below the pipe's atomic size.
pub(super) enum Message {
    /// The group to kill, or `None` once it is gone.
    Group(Option<Pid>),
    /// When to kill it, on the monotonic clock, which all processes share.
    Deadline(Duration),
}

impl Message {
    pub(super) fn encode(&self) -> [u8; 8] {
        // Groups are negative, as they are for kill.
        let number = match self {
            Self::Group(group) => -i64::from(group.map_or(0, Pid::as_raw)),
            Self::Deadline(deadline) => {
                i64::try_from(deadline.as_micros()).unwrap_or(i64::MAX).max(1)
            }
        };
        number.to_ne_bytes()
    }

    fn decode(bytes: [u8; 8]) -> Self {
        match i64::from_ne_bytes(bytes) {
            micros @ 1.. => Self::Deadline(Duration::from_micros(micros.unsigned_abs())),
            group => Self::Group(
                i32::try_from(group.unsigned_abs()).ok().filter(|pid| *pid > 1).map(Pid::from_raw),
            ),
        }
    }
}

/// Starts a guard, which lives until the pipe is closed.
pub(super) fn spawn(relaunch: &[OsString]) -> io::Result<(Pid, PipeWriter)> {
    let (program, arguments) = relaunch.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let (reader, writer) = io::pipe()?;
    // A guard that is stopped must not block the renewals.
    fcntl(&writer, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    let mut command = Command::new(program);
    command.args(arguments).arg(GUARD_ARGUMENT).process_group(0);
    let spawned = command.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    spawned
        .map(|guard| (Pid::from_raw(guard.id().cast_signed()), writer))
        .map_err(|error| io::Error::other(format!("its guard did not start: {error}")))
}

/// The guard's whole life.
pub(crate) fn guard() -> u8 {
    // A service manager signals every process of the service, and the guard must outlast the rest.
    let _ = SigSet::all().thread_block();
    let (stdin, clock) = (io::stdin(), SystemClock::new());
    let (mut group, mut deadline) = (None, Duration::MAX);
    loop {
        // In short turns, as poll's timer stands still while the host is suspended.
        let left = deadline.saturating_sub(clock.monotonic()).min(Duration::from_millis(200));
        let mut bytes = [0; 8];
        match poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], left.as_millis() as u8) {
            Ok(0) if group.is_some() && left < Duration::from_millis(1) => break,
            Ok(0) | Err(Errno::EINTR) => {}
            Ok(_) if unistd::read(&stdin, &mut bytes) == Ok(bytes.len()) => {
                match Message::decode(bytes) {
                    Message::Group(new) => group = new,
                    Message::Deadline(new) => deadline = new,
                }
            }
            _ => break,
        }
    }
    if let Some(group) = group {
        let others = other_groups(group, Pid::this()).into_iter();
        for group in others.chain(groups_in_session_of(group)).chain([group]) {
            let _ = killpg(group, Signal::SIGKILL);
        }
    }
    exit::OK
}
