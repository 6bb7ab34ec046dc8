//! Exceptions. Their classes define no method that runs when one is made.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::{
    exceptions::{PyRuntimeError, PyTypeError},
    prelude::*,
    types::{PyDict, PyType},
};
use ticklease_host::Error;

use crate::collector;

struct Classes {
    base: Py<PyType>,
    by_kind: Py<PyDict>,
}

static CLASSES: Mutex<Option<Arc<Classes>>> = Mutex::new(None);

/// The package hands its classes over, as an import from here would run Python code.
#[pyfunction]
pub(crate) fn set_errors(base: Py<PyType>, by_kind: Py<PyDict>) {
    let classes = Arc::new(Classes { base, by_kind });
    let _earlier = CLASSES.lock().unwrap_or_else(PoisonError::into_inner).replace(classes);
}

/// The package's exception for the error's kind. For a kind without a class, it is the base
/// class, with the kind's word in `kind`.
pub(crate) fn raise(error: Error) -> PyErr {
    let classes = CLASSES.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let (kind, message) = (error.kind().as_str(), error.message());
    Python::attach(|py| {
        let Some(classes) = classes else { return PyRuntimeError::new_err(error.to_string()) };
        exception(py, || {
            if let Some(class) = classes.by_kind.bind(py).get_item(kind)? {
                return class.call1((message,));
            }
            let unknown = classes.base.bind(py).call1((message,))?;
            unknown.setattr("kind", kind).map(|()| unknown)
        })
    })
}

/// The `TypeError` for giving `value` as the argument `name`.
pub(crate) fn wrong_type(name: &str, value: &Bound<'_, PyAny>) -> PyErr {
    let py = value.py();
    let message = match value.get_type().name() {
        Ok(class) => format!("{name} cannot be given as {class}"),
        Err(failure) => return failure,
    };
    exception(py, || py.get_type::<PyTypeError>().call1((message,)))
}

fn exception<'py>(py: Python<'py>, make: impl FnOnce() -> PyResult<Bound<'py, PyAny>>) -> PyErr {
    collector::paused(py, make).map_or_else(|failure| failure, PyErr::from_value)
}
