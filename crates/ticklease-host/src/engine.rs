//! The runtime, and who drives it.
//!
//! One thread of the library's does, as a rule. Handing a call to it and back costs two thread
//! switches, more than a round trip to Redis. So a blocking caller that is alone drives the
//! runtime itself, for a few milliseconds at most. The library's thread stands by meanwhile, and
//! takes over as soon as such calls stop or anyone else waits.

use std::{
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::Duration,
};

use ticklease::{Error, Result};
use tokio::{
    runtime::{Builder, EnterGuard, Handle, Runtime},
    sync::Notify,
};

use crate::{caller, log, process::PerProcess, signal_socket, sockets};

/// The longest that a caller drives, with its signals held back.
const TURN: Duration = Duration::from_millis(5);
/// How often the library's thread looks whether callers still drive.
const STANDBY: Duration = Duration::from_millis(2);

/// After this many looks it takes a turn all the same, so that no run of calls can starve the loops.
const LOOKS: usize = 25;

pub(crate) struct Engine {
    runtime: Runtime,
    /// Does nothing else, on a thread of its own, so that no work and no caller can delay it.
    renewals: Runtime,
    thread: OnceLock<Result<Thread>>,
    /// Asks the library's thread to stand by.
    wanted: Notify,
    stands_by: AtomicBool,
    /// Asks it to drive again.
    recalled: AtomicBool,
    is_borrowed: AtomicBool,
    was_borrowed: AtomicBool,
    /// Spawned calls whose results must not wait for the end of a standby.
    urgent: AtomicUsize,
}

/// This process's engine, started on first use and never stopped.
pub(crate) fn engine() -> Result<&'static Engine> {
    static ENGINE: PerProcess<OnceLock<Result<Engine>>> = PerProcess::new();
    let engine = ENGINE.get_or_default().get_or_init(Engine::new).as_ref().map_err(Error::clone)?;
    engine.thread.get_or_init(|| engine.start()).as_ref().map_err(Error::clone)?;
    Ok(engine)
}

fn cannot_start(cause: std::io::Error) -> Error {
    Error::internal(format!("ticklease's thread cannot start: {cause}"))
}

/// A runtime that can be made in a daemon, and whose connections a forked child closes.
fn new_runtime() -> Result<Runtime> {
    let build =
        || Builder::new_current_thread().thread_name("ticklease").enable_io().enable_time().build();
    let runtime = signal_socket::provide(build).map_err(cannot_start)?;
    sockets::watch(&runtime);
    signal_socket::remember();
    Ok(runtime)
}

impl Engine {
    fn new() -> Result<Self> {
        log::install();
        let (runtime, renewals) = (new_runtime()?, new_runtime()?);
        let (thread, wanted, stands_by, recalled, is_borrowed, was_borrowed, urgent) =
            Default::default();
        Ok(Self {
            runtime,
            renewals,
            thread,
            wanted,
            stands_by,
            recalled,
            is_borrowed,
            was_borrowed,
            urgent,
        })
    }

    fn start(&'static self) -> Result<Thread> {
        // Signals are the host's. The thread, and those that it starts, inherit the mask.
        let _masked = caller::SignalsHeld::new();
        let builder = |name: &str| thread::Builder::new().name(name.into()).stack_size(4 << 20);
        let renew = || self.renewals.block_on(std::future::pending::<()>());
        builder("ticklease-renew").spawn(renew).map_err(cannot_start)?;
        Ok(builder("ticklease").spawn(|| self.serve()).map_err(cannot_start)?.thread().clone())
    }

    pub(crate) fn renewals(&self) -> Handle {
        self.renewals.handle().clone()
    }

    fn serve(&self) {
        loop {
            self.runtime.block_on(async {
                tokio::task::yield_now().await;
                self.wanted.notified().await;
            });
            self.stands_by.store(true, SeqCst);
            let is_needed = || {
                self.recalled.swap(false, SeqCst)
                    || self.urgent.load(SeqCst) > 0
                    || !self.was_borrowed.swap(false, SeqCst)
            };
            (0..LOOKS).take_while(|_| !is_needed()).for_each(|_| thread::park_timeout(STANDBY));
            self.stands_by.store(false, SeqCst);
        }
    }

    /// The runtime's context, unless this thread's locals are gone, as in an `atexit` handler.
    pub(crate) fn enter(&self) -> Option<EnterGuard<'_>> {
        let is_gone = Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed());
        (!is_gone).then(|| self.runtime.enter())
    }

    /// Drives the runtime on this thread until `call` is done. `None` if others are waiting
    /// too, or if it takes longer than a turn. The caller holds its signals back.
    pub(crate) fn drive<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        if self.urgent.load(SeqCst) > 0 || self.is_borrowed.swap(true, SeqCst) {
            return None;
        }
        self.recalled.store(false, SeqCst);
        self.was_borrowed.store(true, SeqCst);
        if !self.stands_by.load(SeqCst) {
            self.wanted.notify_one();
        }
        let output = self.runtime.block_on(async { tokio::time::timeout(TURN, call).await.ok() });
        self.is_borrowed.store(false, SeqCst);
        output
    }

    /// Runs `call` as a task, and gives `done` its output.
    pub(crate) fn spawn<T>(
        &'static self,
        is_urgent: bool,
        call: impl Future<Output = T> + Send + 'static,
        done: impl FnOnce(T) + Send + 'static,
    ) {
        self.urgent.fetch_add(is_urgent.into(), SeqCst);
        self.runtime.spawn(async move {
            let output = call.await;
            self.urgent.fetch_sub(is_urgent.into(), SeqCst);
            done(output);
        });
        self.recalled.store(true, SeqCst);
        if let (true, Some(Ok(thread))) = (self.stands_by.load(SeqCst), self.thread.get()) {
            thread.unpark();
        }
    }
}
