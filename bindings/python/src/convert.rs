//! Results, as Python's objects.

use pyo3::{IntoPyObjectExt, prelude::*};
use ticklease_host::{Json, Value};

use crate::{
    classes::{Client, Lease, Loan, Pin, Probe, Task},
    collector,
    errors::raise,
};

/// A result that becomes a list, a tuple or an instance of one of this module's classes. PyO3 would
/// make those with the collector running.
pub(crate) struct Object<T>(pub(crate) T);

impl<'py, T: IntoPyObject<'py>> IntoPyObject<'py> for Object<T> {
    type Target = T::Target;
    type Output = T::Output;
    type Error = T::Error;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Self::Error> {
        collector::paused(py, || self.0.into_pyobject(py))
    }
}

/// A result that is not an object: `skip`, `done`, `tag_done`, `target_down` or `tombstoned`.
#[pyclass(frozen, get_all, module = "ticklease._native")]
pub(crate) struct Notice {
    kind: &'static str,
    json: Option<String>,
}

pub(crate) fn to_python(py: Python<'_>, value: Value) -> PyResult<Py<PyAny>> {
    let notice = |kind, json| Object(Notice { kind, json }).into_py_any(py);
    match value {
        Value::Unit => Ok(py.None()),
        Value::Flag(flag) => flag.into_py_any(py),
        Value::Json(json) => json.0.into_py_any(py),
        Value::Client(client) => Object(Client(client)).into_py_any(py),
        Value::Lease(lease) => Object(Lease(lease)).into_py_any(py),
        Value::Task(task) => Object(Task(task)).into_py_any(py),
        Value::Pin(pin) => Object(Pin(pin)).into_py_any(py),
        Value::Loan(loan) => Object(Loan(loan)).into_py_any(py),
        Value::Probe(probe) => Object(Probe(probe)).into_py_any(py),
        Value::Skip(skip) => notice("skip", Some(Json::of(&skip).map_err(raise)?.0)),
        Value::Done(json) => notice("done", json.map(|json| json.0)),
        Value::TagDone(tag) => notice("tag_done", Some(tag.to_string())),
        Value::TargetDown => notice("target_down", None),
        Value::Tombstoned => notice("tombstoned", None),
    }
}
