use std::time::Duration;

use jiff::Timestamp;

/// The source of time. Tests and simulations replace it.
///
/// Sleeping is left to tokio's timer, so a simulated clock should follow tokio's paused time,
/// as [`VirtualClock`] does.
pub trait Clock: Send + Sync + 'static {
    /// Time since any fixed start. It never goes back, and counts while the host is suspended.
    fn monotonic(&self) -> Duration;

    /// The time of day. The client relies on it only with a store that has no clock.
    fn wall(&self) -> Timestamp;
}

/// The host's clocks.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct SystemClock;

impl SystemClock {
    /// The host's clocks.
    pub const fn new() -> Self {
        Self
    }
}

#[expect(clippy::disallowed_methods, reason = "the one place that reads the host's clocks")]
impl Clock for SystemClock {
    #[cfg(unix)]
    fn monotonic(&self) -> Duration {
        use rustix::time::{ClockId, clock_gettime};
        // `Instant` stands still while the host sleeps, and the lease expires all the same.
        #[cfg(any(target_os = "linux", target_os = "android"))]
        let now = clock_gettime(ClockId::Boottime);
        #[cfg(not(any(target_os = "linux", target_os = "android")))]
        let now = clock_gettime(ClockId::Monotonic);
        Duration::try_from(now).unwrap_or_default()
    }

    #[cfg(not(unix))]
    fn monotonic(&self) -> Duration {
        static START: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
        START.get_or_init(std::time::Instant::now).elapsed()
    }

    fn wall(&self) -> Timestamp {
        Timestamp::try_from(std::time::SystemTime::now()).unwrap_or(Timestamp::UNIX_EPOCH)
    }
}

/// A clock that follows tokio's, so that a test under `tokio::time::pause` runs days in an instant.
#[derive(Debug, Clone, Copy)]
pub struct VirtualClock {
    origin: tokio::time::Instant,
    start: Timestamp,
}

impl VirtualClock {
    /// A clock whose time of day is `start` now.
    pub fn starting_at(start: Timestamp) -> Self {
        Self { origin: tokio::time::Instant::now(), start }
    }
}

impl Clock for VirtualClock {
    fn monotonic(&self) -> Duration {
        self.origin.elapsed()
    }

    fn wall(&self) -> Timestamp {
        later(self.start, self.monotonic())
    }
}

/// `time` plus `duration`, or the end of time.
pub fn later(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}
