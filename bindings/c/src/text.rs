//! Text, error objects and log records.

use std::{ffi::c_char, mem::MaybeUninit};

use ticklease_host::log;

use crate::{boundary::*, handles::*, status::*, steps::*};

/// The text's bytes, with a NUL after them, valid until it is freed. NULL for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_text_data(text: ticklease_text) -> *const c_char {
    read(text, |text: &Text| text.0.as_ptr().cast()).unwrap_or(std::ptr::null())
}

/// The text's length in bytes, without the NUL. 0 for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_text_length(text: ticklease_text) -> usize {
    read(text, |text: &Text| text.0.len() - 1).unwrap_or(0)
}

/// The cause and the cure, valid until the error is freed. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_error_message(error: ticklease_error) -> *const c_char {
    read(error, |error: &Failure| error.message.as_ptr())
        .unwrap_or(c"not a live error handle".as_ptr())
}

/// JSON, valid until the error is freed: for a skip its `reason`, `holder`, `next_at` and
/// `store_time`; for a sweep that is done its reports; otherwise `null`. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_error_details(error: ticklease_error) -> *const c_char {
    read(error, |error: &Failure| error.details.as_ptr()).unwrap_or(c"null".as_ptr())
}

/// The exact kind of an error, such as "lease_lost", also where its status is only the nearest one.
/// It is valid until the error is freed. "" for anything else, such as a skip; never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_error_kind_name(error: ticklease_error) -> *const c_char {
    word(error, ticklease_status::is_negative)
}

/// The exact reason of a skip, such as "already_ran", also where its status is only the nearest
/// one. It is valid until the error is freed. "" for anything else; never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_error_reason_name(error: ticklease_error) -> *const c_char {
    word(error, ticklease_status::is_positive)
}

fn word(error: ticklease_error, applies: fn(ticklease_status) -> bool) -> *const c_char {
    let word = read(error, |error: &Failure| applies(error.status).then(|| error.word.as_ptr()));
    word.flatten().unwrap_or(c"".as_ptr())
}

/// A log level: each grant and skip.
pub const TICKLEASE_LOG_DEBUG: i32 = 10;
/// A log level: ticks won and elections.
pub const TICKLEASE_LOG_INFO: i32 = 20;
/// A log level, and the default: losses, failures and store errors.
pub const TICKLEASE_LOG_WARNING: i32 = 30;
/// A log level: what needs an operator.
pub const TICKLEASE_LOG_ERROR: i32 = 40;

/// Queues the log records from this TICKLEASE_LOG_* level up. The library prints nothing, and
/// keeps at most 1,024 records.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_log_set_level(level: i32) {
    log::set_level(level);
}

/// Takes the next log record, waiting up to `wait` seconds. TICKLEASE_EMPTY if there is none.
/// No `cancel` ends the wait, so it cannot be negative: call it in a loop.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_log_next(
    wait: f64,
    level: Option<&mut MaybeUninit<i32>>,
    message: Option<&mut MaybeUninit<ticklease_text>>,
) -> ticklease_status {
    enter!(begin_log_next(wait, level, message))
}

/// Like ticklease_log_next, and from the same queue, for a structured logger. The record is a JSON
/// object. `message` says what happened. `fields` is an object of strings and numbers, such as
/// `job`, `tick`, `key` and `error`. `line` is both in one, as ticklease_log_next gives them.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_log_next_json(
    wait: f64,
    level: Option<&mut MaybeUninit<i32>>,
    json: Option<&mut MaybeUninit<ticklease_text>>,
) -> ticklease_status {
    enter!(begin_log_next_json(wait, level, json))
}

extern "C" fn begin_log_next<'a>(
    wait: f64,
    level: Out<'a, i32>,
    message: Out<'a, ticklease_text>,
) -> Box<Steps<'a>> {
    take_record(wait, level, message, |record| record.line)
}

extern "C" fn begin_log_next_json<'a>(
    wait: f64,
    level: Out<'a, i32>,
    json: Out<'a, ticklease_text>,
) -> Box<Steps<'a>> {
    take_record(wait, level, json, |record| record.to_json())
}

fn take_record<'a>(
    wait: f64,
    level: Out<'a, i32>,
    text: Out<'a, ticklease_text>,
    form: fn(log::Record) -> String,
) -> Box<Steps<'a>> {
    steps(None, async move {
        let (text, wait) = (place(text)?, seconds("wait", wait, false)?);
        let record = look_for(wait.unwrap_or_default(), async |slice| Ok(log::next(slice))).await?;
        let record = record.ok_or_else(|| Failure::new(TICKLEASE_EMPTY, "", None))?;
        write(level, record.level)?;
        text.write(insert(Text::new(form(record))));
        Ok(TICKLEASE_OK)
    })
}
