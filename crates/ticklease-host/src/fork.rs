//! What happens around `fork`.
#![expect(unsafe_code)]

use std::{
    cell::RefCell,
    sync::{
        Once,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    time::Duration,
};

use crate::{
    client,
    engine::engine,
    sockets::{self, Socket},
};

/// Each keeps a backend from opening connections until it is dropped.
type Pauses = Vec<Box<dyn Send>>;

static GENERATION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// From the forking thread's `prepare` to its `in_parent` or `in_child`.
    static PREPARED: RefCell<(Pauses, Vec<Socket>)> = RefCell::default();
}

/// How many forks lie between the first process that used ticklease and this one.
pub(crate) fn generation() -> u64 {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| {
        // SAFETY: the handlers are plain functions, and the library is never unloaded.
        _ = unsafe { nix::libc::pthread_atfork(Some(prepare), Some(in_parent), Some(in_child)) }
    });
    GENERATION.load(Ordering::Acquire)
}

extern "C" fn prepare() {
    let _ = std::panic::catch_unwind(|| {
        PREPARED.set((pause_clients().unwrap_or_default(), sockets::list()))
    });
}

/// The runtime needs nothing of the host's, so this can wait for it whatever locks the host holds.
fn pause_clients() -> Option<Pauses> {
    let clients = Some(client::connected()).filter(|clients| !clients.is_empty())?;
    let (sender, paused) = mpsc::channel();
    // One after the other, so that two threads that fork at once cannot each have half.
    let pause = async move {
        let mut pauses = Vec::new();
        for client in clients {
            pauses.push(client.prepare_fork().await);
        }
        pauses
    };
    engine().ok()?.spawn(true, pause, move |pauses| _ = sender.send(pauses));
    paused.recv_timeout(Duration::from_secs(10)).ok()
}

extern "C" fn in_parent() {
    let _ = PREPARED.try_with(RefCell::take);
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Ordering::AcqRel);
    if let Ok(prepared) = PREPARED.try_with(RefCell::take) {
        sockets::close(&prepared.1);
        std::mem::forget(prepared);
    }
}
