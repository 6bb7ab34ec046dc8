//! What every function does at the boundary: checks its arguments, and reports.
//!
//! A raw pointer becomes a reference or an owned value here, once, and never later.

use std::{
    ffi::{CStr, CString, c_char, c_void},
    mem::MaybeUninit,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use ticklease_host::{Error, Setting, Timestamp};

use crate::{
    handles::{get, insert, remove, ticklease_handle, ticklease_lease},
    pthread_cancel::CancellationHeld,
    status::*,
};

/// A place for a result, or NULL.
pub(crate) type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// Bytes with a NUL after them. It is the object behind a text handle.
pub(crate) struct Text(pub(crate) Vec<u8>);

impl Text {
    pub(crate) fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        bytes.push(0);
        Self(bytes)
    }
}

/// Any status but `TICKLEASE_OK`, with its reason. It is the object behind an error handle.
pub(crate) struct Failure {
    pub(crate) status: ticklease_status,
    pub(crate) message: CString,
    pub(crate) details: CString,
    /// The error's kind or the skip's reason, which a status may only come near to.
    pub(crate) word: CString,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

impl Failure {
    pub(crate) fn new(status: ticklease_status, message: &str, details: Option<String>) -> Self {
        let details = c_text(details.as_deref().unwrap_or("null"));
        Self { status, message: c_text(message), details, word: CString::default() }
    }

    pub(crate) fn named(self, word: &str) -> Self {
        Self { word: c_text(word), ..self }
    }
}

fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(of_kind(error.kind()), error.message(), None).named(error.kind().as_str())
    }
}

pub(crate) fn caught<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    let panicked = |_| Err(Error::internal("ticklease panicked").into());
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked)
}

/// Runs a function's body. No panic gets past this, and `pthread_cancel` does not end it.
pub(crate) fn guard(
    error: Out<'_, ticklease_handle>,
    body: impl FnOnce() -> Result,
) -> ticklease_status {
    guard_status(error, || body().map(|()| TICKLEASE_OK))
}

/// Like [`guard`], for a body that may succeed with `TICKLEASE_PENDING`.
pub(crate) fn guard_status(
    error: Out<'_, ticklease_handle>,
    body: impl FnOnce() -> Result<ticklease_status>,
) -> ticklease_status {
    let _held = CancellationHeld::new();
    caught(body).unwrap_or_else(|failure| {
        let status = failure.status;
        error.map(|error| error.write(insert(failure)));
        status
    })
}

/// Frees any handle. Freeing 0 does nothing, and freeing one twice is an error.
///
/// This does not block. A lease that is still held is released in the background, and a tick is
/// then recorded as abandoned (as a failure if it is a task's work). A pin is finished, a task is stopped, and a queue's waiters get
/// TICKLEASE_CLOSED. A client is not closed: call ticklease_close first.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_free(handle: ticklease_handle) -> ticklease_status {
    guard(None, || if handle == 0 { Ok(()) } else { Ok(remove(handle)?) })
}

/// Like [`guard`], for a function with no status that reads one object. `None` for a bad handle.
pub(crate) fn read<T: Send + Sync + 'static, U>(
    handle: ticklease_handle,
    body: impl FnOnce(&T) -> U,
) -> Option<U> {
    let _held = CancellationHeld::new();
    caught(|| Ok(body(&*get(handle)?))).ok()
}

pub(crate) fn write<T>(out: Out<'_, T>, value: T) -> Result {
    out.map(|out| out.write(value));
    Ok(())
}

/// The place for a new handle.
pub(crate) fn place(out: Out<'_, ticklease_handle>) -> Result<&mut MaybeUninit<ticklease_handle>> {
    Ok(out.ok_or_else(|| Error::invalid("the pointer for the new handle is NULL"))?)
}

/// Makes an object, unless there is nowhere to put its handle.
pub(crate) fn give(
    out: Out<'_, ticklease_handle>,
    make: impl FnOnce() -> Result<ticklease_handle>,
) -> Result {
    place(out)?.write(make()?);
    Ok(())
}

/// A duration, or `None` for `none`, the value that the function gives that meaning.
pub(crate) fn seconds(name: &str, seconds: f64, is_none: bool) -> Result<Option<Duration>> {
    (!is_none).then(|| span(name, seconds)).transpose()
}

pub(crate) fn span(name: &str, seconds: f64) -> Result<Duration> {
    Ok(Setting::Number(seconds).duration(name)?)
}

/// A time, or `None` for 0.
pub(crate) fn time(at: i64) -> Result<Option<Timestamp>> {
    let time = (at != 0).then(|| Timestamp::from_microsecond(at)).transpose();
    Ok(time.map_err(|_| Error::invalid(format!("{at} microseconds since the epoch is no time")))?)
}

/// UTF-8 that ends with a NUL, or NULL where the function allows it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct ticklease_string(*const c_char);

/// Work under a tick. It returns NULL, or the text of its failure, which is copied before the
/// thread does anything else. It must not free the tick, or leave by `longjmp`. If it throws or
/// its thread ends, a failure is recorded, and the unwinding goes on to the caller.
pub type ticklease_work =
    Option<extern "C" fn(tick: ticklease_lease, context: *mut c_void) -> ticklease_string>;

impl ticklease_string {
    pub(crate) const NULL: Self = Self(std::ptr::null());

    pub(crate) fn optional(self, name: &str) -> Result<Option<String>> {
        // SAFETY: the caller passed NULL or a string that ends with a NUL, valid during the call.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_str());
        Ok(text
            .transpose()
            .map_err(|_| Error::invalid(format!("{name} is not UTF-8")))?
            .map(Into::into))
    }

    pub(crate) fn required(self, name: &str) -> Result<String> {
        Ok(self.optional(name)?.ok_or_else(|| Error::invalid(format!("{name} is NULL")))?)
    }
}

/// Copies an array.
///
/// # Safety
///
/// `items` is NULL, or points to `count` items.
pub(crate) unsafe fn array<T: Copy>(name: &str, items: *const T, count: usize) -> Result<Vec<T>> {
    // Far past every limit, and so a mistake, such as a negative count.
    const MOST: usize = 1 << 28;
    match count {
        0 => Ok(Vec::new()),
        _ if items.is_null() => Err(Error::invalid(format!("{name} is NULL")).into()),
        MOST.. => Err(Error::invalid(format!("{name} has a length of {count}")).into()),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }.to_vec()),
    }
}

/// # Safety
///
/// `keys` is NULL, or points to `count` strings.
pub(crate) unsafe fn keys_of(keys: *const ticklease_string, count: usize) -> Result<Vec<String>> {
    // SAFETY: the caller's promise.
    unsafe { array("keys", keys, count) }?.into_iter().map(|key| key.required("a key")).collect()
}
