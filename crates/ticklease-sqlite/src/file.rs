//! Runs calls on the client's one connection.

use std::{sync::Arc, time::Duration};

use ticklease_core::{Clock, Error, ErrorKind, Result, SystemClock, kit::Lane};
use tokio::{
    runtime::Handle,
    sync::{Mutex, Semaphore, oneshot},
};

use crate::{config::Config, connection::Open, rows::Rows};

pub(crate) struct File {
    config: Config,
    /// SQLite lets waiting writers in by chance, which under load could starve a renewal. This
    /// lock is fair, and only two calls at a time wait for it, so a renewal waits for two at most.
    open: Mutex<Option<Open>>,
    calls: Arc<Semaphore>,
    renewals: Arc<Semaphore>,
}

impl File {
    pub(crate) fn new(config: Config) -> Arc<Self> {
        let [calls, renewals] = [2, 2].map(|places| Arc::new(Semaphore::new(places)));
        Arc::new(Self { config, open: Mutex::new(None), calls, renewals })
    }

    /// Runs `call`, and again while the file is busy. It has a thread to itself: a transaction
    /// locks out every other writer of the file, so it must not depend on the caller's runtime.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        lane: Lane,
        call: impl AsyncFn(Rows<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (clock, timeout) = (SystemClock::new(), self.config.timeout);
        // A little short of the client's timeout, so that the error names the cause.
        let end = clock.monotonic().saturating_add(timeout - timeout / 12);
        let places = if lane == Lane::Renewals { &self.renewals } else { &self.calls };
        let place = places.clone().acquire_owned().await.map_err(|_| Error::closed())?;
        let (file, (answer, answered)) = (self.clone(), oneshot::channel());
        tokio::task::spawn_blocking(move || {
            let _place = place;
            while !answer.is_closed() {
                let result = Handle::current().block_on(file.try_once(&call));
                if !is_busy(&result) || clock.monotonic() >= end {
                    return drop(answer.send(result));
                }
                // A race to switch to WAL fails at once, without SQLite's own wait.
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        answered.await.map_err(|_| Error::internal("the SQLite driver failed"))?
    }

    async fn try_once<T>(&self, call: &impl AsyncFn(Rows<'_>) -> Result<T>) -> Result<T> {
        let Config { path, namespace, .. } = &self.config;
        let mut slot = self.open.lock().await;
        if let Some(stale) = slot.take_if(|open| !open.is_at(path)) {
            stale.close(path).await;
        }
        let mut open = match slot.take() {
            Some(open) => open,
            None if self.calls.is_closed() => return Err(Error::closed()),
            None => Open::new(path).await?,
        };
        let result = call(Rows { connection: &mut open.connection, namespace }).await;
        if result.is_ok() || is_busy(&result) {
            *slot = Some(open);
        } else {
            open.close(path).await;
        }
        result
    }

    pub(crate) async fn close(&self) {
        self.calls.close();
        self.renewals.close();
        if let Some(open) = self.open.lock().await.take() {
            open.close(&self.config.path).await;
        }
    }
}

fn is_busy<T>(result: &Result<T>) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout)
}
