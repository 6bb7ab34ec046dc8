//! Time and randomness, both injected.

use std::{sync::Arc, time::Duration};

use futures_util::future::Either;
use ticklease_core::{Clock, Error, LeaseId, ManualClock, Result, SystemClock, Timestamp};

/// The source of lease ids and of jitter. Simulations replace it with a seeded one.
///
/// No two clients of a store may draw the same lease id, so do not replace it in production.
pub trait Entropy: Send + Sync + 'static {
    /// 128 random bits.
    fn draw(&self) -> Result<u128>;
}

/// The operating system's generator. It has no state that a fork could copy.
pub(crate) struct SystemEntropy;

impl Entropy for SystemEntropy {
    #[expect(clippy::disallowed_methods, reason = "the one place that reads the host's randomness")]
    fn draw(&self) -> Result<u128> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes)
            .map_err(|e| Error::internal(format!("the system gives no random bytes: {e}")))?;
        Ok(u128::from_ne_bytes(bytes))
    }
}

#[derive(Clone)]
pub(crate) struct Env {
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) entropy: Arc<dyn Entropy>,
    /// The same clock, if only a test moves it.
    pub(crate) manual: Option<Arc<ManualClock>>,
}

impl Env {
    pub(crate) fn new(clock: Arc<dyn Clock>, entropy: Arc<dyn Entropy>) -> Self {
        Self { clock, entropy, manual: None }
    }

    /// One whose time passes by itself, for the waits that must end though no test moves it.
    pub(crate) fn moving(&self) -> Self {
        match self.manual {
            Some(_) => Self::new(Arc::new(SystemClock::new()), self.entropy.clone()),
            None => self.clone(),
        }
    }

    /// Keeps a manual clock from moving while `future` has something to do.
    pub(crate) fn track<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        match &self.manual {
            Some(clock) => Either::Left(clock.track(future)),
            None => Either::Right(future),
        }
    }

    /// The monotonic clock. Every `Duration` that names a moment is a reading of it.
    pub(crate) fn now(&self) -> Duration {
        self.clock.monotonic()
    }

    pub(crate) fn after(&self, wait: Duration) -> Duration {
        self.now().saturating_add(wait)
    }

    pub(crate) fn lease_id(&self) -> Result<LeaseId> {
        self.entropy.draw().map(LeaseId::new)
    }

    pub(crate) async fn sleep_until(&self, moment: Duration) {
        if let Some(clock) = &self.manual {
            // Boxed, so that the rare path does not make every wait's future large.
            return Box::pin(clock.sleep_until(moment)).await;
        }
        // tokio's timer stands still while the host is suspended, so it is trusted for a second.
        while let Some(left) = moment.checked_sub(self.now()).filter(|left| !left.is_zero()) {
            tokio::time::sleep(left.min(Duration::from_secs(1))).await;
        }
    }

    pub(crate) async fn sleep(&self, wait: Duration) {
        self.sleep_until(self.after(wait)).await;
    }

    /// The future's output, or `None` if `moment` comes first.
    pub(crate) async fn before<T>(
        &self,
        moment: Duration,
        future: impl Future<Output = T>,
    ) -> Option<T> {
        tokio::select! {
            biased;
            output = future => Some(output),
            () = self.sleep_until(moment) => None,
        }
    }

    /// A random duration up to `limit`.
    pub(crate) fn up_to(&self, limit: Duration) -> Duration {
        let share = self.entropy.draw().unwrap_or(0) as u16;
        limit / (1 << 16) * u32::from(share)
    }

    /// The pause before try number `tries + 1`: between half and all of [`doubled`].
    pub(crate) fn backoff(&self, tries: u32, first: Duration, longest: Duration) -> Duration {
        let half = doubled(tries, first, longest) / 2;
        half + self.up_to(half)
    }
}

/// `first`, doubled `times` times, up to `longest`.
pub(crate) fn doubled(times: u32, first: Duration, longest: Duration) -> Duration {
    first.saturating_mul(1 << times.min(30)).min(longest)
}

/// How much this host's clock may gain or lose on the store's in `span`. Quartz drifts by a
/// hundredth of this; a time daemon that is slewing, by more.
pub(crate) fn drift(span: Duration) -> Duration {
    span / 100
}

/// How long it is from `earlier` to `later`; zero if they are the other way round.
pub(crate) fn between(earlier: Timestamp, later: Timestamp) -> Duration {
    Duration::try_from(later.duration_since(earlier)).unwrap_or_default()
}

/// `time` less `duration`, or the start of time.
pub(crate) fn earlier(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_sub(duration).unwrap_or(Timestamp::MIN)
}

/// `time` as a tick has it. Bindings know no finer unit.
pub(crate) fn whole_micros(time: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(time.as_microsecond()).unwrap_or(time)
}
