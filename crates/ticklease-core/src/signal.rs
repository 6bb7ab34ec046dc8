//! What a backend tells the client unasked.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::Key;

/// Ties leases to a connection: when the backend cuts it, their holders treat them as lost.
#[derive(Debug, Clone, Default)]
pub struct Tether(CancellationToken);

impl Tether {
    /// Tells every holder with a clone of this tether that its lease is lost.
    pub fn cut(&self) {
        self.0.cancel();
    }

    /// Whether the tether was cut.
    pub fn is_cut(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until the tether is cut.
    pub async fn wait_cut(&self) {
        self.0.cancelled().await;
    }
}

/// Hands a store's notifications to the waiters of one coordinator.
///
/// It starts out deaf. The backend calls [`set_listening`](Self::set_listening) whenever its
/// subscription starts or breaks.
#[derive(Debug, Default)]
pub struct WakeupHub {
    waiters: Mutex<HashMap<Key, Vec<Arc<Notify>>>>,
    listening: AtomicBool,
}

impl WakeupHub {
    /// Subscribes to `keys` until the result is dropped.
    pub fn subscribe(self: &Arc<Self>, keys: &[Key]) -> Wakeups {
        let notify = Arc::new(Notify::new());
        let mut waiters = self.waiters.lock();
        for key in keys {
            waiters.entry(key.clone()).or_default().push(notify.clone());
        }
        Wakeups { hub: Some(self.clone()), keys: keys.to_vec(), notify }
    }

    /// Wakes the waiters of `key`.
    pub fn wake(&self, key: &str) {
        self.waiters.lock().get(key).into_iter().flatten().for_each(|waiter| waiter.notify_one());
    }

    /// Whether notifications arrive.
    pub fn is_listening(&self) -> bool {
        self.listening.load(Ordering::Acquire)
    }

    /// Says whether notifications arrive. A change wakes every waiter, as some may have been lost.
    pub fn set_listening(&self, listening: bool) {
        if self.listening.swap(listening, Ordering::AcqRel) != listening {
            self.waiters.lock().values().flatten().for_each(|waiter| waiter.notify_one());
        }
    }
}

/// A subscription to hints that some keys were released.
#[derive(Debug)]
pub struct Wakeups {
    hub: Option<Arc<WakeupHub>>,
    keys: Vec<Key>,
    notify: Arc<Notify>,
}

impl Wakeups {
    /// A subscription that never wakes, so that the client polls.
    pub fn none() -> Self {
        Self { hub: None, keys: Vec::new(), notify: Arc::default() }
    }

    /// Whether hints are arriving now, so that polling can be rare.
    pub fn is_listening(&self) -> bool {
        self.hub.as_ref().is_some_and(|hub| hub.is_listening())
    }

    /// Waits for a hint. One that came since the last call counts.
    pub async fn woken(&self) {
        self.notify.notified().await;
    }
}

impl Drop for Wakeups {
    fn drop(&mut self) {
        let Some(hub) = &self.hub else { return };
        let mut waiters = hub.waiters.lock();
        for key in &self.keys {
            if let Some(list) = waiters.get_mut(key) {
                list.retain(|waiter| !Arc::ptr_eq(waiter, &self.notify));
                if list.is_empty() {
                    waiters.remove(key);
                }
            }
        }
    }
}
