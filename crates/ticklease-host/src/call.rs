use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, mpsc},
    time::Duration,
};

use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use ticklease::{Error, ErrorKind, Result, Skip};
use tokio_util::sync::CancellationToken;

use crate::{
    Client, Lease, Pin, Probe, Task,
    process::{PerProcess, runtime},
};

/// What a [`Call`] gives. Dropping one that is a grant releases it.
pub enum Value {
    /// Nothing.
    Unit,
    /// A yes or a no.
    Flag(bool),
    /// A report, as JSON.
    Json(String),
    /// A connected client.
    Client(Client),
    /// A lease, a tick, or either one as work to do.
    Lease(Lease),
    /// Why a try was not granted.
    Skip(Skip),
    /// A task that has started.
    Task(Task),
    /// A pin on a record.
    Pin(Pin),
    /// `admit` found the target down.
    TargetDown,
    /// `admit` found a tombstone.
    Tombstoned,
    /// A target to probe.
    Probe(Probe),
    /// A task has ended. A sweep gives its reports, as JSON.
    Done(Option<String>),
}

impl Value {
    /// A report. Its fields are those of the Rust type.
    pub fn json(report: &impl serde::Serialize) -> Result<String> {
        serde_json::to_string(report).map_err(|cause| Error::internal(cause.to_string()))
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
}

/// Something that waits, not yet started.
#[must_use]
pub struct Call(BoxFuture<'static, Result<Value>>);

impl Call {
    pub(crate) fn new(future: impl Future<Output = Result<Value>> + Send + 'static) -> Self {
        Self(future.boxed())
    }

    pub(crate) fn unit(future: impl Future<Output = Result<()>> + Send + 'static) -> Self {
        Self::new(future.map_ok(|()| Value::Unit))
    }

    pub(crate) fn flag(future: impl Future<Output = Result<bool>> + Send + 'static) -> Self {
        Self::new(future.map_ok(Value::Flag))
    }

    pub(crate) fn json<T: serde::Serialize>(
        future: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Self {
        Self::new(future.map(|report| Value::json(&report?).map(Value::Json)))
    }

    /// Runs the call, and gives `done` its result, exactly once.
    pub(crate) fn spawn(
        self,
        cancel: &Cancel,
        done: impl FnOnce(Result<Value>) + Send + 'static,
    ) -> Result<()> {
        let cancelled = cancel.0.get_or_default().clone().cancelled_owned();
        runtime()?.spawn(async move {
            // The call is polled first, so a release begins even if it was cancelled beforehand.
            done(tokio::select! {
                biased;
                result = AssertUnwindSafe(self.0).catch_unwind() => result.unwrap_or_else(|_| Err(Error::internal("ticklease panicked"))),
                () = cancelled => Err(Error::new(ErrorKind::Cancelled, "the call was cancelled")),
            });
        });
        Ok(())
    }

    /// Starts the call, for a thread that will wait for it.
    pub fn start(self, cancel: &Cancel) -> Result<Pending> {
        let (sender, result) = mpsc::sync_channel(1);
        self.spawn(cancel, move |value| _ = sender.send(value))?;
        Ok(Pending(result))
    }
}

/// A call that has started. If this is dropped, so is its result.
pub struct Pending(mpsc::Receiver<Result<Value>>);

impl Pending {
    /// The result, or `None` if there is none within `wait`.
    pub fn wait_for(&self, wait: Duration) -> Option<Result<Value>> {
        match self.0.recv_timeout(wait) {
            Err(mpsc::RecvTimeoutError::Timeout) => None,
            result => Some(result.unwrap_or_else(|_| Err(Error::closed()))),
        }
    }

    /// The result.
    pub fn wait(self) -> Result<Value> {
        self.0.recv().unwrap_or_else(|_| Err(Error::closed()))
    }
}
