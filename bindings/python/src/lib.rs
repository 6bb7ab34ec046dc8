//! `ticklease._native`: the host crate's objects, one for one, in
//! the generated `classes` and `methods`. The package's API is written in
//! Python over it, and `python/ticklease/_native.pyi` describes it.
//!
//! No Python code may run under this module's frames. It could give up the GIL, and before 3.14 an
//! exiting interpreter ends a daemon thread that asks for the GIL again by unwinding its stack,
//! which aborts the process at a Rust frame. PyO3 guards against that only around `detach`. So
//! arguments are read by `arguments`, exceptions are made by `errors`, results are wrapped in
//! `convert::Object`, and signal handlers run between two calls.

mod arguments;
mod call;
#[rustfmt::skip]
mod classes;
mod collector;
mod convert;
mod errors;
#[rustfmt::skip]
mod methods;

use std::{ffi::OsString, time::Duration};

use pyo3::{panic::PanicException, prelude::*};
use ticklease_host as host;

use crate::{
    arguments::{Any, read},
    convert::Object,
    errors::raise,
};

#[pyfunction]
fn connect(url: &Any<'_>, options: &Any<'_>) -> PyResult<Object<call::Call>> {
    host::Client::connect(read("url", url)?, read("an option", options)?)
        .map(Into::into)
        .map_err(raise)
}

#[pyfunction]
fn new_pool() -> Object<classes::Pool> {
    Object(classes::Pool(host::Pool::open()))
}

#[pyfunction]
fn close_all(py: Python<'_>) {
    py.detach(host::close_all);
}

#[pyfunction]
fn set_log_level(level: i32) {
    host::log::set_level(level);
}

#[pyfunction]
fn next_log(py: Python<'_>, wait: f64) -> Object<Option<(i32, String)>> {
    let wait = Duration::try_from_secs_f64(wait).unwrap_or_default();
    Object(py.detach(|| host::log::next(wait).map(|record| (record.level, record.to_json()))))
}

#[pyfunction]
fn cli(py: Python<'_>, args: Vec<OsString>, relaunch: Vec<OsString>) -> u8 {
    py.detach(|| ticklease_cli::main(args, relaunch))
}

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    // PyO3 gives up the GIL to make this class, at the first error if not here.
    module.py().get_type::<PanicException>();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(connect, module)?)?;
    module.add_function(wrap_pyfunction!(new_pool, module)?)?;
    module.add_function(wrap_pyfunction!(close_all, module)?)?;
    module.add_function(wrap_pyfunction!(errors::set_errors, module)?)?;
    module.add_function(wrap_pyfunction!(set_log_level, module)?)?;
    module.add_function(wrap_pyfunction!(next_log, module)?)?;
    module.add_function(wrap_pyfunction!(cli, module)?)?;
    module.add_class::<call::Call>()?;
    module.add_class::<call::Queue>()?;
    module.add_class::<convert::Notice>()?;
    classes::add_to(module)
}
