//! The process's two single-threaded runtimes, each with a thread of its own. One only renews
//! leases, so that no call can delay that. The other does the rest.

use std::{future::pending, io, mem::ManuallyDrop, ops::Deref, sync::OnceLock, thread};

use futures_util::FutureExt;
use ticklease::{Error, Result};
use tokio::runtime::{Builder, EnterGuard, Handle};

use crate::{
    fork::{self, PerProcess},
    log,
    signals::with_signals_blocked,
};

pub(crate) struct Runtime {
    calls: tokio::runtime::Runtime,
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

fn start_thread(name: &str, runtime: &'static tokio::runtime::Runtime) -> io::Result<()> {
    let thread = thread::Builder::new().name(name.into()).stack_size(4 << 20);
    with_signals_blocked(|| thread.spawn(|| runtime.block_on(pending::<()>()))).map(drop)
}

impl Runtime {
    fn new() -> io::Result<Self> {
        log::install();
        Ok(Self { calls: new_runtime()?, renewals: new_runtime()?, threads: OnceLock::new() })
    }

    fn start(&'static self) -> io::Result<()> {
        start_thread("ticklease-renew", &self.renewals)?;
        start_thread("ticklease", &self.calls)
    }

    pub(crate) fn renewals(&self) -> Handle {
        self.renewals.handle().clone()
    }

    /// Runs `call` on the library's thread.
    pub(crate) fn spawn(&self, call: impl Future<Output: Send + 'static> + Send + 'static) {
        self.calls.spawn(call);
    }

    /// Runs `call` on this thread until it has to wait. If it has no output yet, spawn the rest.
    pub(crate) fn try_inline<T>(&self, call: &mut (impl Future<Output = T> + Unpin)) -> Option<T> {
        let _context = self.enter()?;
        call.now_or_never()
    }

    /// The runtime's context, unless this thread's locals are gone, as in an `atexit` handler.
    fn enter(&self) -> Option<EnterGuard<'_>> {
        let is_gone = Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed());
        (!is_gone).then(|| self.calls.enter())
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
        let _context = runtime().map(Runtime::enter);
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.0) };
    }
}
