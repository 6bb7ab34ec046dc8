//! Keeps the reading of files off the runtime's threads.

use crate::{Error, Result};

/// Does `work` on a thread that may block, as reading a file on a network's disk does.
pub async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|cause| Error::internal(format!("a thread did not finish its work: {cause}")))?
}
