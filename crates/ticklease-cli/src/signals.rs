//! The signals that ticklease catches, to pass them on or to stop cleanly.

use std::{future::poll_fn, io, task::Poll};

use nix::{
    libc,
    sys::signal::{Signal, raise},
};
use tokio::signal::unix::{self, SignalKind};

pub(crate) struct Signals(Vec<(Signal, unix::Signal)>);

impl Signals {
    pub(crate) fn catch() -> io::Result<Self> {
        use Signal::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2};
        let signals =
            [SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP, SIGCHLD].into_iter();
        // Under nohup, a hang-up must stay ignored, for the command too.
        let caught = signals.filter(|signal| *signal != SIGHUP || !is_ignored(SIGHUP));
        let streams =
            caught.map(|signal| Ok((signal, unix::signal(SignalKind::from_raw(signal as i32))?)));
        streams.collect::<io::Result<_>>().map(Self)
    }

    pub(crate) async fn next(&mut self) -> Signal {
        poll_fn(|context| {
            let arrived = self.0.iter_mut().find_map(|(signal, stream)| {
                stream.poll_recv(context).is_ready().then_some(*signal)
            });
            arrived.map_or(Poll::Pending, Poll::Ready)
        })
        .await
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
