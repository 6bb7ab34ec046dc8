//! The process's two single-threaded runtimes, each with a thread of its own. One only renews
//! leases, so that no call can delay that. The other does the rest.

mod caller_driven;

use std::{
    io,
    mem::ManuallyDrop,
    ops::Deref,
    sync::OnceLock,
    thread::{self, JoinHandle},
};

use ticklease::{Error, Result};
use tokio::runtime::{Builder, Handle};

use self::caller_driven::SharedRuntime;
use crate::{
    fork::{self, PerProcess},
    log,
    signals::SignalsHeld,
};

/// What a call waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waits {
    /// Nothing outside this process: it uses no socket, and starts no thread.
    InMemory,
    /// The store. Its caller notices every millisecond.
    ForStore,
    /// Something that may take as long as a loop or a lease lasts.
    ForEvent,
}

pub(crate) struct Runtime {
    calls: SharedRuntime,
    renewals: tokio::runtime::Runtime,
    threads: OnceLock<Result<()>>,
}

/// This process's runtime, started on first use and never stopped.
pub(crate) fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: PerProcess<OnceLock<Result<Runtime>>> = PerProcess::new();
    let runtime = RUNTIME.get_or_default().get_or_init(|| Runtime::new().map_err(cannot_start));
    let runtime = runtime.as_ref().map_err(Error::clone)?;
    runtime.threads.get_or_init(|| runtime.start().map_err(cannot_start)).clone()?;
    Ok(runtime)
}

fn cannot_start(cause: io::Error) -> Error {
    Error::internal(format!("ticklease's thread cannot start: {cause}"))
}

fn new_runtime() -> io::Result<tokio::runtime::Runtime> {
    fork::build_runtime(|| {
        Builder::new_current_thread().thread_name("ticklease").enable_io().enable_time().build()
    })
}

fn start_thread(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    // The thread, and those that it starts, inherit the mask.
    let _held = SignalsHeld::new();
    thread::Builder::new().name(name.into()).stack_size(4 << 20).spawn(body)
}

impl Runtime {
    fn new() -> io::Result<Self> {
        log::install();
        let calls = SharedRuntime::new(new_runtime()?);
        Ok(Self { calls, renewals: new_runtime()?, threads: OnceLock::new() })
    }

    fn start(&'static self) -> io::Result<()> {
        start_thread("ticklease-renew", || self.renewals.block_on(std::future::pending()))?;
        start_thread("ticklease", || self.calls.serve()).map(drop)
    }

    pub(crate) fn renewals(&self) -> Handle {
        self.renewals.handle().clone()
    }

    /// Runs `call` as a task, and gives `done` its output.
    pub(crate) fn spawn<T>(
        &'static self,
        waits: Waits,
        call: impl Future<Output = T> + Send + 'static,
        done: impl FnOnce(T) + Send + 'static,
    ) {
        self.calls.spawn(waits != Waits::ForEvent, call, done);
    }

    /// The output of `call`, if that can be had within a few milliseconds. If not, spawn the rest.
    pub(crate) fn run_briefly<T>(
        &self,
        waits: Waits,
        call: &mut (impl Future<Output = T> + Unpin),
    ) -> Option<T> {
        self.calls.run_on_this_thread(waits == Waits::InMemory, call)
    }
}

/// A value that is dropped in the runtime's context, as some drivers need.
#[derive(Default)]
pub(crate) struct InRuntime<T>(ManuallyDrop<T>);

impl<T> InRuntime<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(ManuallyDrop::new(value))
    }
}

impl<T> Deref for InRuntime<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Drop for InRuntime<T> {
    #[expect(unsafe_code)]
    fn drop(&mut self) {
        let _context = runtime().map(|runtime| runtime.calls.enter());
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.0) };
    }
}
