//! Lets all who ask the same question at about the same time share one answer.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::OnceCell, time::Instant};

type Slots<K, V> = BTreeMap<K, Arc<OnceCell<(ticklease::Result<V>, Instant)>>>;

/// An error is shared too, so that a store in trouble is not asked more often.
pub(super) struct Cache<K, V> {
    lifetime: Duration,
    slots: Mutex<Slots<K, V>>,
}

impl<K: Ord, V: Clone> Cache<K, V> {
    pub(super) fn new(lifetime: Duration) -> Self {
        Self { lifetime, slots: Mutex::default() }
    }

    pub(super) async fn get(
        &self,
        key: K,
        read: impl Future<Output = ticklease::Result<V>>,
    ) -> ticklease::Result<V> {
        let slot = {
            let (mut slots, now) = (self.slots.lock(), Instant::now());
            slots.retain(|_, slot| match slot.get() {
                Some((_, read_at)) => now - *read_at < self.lifetime,
                None => Arc::strong_count(slot) > 1,
            });
            slots.entry(key).or_default().clone()
        };
        slot.get_or_init(|| async { (read.await, Instant::now()) }).await.0.clone()
    }

    pub(super) fn forget(&self, is_stale: impl Fn(&K) -> bool) {
        self.slots.lock().retain(|key, _| !is_stale(key));
    }
}
