//! The signals that ticklease catches, to pass them on or to stop cleanly.

use std::{future::poll_fn, io, task::Poll};

use nix::{
    libc,
    sys::signal::{Signal, raise},
};
use tokio::{
    signal::unix::{self, SignalKind},
    sync::watch,
};

pub(crate) struct Signals {
    caught: Vec<(Signal, unix::Signal)>,
    /// Each change of it counts as a TERM.
    told_to_end: Option<watch::Receiver<()>>,
}

impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        use Signal::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
        let signals =
            [SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCHLD].into_iter();
        // Under nohup, a hang-up must stay ignored, for the command too.
        Self::only(signals.filter(|signal| *signal != SIGHUP || !is_ignored(SIGHUP)))
    }

    pub(crate) fn only(signals: impl IntoIterator<Item = Signal>) -> io::Result<Self> {
        let stream = |signal| Ok((signal, unix::signal(SignalKind::from_raw(signal as i32))?));
        let caught = signals.into_iter().map(stream).collect::<io::Result<_>>()?;
        Ok(Self { caught, told_to_end: None })
    }

    /// For one of several commands, which leaves it to another task what a signal means.
    pub(crate) fn relayed(told_to_end: watch::Receiver<()>) -> io::Result<Self> {
        Ok(Self { told_to_end: Some(told_to_end), ..Self::only([Signal::SIGCHLD])? })
    }

    pub(crate) async fn next(&mut self) -> Signal {
        let caught = poll_fn(|context| {
            let arrived = self.caught.iter_mut().find_map(|(signal, stream)| {
                stream.poll_recv(context).is_ready().then_some(*signal)
            });
            arrived.map_or(Poll::Pending, Poll::Ready)
        });
        let Some(told_to_end) = &mut self.told_to_end else { return caught.await };
        tokio::select! {
            signal = caught => signal,
            Ok(()) = told_to_end.changed() => Signal::SIGTERM,
        }
    }

    /// Awaits `wait` while no command runs, unless a signal asks ticklease to end.
    pub(crate) async fn unless_ended<T>(
        &mut self,
        wait: impl Future<Output = T>,
    ) -> Result<T, Signal> {
        let mut wait = std::pin::pin!(wait);
        loop {
            tokio::select! {
                biased;
                signal = self.next() => match signal {
                    Signal::SIGTSTP => _ = raise(Signal::SIGSTOP),
                    signal if asks_to_end(signal) => return Err(signal),
                    _ => {}
                },
                output = &mut wait => return Ok(output),
            }
        }
    }
}

pub(crate) fn asks_to_end(signal: Signal) -> bool {
    matches!(signal, Signal::SIGTERM | Signal::SIGINT | Signal::SIGHUP | Signal::SIGQUIT)
}

#[expect(unsafe_code)]
fn is_ignored(signal: Signal) -> bool {
    let mut current = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action, sigaction only writes to `current`, for which zeros are valid.
    unsafe {
        libc::sigaction(signal as i32, std::ptr::null(), current.as_mut_ptr());
        current.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
