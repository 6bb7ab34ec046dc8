//! Waiting: on a thread without the GIL, or on an event loop.

use std::{
    mem,
    sync::{Mutex, OnceLock, PoisonError},
    time::Duration,
};

use pyo3::prelude::*;
use ticklease_host::{self as host, Cancel, Error, Pending, Running, Value};

use crate::{
    collector,
    convert::{Object, to_python},
    errors::raise,
};

/// How often a blocked thread goes back to Python, which then looks for Ctrl-C.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Call {
    /// `None` while a thread waits, and once the call is submitted or over.
    stage: Mutex<Option<Stage>>,
    /// For a call that is submitted to a queue.
    cancel: OnceLock<Cancel>,
}

enum Stage {
    New(host::Call<Value>),
    Running(Running<Value>),
}

impl<T: Send + 'static> From<host::Call<T>> for Object<Call>
where
    Value: From<T>,
{
    fn from(call: host::Call<T>) -> Self {
        Self(Call { stage: Mutex::new(Some(Stage::New(call.convert()))), cancel: OnceLock::new() })
    }
}

impl Call {
    fn replace(&self, stage: Option<Stage>) -> Option<Stage> {
        mem::replace(&mut self.stage.lock().unwrap_or_else(PoisonError::into_inner), stage)
    }

    fn advance(&self) -> host::Result<Option<Value>> {
        let running = match self.replace(None).ok_or_else(started_twice)? {
            Stage::Running(running) => running,
            Stage::New(call) => match call.start(None)? {
                Pending::Done(value) => return Ok(Some(value)),
                Pending::Running(running) => running,
            },
        };
        let result = running.wait_for(SIGNAL_CHECK);
        if result.is_none() {
            self.replace(Some(Stage::Running(running)));
        }
        result.transpose()
    }
}

fn started_twice() -> Error {
    Error::internal("a call was started twice")
}

#[pymethods]
impl Call {
    fn wait(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let value = py.detach(|| self.advance()).map_err(raise)?;
        value.map_or_else(|| Ok(py.Ellipsis()), |value| to_python(py, value))
    }

    fn submit(&self, queue: &Queue, tag: u64) -> PyResult<()> {
        let Some(Stage::New(call)) = self.replace(None) else { return Err(raise(started_twice())) };
        queue.0.submit(call, Some(self.cancel.get_or_init(Cancel::default)), tag).map_err(raise)
    }

    fn cancel(&self) {
        self.replace(None);
        self.cancel.get().into_iter().for_each(Cancel::cancel);
    }
}

/// A call's tag, with its result or its exception.
type Tagged = (u64, Py<PyAny>);

#[pyclass(frozen, module = "ticklease._native")]
pub(crate) struct Queue(host::Queue);

#[pymethods]
impl Queue {
    #[new]
    fn new(py: Python<'_>) -> PyResult<Py<Self>> {
        let queue = host::Queue::new().map_err(raise)?;
        collector::paused(py, || Py::new(py, Self(queue)))
    }

    fn fileno(&self) -> PyResult<i32> {
        self.0.fd().map_err(raise)
    }

    fn pop(&self, py: Python<'_>) -> PyResult<Option<Object<Tagged>>> {
        let Some((tag, result)) = self.0.next(Duration::ZERO).map_err(raise)? else {
            return Ok(None);
        };
        let result = result.map_err(raise).and_then(|value| to_python(py, value));
        Ok(Some(Object((tag, result.unwrap_or_else(|error| error.into_value(py).into_any())))))
    }
}
