//! Options.

use std::{
    mem::MaybeUninit,
    sync::{Mutex, PoisonError},
};

use ticklease_host::{self as host, Setting};

use crate::{boundary::*, handles::*, status::*};

#[derive(Default)]
struct Options(Mutex<host::Options>);

pub(crate) fn settings(options: ticklease_options) -> Result<host::Options> {
    let copy = |options: &Options| options.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
    Ok(optional::<Options>(options)?.as_deref().map(copy).unwrap_or_default())
}

fn set(options: ticklease_options, name: ticklease_string, value: Setting) -> Result {
    get::<Options>(options)?
        .0
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .0
        .insert(name.required("name")?, value);
    Ok(())
}

/// New, empty options. The function that takes them lists their names, and refuses any other.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_options_new() -> ticklease_options {
    insert(Options::default())
}

/// Sets an option that is text, or a duration such as "1h30m".
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_options_set_text(
    options: ticklease_options,
    name: ticklease_string,
    value: ticklease_string,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || set(options, name, Setting::Text(value.required("value")?)))
}

/// Sets an option that is a count, or a duration in seconds.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_options_set_number(
    options: ticklease_options,
    name: ticklease_string,
    value: f64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || set(options, name, Setting::Number(value)))
}

/// Sets an option that is on or off.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_options_set_flag(
    options: ticklease_options,
    name: ticklease_string,
    value: bool,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || set(options, name, Setting::Flag(value)))
}
