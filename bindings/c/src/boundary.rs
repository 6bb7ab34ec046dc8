//! What every function does at the boundary: checks its arguments, waits, and reports.
//!
//! A raw pointer becomes a reference or an owned value here, once, and never later.

use std::{
    ffi::{CStr, CString, c_char},
    mem::MaybeUninit,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use ticklease_host::{Call, Cancel, CancellationHeld, Error, Setting, Value};

use crate::{
    handles::{get, insert, optional, ticklease_cancel, ticklease_handle},
    status::*,
    text::Text,
};

/// A place for a result, or NULL.
pub(crate) type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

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

    fn named(self, word: &str) -> Self {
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
    let _held = CancellationHeld::new();
    let Err(failure) = caught(body) else { return TICKLEASE_OK };
    let status = failure.status;
    if let Some(error) = error {
        error.write(insert(failure));
    }
    status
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

pub(crate) fn wait(call: Call, cancel: ticklease_cancel) -> Result<Value> {
    Ok(call.start(optional::<Cancel>(cancel)?.as_deref())?.wait()?)
}

/// Waits for a call that gives nothing, or a flag for `out`.
pub(crate) fn wait_flag(call: Call, cancel: ticklease_cancel, out: Out<'_, bool>) -> Result {
    write(out, matches!(wait(call, cancel)?, Value::Flag(true)))
}

/// Waits for a call that gives an object.
pub(crate) fn wait_object(
    call: Call,
    cancel: ticklease_cancel,
    out: Out<'_, ticklease_handle>,
) -> Result {
    give(out, || handle_of(wait(call, cancel)?))
}

/// The handle of a call's result; 0 if that is no object.
pub(crate) fn handle_of(value: Value) -> Result<ticklease_handle> {
    Ok(match value {
        Value::Unit | Value::Flag(true) => 0,
        Value::Flag(false) => {
            return Err(Failure::new(TICKLEASE_EMPTY, "the lease was not held", None));
        }
        Value::Json(json) => insert(Text::new(json)),
        Value::Client(client) => insert(client),
        Value::Lease(lease) => {
            lease.receive();
            insert(lease)
        }
        Value::Task(task) => insert(task),
        Value::Pin(pin) => insert(pin),
        Value::Probe(probe) => insert(probe),
        Value::Skip(skip) => {
            let (status, details) = (of_skip(skip.reason), Some(Value::json(&skip)?));
            return Err(
                Failure::new(status, &skip.to_string(), details).named(skip.reason.as_str())
            );
        }
        Value::Done(reports) => {
            return Err(Failure::new(TICKLEASE_DONE, "the task has ended", reports));
        }
        Value::TargetDown => {
            return Err(Failure::new(TICKLEASE_TARGET_DOWN, "the target is marked down", None));
        }
        Value::Tombstoned => {
            return Err(Failure::new(TICKLEASE_TOMBSTONED, "the id has a tombstone", None));
        }
    })
}

/// A duration, or `None` for `none`, the value that the function gives that meaning.
pub(crate) fn seconds(name: &str, seconds: f64, is_none: bool) -> Result<Option<Duration>> {
    Ok((!is_none).then(|| Setting::Number(seconds).duration(name)).transpose()?)
}

/// UTF-8 that ends with a NUL, or NULL where the function allows it.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct ticklease_string(*const c_char);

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
