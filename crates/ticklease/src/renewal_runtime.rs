//! The thread on which a process's leases are renewed, unless a client chooses another.

use std::panic::catch_unwind;

use parking_lot::Mutex;
use ticklease_core::{Error, Result, kit::ProcessLocal};
use tokio::runtime::{Builder, Handle, Runtime};

/// Started on first use and never stopped. A forked child has no such thread, and starts its own.
pub(crate) fn shared() -> Result<Handle> {
    static STARTED: ProcessLocal<Mutex<Option<Runtime>>> = ProcessLocal::new();
    Ok(match &mut *STARTED.get_or_init(Mutex::default).lock() {
        Some(runtime) => runtime.handle().clone(),
        none => none.insert(start()?).handle().clone(),
    })
}

/// Of the kind that has workers, on which a backend may call `block_in_place`.
fn start() -> Result<Runtime> {
    let build = || {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(1).thread_name("ticklease-renew").enable_all().build()
    };
    // tokio panics if the system refuses the thread.
    let built = catch_unwind(build).unwrap_or_else(|_| Err(std::io::ErrorKind::WouldBlock.into()));
    built.map_err(|cause| Error::internal(format!("ticklease's thread cannot start: {cause}")))
}
