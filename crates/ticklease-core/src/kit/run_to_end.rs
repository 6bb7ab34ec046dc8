use std::{
    pin::Pin,
    task::{Context, Poll},
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::runtime::Handle;

/// Runs `future` in the caller's task. If the caller drops it, it goes on as a task of `runtime`.
pub fn run_to_end<T: Send + 'static>(
    runtime: Handle,
    future: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = T> + Send + 'static {
    SpawnOnDrop { future: Some(future.boxed()), runtime }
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
