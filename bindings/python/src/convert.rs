//! Values and errors, between the two languages.

use std::{collections::BTreeMap, time::Duration};

use pyo3::{IntoPyObjectExt, prelude::*};
use ticklease_host::{self as host, Error, Timestamp, Value};

use crate::objects::{Client, Lease, Pin, Probe, Task};

/// The package's exception for the error's kind.
pub(crate) fn raise(error: Error) -> PyErr {
    Python::attach(|py| {
        let made = py.import("ticklease._errors").and_then(|errors| {
            errors.call_method1("from_kind", (error.kind().as_str(), error.message()))
        });
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

#[derive(FromPyObject)]
pub(crate) enum Setting {
    Flag(bool),
    Number(f64),
    Text(String),
}

impl From<Setting> for host::Setting {
    fn from(setting: Setting) -> Self {
        match setting {
            Setting::Flag(flag) => Self::Flag(flag),
            Setting::Number(number) => Self::Number(number),
            Setting::Text(text) => Self::Text(text),
        }
    }
}

/// `None` leaves a setting at its default.
#[derive(FromPyObject)]
pub(crate) struct Settings(BTreeMap<String, Option<Setting>>);

impl From<Settings> for host::Options {
    fn from(settings: Settings) -> Self {
        Self(
            settings
                .0
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?.into())))
                .collect(),
        )
    }
}

pub(crate) fn duration(name: &str, value: Option<Setting>) -> PyResult<Option<Duration>> {
    value.map(|value| host::Setting::from(value).duration(name)).transpose().map_err(raise)
}

pub(crate) fn time(micros: Option<i64>) -> PyResult<Option<Timestamp>> {
    micros
        .map(Timestamp::from_microsecond)
        .transpose()
        .map_err(|cause| raise(Error::invalid(cause.to_string())))
}

/// A result that is not an object: `skip`, `done`, `target_down` or `tombstoned`.
#[pyclass(frozen, get_all, module = "ticklease._native")]
pub(crate) struct Notice {
    kind: &'static str,
    json: Option<String>,
}

pub(crate) fn to_python(py: Python<'_>, value: Value) -> PyResult<Py<PyAny>> {
    let notice = |kind, json| Notice { kind, json }.into_py_any(py);
    match value {
        Value::Unit => Ok(py.None()),
        Value::Flag(flag) => flag.into_py_any(py),
        Value::Json(json) => json.into_py_any(py),
        Value::Client(client) => Client(client).into_py_any(py),
        Value::Lease(lease) => Lease(lease).into_py_any(py),
        Value::Task(task) => Task(task).into_py_any(py),
        Value::Pin(pin) => Pin(pin).into_py_any(py),
        Value::Probe(probe) => Probe(probe).into_py_any(py),
        Value::Skip(skip) => notice("skip", Some(Value::json(&skip).map_err(raise)?)),
        Value::Done(json) => notice("done", json),
        Value::TargetDown => notice("target_down", None),
        Value::Tombstoned => notice("tombstoned", None),
    }
}
