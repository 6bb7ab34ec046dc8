//! Reads arguments from built-in types only. PyO3's own conversions call methods such as
//! `__index__` and `__iter__`, and make their errors with the collector running.

use std::time::Duration;

use pyo3::{
    PyClass,
    prelude::*,
    types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString},
};
use ticklease_host::{Error, Options, Setting, Timestamp};

use crate::{
    collector,
    errors::{raise, wrong_type},
};

pub(crate) type Any<'py> = Bound<'py, PyAny>;

pub(crate) enum Refusal<'py> {
    /// The argument, or the item of it, that has the wrong type.
    Type(Any<'py>),
    Value(PyErr),
}

pub(crate) trait Argument<'py>: Sized {
    fn read(value: &Any<'py>) -> Result<Self, Refusal<'py>>;
}

/// The argument that messages call `name`.
pub(crate) fn read<'py, T: Argument<'py>>(name: &str, value: &Any<'py>) -> PyResult<T> {
    collector::paused(value.py(), || T::read(value)).map_err(|refusal| match refusal {
        Refusal::Type(value) => wrong_type(name, &value),
        Refusal::Value(error) => error,
    })
}

pub(crate) fn duration(name: &str, value: &Any<'_>) -> PyResult<Option<Duration>> {
    let value: Option<Setting> = read(name, value)?;
    value.map(|value| value.duration(name)).transpose().map_err(raise)
}

pub(crate) fn time(micros: &Any<'_>) -> PyResult<Option<Timestamp>> {
    read::<Option<i64>>("at", micros)?
        .map(Timestamp::from_microsecond)
        .transpose()
        .map_err(|cause| raise(Error::invalid(cause.to_string())))
}

/// `None` is no limit.
pub(crate) fn page_size(limit: &Any<'_>) -> PyResult<usize> {
    Ok(read::<Option<usize>>("limit", limit)?.unwrap_or(usize::MAX))
}

fn cast<'a, 'py, T: pyo3::PyTypeCheck>(
    value: &'a Any<'py>,
) -> Result<&'a Bound<'py, T>, Refusal<'py>> {
    value.cast().map_err(|_| Refusal::Type(value.clone()))
}

impl<'py> Argument<'py> for bool {
    fn read(value: &Any<'py>) -> Result<Self, Refusal<'py>> {
        Ok(cast::<PyBool>(value)?.is_true())
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl<'py> Argument<'py> for $type {
            fn read(value: &Any<'py>) -> Result<Self, Refusal<'py>> {
                cast::<PyInt>(value)?.extract().map_err(Refusal::Value)
            }
        }
    )*};
}

integers!(i64, u32, u64, usize);

impl<'py> Argument<'py> for String {
    fn read(value: &Any<'py>) -> Result<Self, Refusal<'py>> {
        cast::<PyString>(value)?.to_str().map(Into::into).map_err(Refusal::Value)
    }
}

impl<'py> Argument<'py> for Vec<u8> {
    fn read(value: &Any<'py>) -> Result<Self, Refusal<'py>> {
        Ok(cast::<PyBytes>(value)?.as_bytes().into())
    }
}

impl<'py, T: Argument<'py>> Argument<'py> for Vec<T> {
    fn read(value: &Any<'py>) -> Result<Self, Refusal<'py>> {
        cast::<PyList>(value)?.iter().map(|item| T::read(&item)).collect()
    }
}

impl<'py, T: Argument<'py>> Argument<'py> for Option<T> {
    fn read(value: &Any<'py>) -> Result<Self, Refusal<'py>> {
        (!value.is_none()).then(|| T::read(value)).transpose()
    }
}

impl<'py, T: PyClass> Argument<'py> for Bound<'py, T> {
    fn read(value: &Any<'py>) -> Result<Self, Refusal<'py>> {
        cast(value).cloned()
    }
}

impl<'py> Argument<'py> for Setting {
    fn read(value: &Any<'py>) -> Result<Self, Refusal<'py>> {
        if let Ok(number) = value.cast::<PyFloat>() {
            return Ok(Self::Number(number.value()));
        }
        bool::read(value).map(Self::Flag).or_else(|_| String::read(value).map(Self::Text))
    }
}

impl<'py> Argument<'py> for Options {
    fn read(value: &Any<'py>) -> Result<Self, Refusal<'py>> {
        let settings = cast::<PyDict>(value)?.iter();
        let read = |(name, value)| Ok((String::read(&name)?, Setting::read(&value)?));
        settings.map(read).collect::<Result<_, _>>().map(Self)
    }
}
