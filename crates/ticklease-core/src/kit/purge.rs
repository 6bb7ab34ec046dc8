use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Says when an acquire should also purge abandoned entries. Only acquires make them, so
/// purging along with acquires keeps their number bounded without a task of its own.
#[derive(Debug, Default)]
pub struct PurgeTimer(Mutex<Option<Instant>>);

impl PurgeTimer {
    /// The most entries that one purge should delete, so that it delays its acquire little.
    pub const BATCH: usize = 1000;
    const INTERVAL: Duration = Duration::from_secs(10);

    /// True for the first call, and then once every 10 seconds.
    pub fn is_due(&self) -> bool {
        let (mut next, now) = (self.0.lock(), Instant::now());
        let due = next.is_none_or(|next| next <= now);
        if due {
            *next = Some(now + Self::INTERVAL);
        }
        due
    }

    /// Reports how many entries a purge deleted. After a full batch the next is due at once.
    pub fn purged(&self, count: usize) {
        if count >= Self::BATCH {
            *self.0.lock() = None;
        }
    }
}
