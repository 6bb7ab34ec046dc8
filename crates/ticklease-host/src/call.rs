use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, mpsc},
    task::{Context, Poll, Waker},
    time::Duration,
};

use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use ticklease::{Error, ErrorKind, Result, Skip};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    Client, Lease, Pin, Probe, Task,
    caller::{self, SignalsHeld},
    engine::engine,
    process::PerProcess,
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
pub struct Call {
    future: BoxFuture<'static, Result<Value>>,
    begins_if_cancelled: bool,
    is_urgent: bool,
    is_local: bool,
}

impl Call {
    pub(crate) fn new(future: impl Future<Output = Result<Value>> + Send + 'static) -> Self {
        let future = AssertUnwindSafe(future).catch_unwind();
        let future = future
            .map(|result| result.unwrap_or_else(|_| Err(Error::internal("ticklease panicked"))));
        Self {
            future: future.boxed(),
            begins_if_cancelled: false,
            is_urgent: true,
            is_local: false,
        }
    }

    /// Says whether the call neither uses a socket nor starts a thread. If so, it may be tried
    /// on the caller's thread without holding its signals back.
    pub(crate) fn local(self, is_local: bool) -> Self {
        Self { is_local, ..self }
    }

    /// For a call that gives something back, and so begins even if it was cancelled beforehand.
    pub(crate) fn insistent(self) -> Self {
        Self { begins_if_cancelled: true, ..self }
    }

    /// For a wait that lasts as long as a loop or a lease does, and that milliseconds do not
    /// matter to. It is insistent too, so that it takes a result that is there.
    pub(crate) fn standing(self) -> Self {
        Self { is_urgent: false, ..self.insistent() }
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

    fn is_called_off(&self, cancel: Option<&Cancel>) -> bool {
        !self.begins_if_cancelled
            && cancel.is_some_and(|cancel| cancel.0.get_or_default().is_cancelled())
    }

    /// Runs the call, and gives `done` its result, exactly once.
    pub(crate) fn spawn(
        self,
        cancel: Option<&Cancel>,
        done: impl FnOnce(Result<Value>) + Send + 'static,
    ) -> Result<()> {
        let token = cancel.map(|cancel| cancel.0.get_or_default().clone());
        engine()?.spawn(self.is_urgent, self.until_cancelled(token), done);
        Ok(())
    }

    async fn until_cancelled(self, token: Option<CancellationToken>) -> Result<Value> {
        let Some(token) = token else { return self.future.await };
        // The token comes first, so that a wait that was cancelled makes no further try.
        tokio::select! {
            biased;
            () = token.cancelled(), if !self.begins_if_cancelled => Err(cancelled()),
            result = self.future => result,
            () = token.cancelled() => Err(cancelled()),
        }
    }

    /// Starts the call, for a thread that will wait for it. This blocks for a few milliseconds at most.
    pub fn start(mut self, cancel: Option<&Cancel>) -> Result<Pending> {
        let engine = engine()?;
        if self.is_called_off(cancel) {
            return Err(cancelled());
        }
        if let Some(context) = caller::is_fit().then(|| engine.enter()).flatten() {
            let _masked = (!self.is_local).then(SignalsHeld::new);
            if let Poll::Ready(result) =
                self.future.poll_unpin(&mut Context::from_waker(Waker::noop()))
            {
                return result.map(Pending::Done);
            }
            drop(context);
            let _masked = self.is_local.then(SignalsHeld::new);
            if let Some(result) = engine.drive(&mut self.future) {
                return result.map(Pending::Done);
            }
        }
        let (sender, result) = mpsc::sync_channel(1);
        let token = cancel
            .map_or_else(CancellationToken::new, |cancel| cancel.0.get_or_default().child_token());
        engine.spawn(self.is_urgent, self.until_cancelled(Some(token.clone())), move |value| {
            _ = sender.send(value)
        });
        Ok(Pending::Running(Running { result, _cancel: token.drop_guard() }))
    }
}

fn cancelled() -> Error {
    Error::new(ErrorKind::Cancelled, "the call was cancelled")
}

/// A call that has started.
pub enum Pending {
    /// It has its result already.
    Done(Value),
    /// It goes on in the runtime.
    Running(Running),
}

impl Pending {
    /// The result.
    pub fn wait(self) -> Result<Value> {
        match self {
            Self::Done(value) => Ok(value),
            Self::Running(running) => {
                running.result.recv().unwrap_or_else(|_| Err(Error::closed()))
            }
        }
    }
}

/// A call in the runtime. Dropping this cancels it, and drops whatever it still gives.
pub struct Running {
    result: mpsc::Receiver<Result<Value>>,
    _cancel: DropGuard,
}

impl Running {
    /// The result, or `None` if there is none within `wait`.
    pub fn wait_for(&self, wait: Duration) -> Option<Result<Value>> {
        match self.result.recv_timeout(wait) {
            Err(mpsc::RecvTimeoutError::Timeout) => None,
            result => Some(result.unwrap_or_else(|_| Err(Error::closed()))),
        }
    }
}
