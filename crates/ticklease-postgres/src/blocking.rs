//! Keeps the reading of files off the runtime's threads.

use ticklease_core::{Error, Result};

/// Does work that blocks, such as reading a file on a network's disk.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|cause| Error::unavailable(format!("cannot read a file: {cause}")))?
}
