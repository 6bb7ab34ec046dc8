use std::{
    sync::{Arc, Once},
    time::Duration,
};

use tokio_util::sync::CancellationToken;

use crate::{Key, WakeupHub, Wakeups};

/// Runs a backend's subscription to its store: from the first waiter on, again whenever it
/// breaks, and until the listener is closed or dropped.
#[derive(Debug)]
pub struct Listener {
    hub: Arc<WakeupHub>,
    started: Once,
    stop: CancellationToken,
}

impl Default for Listener {
    fn default() -> Self {
        Self { hub: Arc::default(), started: Once::new(), stop: CancellationToken::new() }
    }
}

impl Listener {
    const FIRST_PAUSE: Duration = Duration::from_millis(100);
    const LONGEST_PAUSE: Duration = Duration::from_secs(60);

    /// The hub, for waking this process's waiters without going through the store.
    pub fn hub(&self) -> &WakeupHub {
        &self.hub
    }

    /// Subscribes to `keys`. The first call spawns `listen`, which should subscribe to the
    /// store, call [`WakeupHub::set_listening`], pass notifications on, and return when it
    /// cannot go on. It must not own the listener, which would then never be dropped.
    pub fn subscribe<F, Fut>(&self, keys: &[Key], listen: F) -> Wakeups
    where
        F: Fn(Arc<WakeupHub>) -> Fut + Send + 'static,
        Fut: Future<Output: Send> + Send,
    {
        let wakeups = self.hub.subscribe(keys);
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return wakeups };
        self.started.call_once(|| {
            let hub = self.hub.clone();
            runtime.spawn(self.stop.clone().run_until_cancelled_owned(async move {
                let mut pause = Self::FIRST_PAUSE;
                loop {
                    listen(hub.clone()).await;
                    if hub.is_listening() {
                        pause = Self::FIRST_PAUSE;
                    }
                    hub.set_listening(false);
                    tokio::time::sleep(pause).await;
                    pause = (pause * 2).min(Self::LONGEST_PAUSE);
                }
            }));
        });
        wakeups
    }

    /// Ends the subscription.
    pub fn close(&self) {
        self.stop.cancel();
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.close();
    }
}
