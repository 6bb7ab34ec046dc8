//! A call that waits, and the two ways to get its result.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, mpsc},
    time::Duration,
};

use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use ticklease::{Error, ErrorKind, Result};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{fork::PerProcess, runtime::runtime};

/// A report, as JSON. Its fields are those of the Rust type.
#[derive(Clone)]
pub struct Json(pub String);

impl Json {
    /// Serializes `report`.
    pub fn of(report: &impl serde::Serialize) -> Result<Self> {
        serde_json::to_string(report).map(Self).map_err(|cause| Error::internal(cause.to_string()))
    }
}

/// Cancels the calls that were started with it, now and later. Clones share it.
#[derive(Clone)]
pub struct Cancel(Arc<PerProcess<CancellationToken>>);

impl Default for Cancel {
    fn default() -> Self {
        Self(Arc::new(PerProcess::new()))
    }
}

impl Cancel {
    /// Makes its calls end with `cancelled`, unless they already have their result.
    pub fn cancel(&self) {
        self.0.get_or_default().cancel();
    }

    /// Whether it has been cancelled in this process.
    pub fn is_cancelled(&self) -> bool {
        self.0.get().is_some_and(CancellationToken::is_cancelled)
    }
}

/// Something that waits and gives a `T`, not yet started.
#[must_use]
pub struct Call<T> {
    future: BoxFuture<'static, Result<T>>,
    begins_if_cancelled: bool,
    is_inline: bool,
}

impl Call<Json> {
    pub(crate) fn json<T: serde::Serialize>(
        future: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Self {
        Self::new(future.map(|report| Json::of(&report?)))
    }
}

impl<T: Send + 'static> Call<T> {
    pub(crate) fn new(future: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        let future = AssertUnwindSafe(future).catch_unwind();
        let future = future
            .map(|result| result.unwrap_or_else(|_| Err(Error::internal("ticklease panicked"))));
        Self { future: future.boxed(), begins_if_cancelled: false, is_inline: false }
    }

    /// Lets a blocking caller begin the call on its own thread, which saves two thread switches.
    /// That thread has the host's signals and may have a small stack, so the call must reach no
    /// driver: it may use no socket, and start no thread.
    pub(crate) fn inline_if(self, is_inline: bool) -> Self {
        Self { is_inline, ..self }
    }

    /// For a call that gives something back, and for a wait that takes a result that is there.
    pub(crate) fn begun_even_if_cancelled(self) -> Self {
        Self { begins_if_cancelled: true, ..self }
    }

    /// The same call, with its result converted.
    pub fn convert<U: From<T> + 'static>(self) -> Call<U> {
        let Self { future, begins_if_cancelled, is_inline } = self;
        Call { future: future.map_ok(U::from).boxed(), begins_if_cancelled, is_inline }
    }

    /// Runs the call, and gives `done` its result, exactly once.
    pub(crate) fn spawn(
        self,
        cancel: Option<&Cancel>,
        done: impl FnOnce(Result<T>) + Send + 'static,
    ) -> Result<()> {
        self.spawn_until(cancel.map(|cancel| cancel.0.get_or_default().clone()), done)
    }

    fn spawn_until(
        self,
        token: Option<CancellationToken>,
        done: impl FnOnce(Result<T>) + Send + 'static,
    ) -> Result<()> {
        runtime()?.spawn(self.until_cancelled(token).map(done));
        Ok(())
    }

    async fn until_cancelled(self, token: Option<CancellationToken>) -> Result<T> {
        let Some(token) = token else { return self.future.await };
        // The token comes first, so that a wait that was cancelled makes no further try.
        tokio::select! {
            biased;
            () = token.cancelled(), if !self.begins_if_cancelled => Err(cancelled()),
            result = self.future => result,
            () = token.cancelled() => Err(cancelled()),
        }
    }

    /// Starts the call, for a thread that will wait for it.
    pub fn start(mut self, cancel: Option<&Cancel>) -> Result<Pending<T>> {
        let token = cancel.map(|cancel| cancel.0.get_or_default());
        if !self.begins_if_cancelled && token.is_some_and(CancellationToken::is_cancelled) {
            return Err(cancelled());
        }
        if self.is_inline
            && let Some(result) = runtime()?.try_inline(&mut self.future)
        {
            return result.map(Pending::Done);
        }
        let (sender, result) = mpsc::sync_channel(1);
        let token = token.map_or_else(CancellationToken::new, CancellationToken::child_token);
        self.spawn_until(Some(token.clone()), move |value| _ = sender.send(value))?;
        Ok(Pending::Running(Running { result, _cancel: token.drop_guard() }))
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the call was cancelled")
}

/// A call that has started.
pub enum Pending<T> {
    /// It has its result already.
    Done(T),
    /// It goes on in the runtime.
    Running(Running<T>),
}

impl<T> Pending<T> {
    /// The result.
    pub fn wait(self) -> Result<T> {
        match self {
            Self::Done(value) => Ok(value),
            Self::Running(running) => {
                running.result.recv().unwrap_or_else(|_| Err(Error::closed()))
            }
        }
    }
}

/// A call in the runtime. Dropping this cancels it, and drops whatever it still gives.
pub struct Running<T> {
    result: mpsc::Receiver<Result<T>>,
    _cancel: DropGuard,
}

impl<T> Running<T> {
    /// The result, or `None` if there is none within `wait`.
    pub fn wait_for(&self, wait: Duration) -> Option<Result<T>> {
        match self.result.recv_timeout(wait) {
            Err(mpsc::RecvTimeoutError::Timeout) => None,
            result => Some(result.unwrap_or_else(|_| Err(Error::closed()))),
        }
    }
}
