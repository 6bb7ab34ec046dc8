//! `ticklease._native`: the host crate's objects, one for one. The package's API is written in
//! Python over it, and `python/ticklease/_native.pyi` describes it.

mod call;
mod convert;
mod objects;

use std::{ffi::OsString, time::Duration};

use pyo3::prelude::*;
use ticklease_host as host;

use crate::convert::{Settings, raise};

#[pyfunction]
fn connect(url: &str, options: Settings) -> PyResult<call::Call> {
    host::Client::connect(url, options.into()).map(Into::into).map_err(raise)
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
fn next_log(py: Python<'_>, wait: f64) -> Option<(i32, String)> {
    py.detach(|| host::log::next(Duration::try_from_secs_f64(wait).unwrap_or_default()))
}

#[pyfunction]
fn cli(py: Python<'_>, args: Vec<OsString>, relaunch: Vec<OsString>) -> u8 {
    py.detach(|| ticklease_cli::main(args, relaunch))
}

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(connect, module)?)?;
    module.add_function(wrap_pyfunction!(close_all, module)?)?;
    module.add_function(wrap_pyfunction!(set_log_level, module)?)?;
    module.add_function(wrap_pyfunction!(next_log, module)?)?;
    module.add_function(wrap_pyfunction!(cli, module)?)?;
    module.add_class::<call::Call>()?;
    module.add_class::<call::Queue>()?;
    module.add_class::<convert::Notice>()?;
    module.add_class::<objects::Client>()?;
    module.add_class::<objects::Election>()?;
    module.add_class::<objects::Job>()?;
    module.add_class::<objects::Lease>()?;
    module.add_class::<objects::Ledger>()?;
    module.add_class::<objects::Pin>()?;
    module.add_class::<objects::Probe>()?;
    module.add_class::<objects::Task>()
}
