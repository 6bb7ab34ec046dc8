//! The one source of chance.

use std::{ops::Range, time::Duration};

use parking_lot::Mutex;

pub(crate) struct Dice(Mutex<fastrand::Rng>);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Mutex::new(fastrand::Rng::with_seed(seed)))
    }

    pub(crate) fn below(&self, limit: u64) -> u64 {
        self.0.lock().u64(..limit)
    }

    pub(crate) fn percent(&self, chance: u64) -> bool {
        self.below(100) < chance
    }

    pub(crate) fn millis(&self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.0.lock().u64(range))
    }

    pub(crate) fn pick<T: Copy>(&self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }
}

impl ticklease::Entropy for Dice {
    fn draw(&self) -> ticklease::Result<u128> {
        Ok(self.0.lock().u128(..))
    }
}
