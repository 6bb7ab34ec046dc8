//! Follows a running command: its signals, its lease's deadline and its end.

use std::{
    ffi::OsString,
    io::{IsTerminal, stdin, stdout},
    path::Path,
    time::Duration,
};

use nix::sys::{signal::Signal, wait::WaitStatus};
use ticklease::{Clock, Lease, SystemClock};

use super::{Ended, group::Group, terminal::Terminal};
use crate::{
    args::WorkArgs,
    exit,
    signals::{Signals, asks_to_end},
};

/// How long processes may take to die of KILL before the lease is left to expire.
const KILL_TAKES: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// ticklease stands in for one run of the command, which decides what a signal means.
    Once,
    /// Any signal that asks for an end stops the loop.
    Loop,
}

pub(super) struct Watch<'a> {
    group: Group,
    terminal: Terminal,
    lease: &'a Lease,
    mode: Mode,
    title: String,
    grace: Duration,
    drains: bool,
    /// Until when the command may go on undisturbed, though ticklease was asked to end.
    drain_until: Option<Duration>,
    /// Whether ticklease got a signal that asks for an end, whatever the command made of it.
    asked_to_end: bool,
    /// How long before the lease's deadline the group gets TERM.
    notice: Duration,
    /// The leader's exit status, and what to record of it.
    exited: Option<(u8, Option<String>)>,
    /// Until when what the leader left running may go on undisturbed.
    leftovers_until: Option<Duration>,
    kill_at: Option<Duration>,
    told_to_end: bool,
    /// Whether the command was ended for the lease's sake.
    cut_short: bool,
    interrupted: bool,
}

fn now() -> Duration {
    SystemClock::new().monotonic()
}

/// The program, and its script if it has one. Other arguments may be secrets, and are left out.
fn title(command: &[OsString]) -> String {
    let script = command.get(1).filter(|argument| Path::new(argument).is_file());
    let words = command.first().into_iter().chain(script).map(|word| word.to_string_lossy());
    words.collect::<Vec<_>>().join(" ")
}

impl<'a> Watch<'a> {
    pub(super) fn new(group: Group, lease: &'a Lease, work: &WorkArgs, mode: Mode) -> Self {
        let mut terminal = Terminal::new(group.leader);
        // Otherwise the command gets the terminal when it asks: a pager further down a pipe may
        // need it, and the loop wants Ctrl-C for itself.
        if mode == Mode::Once && stdin().is_terminal() && stdout().is_terminal() {
            terminal.lend();
        }
        let notice = work.grace.min(work.ttl / 3).min(work.max_hold.unwrap_or(Duration::MAX) / 10);
        let (exited, kill_at, told_to_end, cut_short, interrupted) = Default::default();
        Self {
            group,
            terminal,
            lease,
            mode,
            title: title(&work.command),
            grace: work.grace,
            drains: work.drain,
            drain_until: None,
            asked_to_end: false,
            notice,
            exited,
            leftovers_until: None,
            kill_at,
            told_to_end,
            cut_short,
            interrupted,
        }
    }

    pub(super) async fn until_gone(mut self, signals: &mut Signals) -> Ended {
        loop {
            while let Some(change) = self.group.leader_change() {
                self.leader_changed(change);
            }
            if self.exited.is_some() && self.group.is_gone() {
                return self.ended();
            }
            self.enforce();
            if self.kill_at.is_some_and(|kill_at| now() > kill_at.saturating_add(KILL_TAKES)) {
                tracing::error!("the command survived KILL, so its lease is left to expire");
                self.lease.let_expire();
                self.cut_short = true;
                return self.ended();
            }
            tokio::select! {
                biased;
                signal = signals.next() => self.receive(signal),
                () = self.lease.wait_lost(), if self.lease.is_held() => {}
                () = tokio::time::sleep(self.next_look()) => {}
            }
        }
    }

    fn leader_changed(&mut self, change: WaitStatus) {
        match change {
            WaitStatus::Exited(_, 0) => self.exited = Some((exit::OK, None)),
            WaitStatus::Exited(_, code) => {
                self.exited =
                    Some((code as u8, Some(format!("exit status {code} from {}", self.title))))
            }
            WaitStatus::Signaled(_, signal, _) => {
                self.exited = Some((
                    exit::of_signal(signal),
                    Some(format!("killed by {signal} while running {}", self.title)),
                ))
            }
            WaitStatus::Stopped(_, Signal::SIGTTIN | Signal::SIGTTOU) if self.terminal.lend() => {
                self.group.signal(Signal::SIGCONT)
            }
            WaitStatus::Stopped(_, signal)
                if signal != Signal::SIGSTOP || self.terminal.is_lent() =>
            {
                if signal == Signal::SIGTSTP || self.terminal.exists() {
                    self.terminal.suspend();
                }
                if self.lease.is_held() {
                    self.group.signal(Signal::SIGCONT);
                }
            }
            _ => {}
        }
        if let Some((status, _)) = self.exited {
            // Ctrl-C went to the command alone.
            self.interrupted |=
                self.terminal.is_lent() && status == exit::of_signal(Signal::SIGINT);
            // If ticklease was stopped, it is the guard that ended the command.
            self.cut_short |= !self.lease.is_held();
            // From here on Ctrl-C has to reach ticklease: a shell's background jobs ignore it.
            self.terminal.take_back();
            if !self.interrupted && !self.cut_short {
                self.leftovers_until = Some(now().saturating_add(self.grace));
            }
        }
    }

    fn enforce(&mut self) {
        self.group.follow(self.lease);
        if self.drain_until.take_if(|until| *until <= now()).is_some() && !self.told_to_end {
            tracing::warn!("the command has not finished within --grace, so it gets TERM");
            self.forward(Signal::SIGTERM);
        }
        let remaining = self.lease.remaining();
        let lease_is_ending = !self.lease.is_held() || remaining <= self.notice;
        self.cut_short |= lease_is_ending && self.exited.is_none();
        match self.leftovers_until {
            Some(_) if !self.lease.is_held() => {
                self.cut_short = true;
                self.leftovers_until = None;
            }
            Some(_) if lease_is_ending => self.end_leftovers("the lease is about to end"),
            Some(_) if self.was_signalled() => self.end_leftovers("a signal ended the command"),
            Some(until) if until <= now() => self.end_leftovers("--grace is over"),
            _ => {}
        }
        let is_over = self.exited.is_some() && self.leftovers_until.is_none();
        if (lease_is_ending || is_over) && !std::mem::replace(&mut self.told_to_end, true) {
            self.group.signal(Signal::SIGTERM);
            self.group.signal(Signal::SIGCONT);
            self.kill_within(self.grace);
        }
        if remaining.is_zero() {
            self.kill_within(Duration::ZERO);
        }
        if self.kill_at.is_some_and(|kill_at| kill_at <= now()) {
            self.group.signal(Signal::SIGKILL);
        }
    }

    /// Whether the leader's status tells of a signal that asks for an end.
    fn was_signalled(&self) -> bool {
        let status = self.exited.as_ref().map(|exited| exited.0);
        Signal::iterator().any(|it| asks_to_end(it) && status == Some(exit::of_signal(it)))
    }

    /// Ends the wait for what the command left running, if there is one.
    fn end_leftovers(&mut self, reason: &str) {
        if self.leftovers_until.take().is_some() {
            tracing::warn!(
                "what the command left running is ended unfinished, as {reason}; make the command wait for its children"
            );
        }
    }

    fn kill_within(&mut self, wait: Duration) {
        self.kill_at = Some(now().saturating_add(wait).min(self.kill_at.unwrap_or(Duration::MAX)));
    }

    /// Often enough that the guard hears of each renewal long before the old deadline.
    fn next_look(&self) -> Duration {
        let until_notice = self.lease.remaining().saturating_sub(self.notice);
        let is_ending = self.kill_at.or(self.drain_until).is_some() || self.exited.is_some();
        let pause = if is_ending { Duration::from_millis(10) } else { until_notice / 4 };
        pause.clamp(Duration::from_millis(1), Duration::from_secs(1))
    }

    fn receive(&mut self, signal: Signal) {
        if asks_to_end(signal) {
            let is_first = !std::mem::replace(&mut self.asked_to_end, true);
            self.drain_until = (self.drains && is_first).then(|| now().saturating_add(self.grace));
            if self.drain_until.is_some() {
                return tracing::info!("got {signal}; the command has --grace to finish");
            }
        }
        self.forward(signal);
    }

    fn forward(&mut self, signal: Signal) {
        if signal != Signal::SIGCHLD {
            self.group.signal(signal);
        }
        if asks_to_end(signal) {
            self.end_leftovers(&format!("ticklease got {signal}"));
        }
        // With the leader gone, no stop of its own will tell ticklease to follow.
        if signal == Signal::SIGTSTP && self.exited.is_some() {
            self.terminal.suspend();
            if self.lease.is_held() {
                self.group.signal(Signal::SIGCONT);
            }
        }
        if signal == Signal::SIGTERM || (self.mode == Mode::Loop && asks_to_end(signal)) {
            self.interrupted = true;
            self.kill_within(self.grace);
        }
    }

    fn ended(&mut self) -> Ended {
        let (status, failure) = self.exited.take().unwrap_or_default();
        let interrupted = self.interrupted || self.asked_to_end;
        if !self.cut_short {
            return Ended { status, failure, must_report: false, interrupted };
        }
        let cause = self.lease.ensure_held().map_or_else(
            |lost| lost.to_string(),
            |()| {
                format!(
                    "the lease on {:?} was about to end: renewals failed, or --max-hold ran out",
                    self.lease.key()
                )
            },
        );
        let failure = Some(format!("the command was ended, as {cause}"));
        Ended { status: exit::LEASE_LOST, failure, must_report: true, interrupted }
    }
}
