use std::{
    pin::Pin,
    task::{Context, Poll},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{runtime::Handle, sync::oneshot};

use crate::{Error, Result};

/// Runs `future` in the caller's task. If the caller drops it, it goes on as a task of `runtime`.
pub fn run_to_end<T: Send + 'static>(
    runtime: Handle,
    future: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = T> + Send + 'static {
    SpawnOnDrop { future: Some(future.boxed()), runtime }
}

/// Like [`run_to_end`], for a call that first waits for a connection. That wait should end when
/// the caller goes, so the call gets a [`Caller`] to do it with.
pub async fn run_for_caller<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
    call: impl FnOnce(Caller) -> F,
) -> T {
    let (caller, _is_waiting) = oneshot::channel();
    run_to_end(Handle::current(), call(Caller(caller))).await
}

/// Whoever awaits a [`run_for_caller`].
#[derive(Debug)]
pub struct Caller(oneshot::Sender<()>);

impl Caller {
    /// Awaits `wait`, unless the caller goes first.
    pub async fn waits_for<T>(&mut self, wait: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.0.closed() => Err(Error::closed()),
            output = wait => output,
        }
    }
}

struct SpawnOnDrop<T: Send + 'static> {
    future: Option<BoxFuture<'static, T>>,
    runtime: Handle,
}

impl<T: Send + 'static> Future for SpawnOnDrop<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        // Taken out meanwhile, so that one that panics is not spawned.
        let Some(mut future) = self.future.take() else { return Poll::Pending };
        let poll = future.poll_unpin(context);
        self.future = poll.is_pending().then_some(future);
        poll
    }
}

impl<T: Send + 'static> Drop for SpawnOnDrop<T> {
    fn drop(&mut self) {
        if let Some(mut future) = self.future.take() {
            // The output is dropped first, so that a tracked future counts until that has cleaned up.
            self.runtime.spawn(async move { drop(future.as_mut().await) });
        }
    }
}
