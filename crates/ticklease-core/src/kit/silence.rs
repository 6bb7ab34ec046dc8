use std::{panic::UnwindSafe, pin::pin, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{Error, Result, format_duration};

/// Notices that a connection which used to answer has stopped, as when a gateway forgets it.
#[derive(Debug, Clone, Default)]
pub struct Silence(Arc<Mutex<Option<Answer>>>);

// The answer is replaced whole, so no panic leaves half of one. A `Pool` has the trait through this.
impl UnwindSafe for Silence {}

#[derive(Debug, Clone, Copy)]
struct Answer {
    at: Instant,
    took: Duration,
}

impl Silence {
    /// For a connection that has just answered.
    pub(super) fn broken() -> Self {
        Self(Arc::new(Mutex::new(Some(Answer { at: Instant::now(), took: Duration::ZERO }))))
    }

    /// Awaits `call`, unless its connection answers nothing for a third of `timeout`. That leaves
    /// the client time to try a new one. A new connection gets all of `timeout`, and one that was
    /// slow twice what it last took, so that a slow store is not met with ever more connections.
    pub async fn watch<T>(&self, timeout: Duration, call: impl Future<Output = T>) -> Result<T> {
        let (sent, mut call) = (Instant::now(), pin!(call));
        loop {
            let (quiet, limit) = match *self.0.lock() {
                Some(last) => (last.at.max(sent).elapsed(), (timeout / 3).max(last.took * 2)),
                None => (sent.elapsed(), timeout),
            };
            if quiet >= limit {
                let limit = format_duration(Duration::from_millis(limit.as_millis() as u64));
                return Err(Error::unavailable(format!(
                    "a connection was silent for {limit}; check the network and the store's load"
                )));
            }
            if let Ok(output) = tokio::time::timeout(limit - quiet, &mut call).await {
                *self.0.lock() = Some(Answer { at: Instant::now(), took: sent.elapsed() });
                return Ok(output);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn answers_after(silence: &Silence, millis: u64) -> bool {
        let call = tokio::time::sleep(Duration::from_millis(millis));
        silence.watch(Duration::from_secs(6), call).await.is_ok()
    }

    #[tokio::test(start_paused = true)]
    async fn a_quick_connection_is_given_up_early_and_a_new_or_slow_one_is_not() {
        let silence = Silence::default();
        assert!(answers_after(&silence, 5000).await && answers_after(&silence, 5000).await);
        assert!(answers_after(&silence, 1).await && !answers_after(&silence, 2001).await);
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_call_is_awaited_while_others_on_its_connection_are_answered() {
        let silence = Silence::broken();
        let answered = tokio::join!(answers_after(&silence, 3000), answers_after(&silence, 1500));
        assert_eq!(answered, (true, true));
    }
}
