//! Job control. Only the foreground process group may read the terminal, and the command has a
//! group of its own.

use std::fs::File;

use nix::{
    sys::signal::{SigSet, SigmaskHow, Signal, killpg, raise},
    unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp},
};

/// The controlling terminal, if there is one. Dropping this takes it back from the command.
pub(super) struct Terminal {
    tty: Option<File>,
    group: Pid,
    lent: bool,
}

impl Terminal {
    pub(super) fn new(group: Pid) -> Self {
        Self { tty: File::open("/dev/tty").ok(), group, lent: false }
    }

    pub(super) fn exists(&self) -> bool {
        self.tty.is_some()
    }

    /// Puts the command in the foreground if ticklease is there, and returns whether it has it.
    pub(super) fn lend(&mut self) -> bool {
        if self.tty.as_ref().is_some_and(|tty| tcgetpgrp(tty) == Ok(getpgrp())) {
            self.lent = self.set_foreground(self.group);
        }
        self.lent
    }

    pub(super) fn is_lent(&self) -> bool {
        self.lent
    }

    /// Stops ticklease too, so that the shell sees the job stop. Returns once it is continued.
    pub(super) fn suspend(&mut self) {
        if self.take_back() {
            // The terminal's signal went to the command's group in place of this one.
            let _ = killpg(getpgrp(), Signal::SIGSTOP);
            self.lend();
        } else {
            let _ = raise(Signal::SIGSTOP);
        }
    }

    pub(super) fn take_back(&mut self) -> bool {
        std::mem::take(&mut self.lent) && self.set_foreground(getpgrp())
    }

    fn set_foreground(&self, group: Pid) -> bool {
        // From the background this raises SIGTTOU, unless that is blocked.
        let Ok(mask) = SigSet::from(Signal::SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK) else {
            return false;
        };
        let done = self.tty.as_ref().is_some_and(|tty| tcsetpgrp(tty, group).is_ok());
        let _ = mask.thread_set_mask();
        done
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.take_back();
    }
}
