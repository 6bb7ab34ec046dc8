//! Waiting: on a thread without the GIL, or on an event loop.

use std::{
    sync::{Mutex, OnceLock, PoisonError},
    time::Duration,
};

use pyo3::prelude::*;
use ticklease_host::{self as host, Cancel, Error, Pending};

use crate::convert::{raise, to_python};

/// How often a blocked thread looks for Ctrl-C.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Call {
    call: Mutex<Option<host::Call>>,
    /// For a call that is submitted to a queue.
    cancel: OnceLock<Cancel>,
}

impl From<host::Call> for Call {
    fn from(call: host::Call) -> Self {
        Self { call: Mutex::new(Some(call)), cancel: OnceLock::new() }
    }
}

impl Call {
    fn take(&self) -> PyResult<host::Call> {
        let call = self.call.lock().unwrap_or_else(PoisonError::into_inner).take();
        call.ok_or_else(|| raise(Error::internal("a call was started twice")))
    }
}

#[pymethods]
impl Call {
    fn wait(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let call = self.take()?;
        let mut pending = match py.detach(|| call.start(None)).map_err(raise)? {
            Pending::Done(value) => return to_python(py, value),
            Pending::Running(running) => running,
        };
        loop {
            let waiting = &mut pending;
            if let Some(result) = py.detach(move || waiting.wait_for(SIGNAL_CHECK)) {
                return to_python(py, result.map_err(raise)?);
            }
            py.check_signals()?;
        }
    }

    fn submit(&self, queue: &Queue, tag: u64) -> PyResult<()> {
        queue
            .0
            .submit(self.take()?, Some(self.cancel.get_or_init(Cancel::default)), tag)
            .map_err(raise)
    }

    fn cancel(&self) {
        self.cancel.get_or_init(Cancel::default).cancel();
    }
}

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Queue(host::Queue);

#[pymethods]
impl Queue {
    #[new]
    fn new() -> PyResult<Self> {
        host::Queue::new().map(Self).map_err(raise)
    }

    fn fileno(&self) -> PyResult<i32> {
        self.0.fd().map_err(raise)
    }

    fn pop(&self, py: Python<'_>) -> PyResult<Option<(u64, Py<PyAny>)>> {
        let Some((tag, result)) = self.0.next(Duration::ZERO).map_err(raise)? else {
            return Ok(None);
        };
        let result = result.map_err(raise).and_then(|value| to_python(py, value));
        Ok(Some((tag, result.unwrap_or_else(|error| error.into_value(py).into_any()))))
    }
}
