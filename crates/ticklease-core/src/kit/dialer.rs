use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::{Error, ErrorKind, Result};

/// Short enough that a call's three tries fit well into its timeout.
const PAUSE: Duration = Duration::from_millis(50);

/// Opens a client's connections, and spares a server that turns them away.
///
/// After a failure, one attempt starts every 50 ms, and the calls that were waiting when it began
/// share its error. No call gets an error from before its time, so the first call after the
/// server's return succeeds. A [`Pool`](super::Pool) and a [`Multiplex`](super::Multiplex) each
/// have one.
#[derive(Debug, Default)]
pub struct Dialer(Mutex<Option<Failure>>);

#[derive(Debug)]
struct Failure {
    error: Error,
    began: Instant,
    next_attempt: Instant,
}

impl Dialer {
    /// Runs `connect` in its turn, for a call that has wanted a connection since `asked`.
    pub async fn dial<C, F>(&self, asked: Instant, connect: impl FnOnce() -> F) -> Result<C>
    where
        F: Future<Output = Result<C>>,
    {
        while let Some(next_attempt) = self.wait_for_turn(asked)? {
            sleep_until(next_attempt).await;
        }
        let began = Instant::now();
        let connected = connect().await;
        match &connected {
            Ok(_) => *self.0.lock() = None,
            // The caller has gone, which says nothing of the server.
            Err(error) if error.kind() == ErrorKind::Closed => {}
            Err(error) => {
                let mut last = self.0.lock();
                let next_attempt = last.as_ref().map_or(began, |last| last.next_attempt);
                let next_attempt = next_attempt.max(began + PAUSE);
                *last = Some(Failure { error: error.clone(), began, next_attempt });
            }
        }
        connected
    }

    /// Returns when to ask again, or `None` if the turn is now the caller's.
    fn wait_for_turn(&self, asked: Instant) -> Result<Option<Instant>> {
        let now = Instant::now();
        match &mut *self.0.lock() {
            None => Ok(None),
            Some(last) if last.began > asked => Err(last.error.clone()),
            Some(last) if now < last.next_attempt => Ok(Some(last.next_attempt)),
            Some(last) => {
                last.next_attempt = now + PAUSE;
                Ok(None)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::future::join_all;

    use super::*;

    async fn refused() -> Result<()> {
        Err(Error::unavailable("refused"))
    }

    #[tokio::test(start_paused = true)]
    async fn calls_that_wait_share_one_attempt_after_the_pause() {
        let (dialer, start, attempts) = (Dialer::default(), Instant::now(), Cell::new(0));
        dialer.dial(start, refused).await.unwrap_err();
        let connect = || {
            attempts.set(attempts.get() + 1);
            assert_eq!(start.elapsed(), PAUSE);
            refused()
        };
        let results = join_all((0..20).map(|_| dialer.dial(start, connect))).await;
        assert_eq!((results, attempts.get()), (vec![refused().await; 20], 1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_later_call_gets_no_old_error_and_its_success_ends_the_pauses() {
        let (dialer, start) = (Dialer::default(), Instant::now());
        dialer.dial(start, refused).await.unwrap_err();
        for _ in 0..3 {
            dialer.dial(Instant::now(), || async { Ok(()) }).await.unwrap();
        }
        assert_eq!(start.elapsed(), PAUSE);
    }

    #[tokio::test(start_paused = true)]
    async fn an_attempt_that_hangs_or_is_given_up_fails_no_other_call() {
        let (dialer, start) = (Dialer::default(), Instant::now());
        dialer.dial(start, refused).await.unwrap_err();
        dialer.dial::<(), _>(start, || async { Err(Error::closed()) }).await.unwrap_err();
        let hanging = dialer.dial::<(), _>(start, std::future::pending);
        tokio::select! {
            biased;
            _ = hanging => unreachable!(),
            connected = dialer.dial(start, || async { Ok(()) }) => connected.unwrap(),
        }
    }
}
