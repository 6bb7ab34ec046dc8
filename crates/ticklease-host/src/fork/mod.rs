//! Fork safety. A child has its parent's memory and descriptors, and none of its threads.
//!
//! So state is [per process](PerProcess), the child closes the parent's connections, and a runtime
//! can be made in a daemon that has closed every descriptor.

mod descriptors;
mod handlers;
mod per_process;
mod signal_socket;
mod sockets;

use std::io;

pub(crate) use handlers::generation;
pub use handlers::watch_forks;
pub(crate) use per_process::PerProcess;
use tokio::runtime::Runtime;

/// Calls `build`, which must start no thread. A forked child closes that runtime's connections.
pub(crate) fn build_runtime(
    build: impl FnOnce() -> io::Result<Runtime> + Send,
) -> io::Result<Runtime> {
    let runtime = signal_socket::provide(build)?;
    sockets::watch(&runtime);
    signal_socket::remember();
    Ok(runtime)
}
