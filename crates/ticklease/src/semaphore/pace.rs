//! How long a waiter may go without looking at the queue. No I/O.
//!
//! It looks again when it expects to be half-way to the front. So the looks that one wait takes
//! grow only with the logarithm of the queue's length.

use std::time::Duration;

const SHORTEST: Duration = Duration::from_millis(5);
/// What each waiter ahead adds to the longest pause.
const PER_PLACE: Duration = Duration::from_millis(100);

pub(super) struct Pace {
    /// Its place when it last moved up, and when that was seen.
    last: Option<(u32, Duration)>,
    /// How long the queue takes to move by one place.
    step: Duration,
}

impl Pace {
    pub(super) fn new() -> Self {
        Self { last: None, step: SHORTEST }
    }

    /// The pause of the waiter at `place`, from 1. One that `will_be_woken` looks only in case
    /// that fails.
    pub(super) fn pause(&mut self, now: Duration, place: u32, will_be_woken: bool) -> Duration {
        let (before, since) = *self.last.get_or_insert((place, now));
        let waited = now.saturating_sub(since);
        if place < before {
            (self.step, self.last) = (waited / (before - place), Some((place, now)));
        } else {
            self.step = self.step.max(waited);
        }
        let [least, near, far] = match will_be_woken {
            true => [2, 2, 10].map(Duration::from_secs),
            false => [SHORTEST, Duration::from_millis(500), Duration::from_secs(5)],
        };
        let most = PER_PLACE.saturating_mul(place).clamp(near, far);
        (self.step.saturating_mul(place) / 2).clamp(least, most)
    }
}
