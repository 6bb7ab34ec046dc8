//! Leases and ticks.

use std::{ffi::c_void, mem::MaybeUninit, time::Duration};

use ticklease_host::{Call, Cancel, Error, Lease, Value};

use crate::{boundary::*, handles::*, status::*, steps::*, text::Text};

/// The lease's id, in hex.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_id(
    lease: ticklease_lease,
    id: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || give(id, || Ok(insert(Text::new(get::<Lease>(lease)?.id())))))
}

/// A number greater than every earlier fence of each of the lease's keys.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_fence(
    lease: ticklease_lease,
    fence: Option<&mut MaybeUninit<u64>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || write(fence, get::<Lease>(lease)?.fence()))
}

/// The first key. For a tick, that is its job's name.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_key(
    lease: ticklease_lease,
    key: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || give(key, || Ok(insert(Text::new(get::<Lease>(lease)?.keys()[0])))))
}

/// All the keys, as a JSON array.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_keys(
    lease: ticklease_lease,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        give(json, || Ok(insert(Text::new(Value::json(&get::<Lease>(lease)?.keys())?))))
    })
}

/// A tick's time in its schedule, and its attempt, from 1. An error for a plain lease.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_tick(
    lease: ticklease_lease,
    at: Option<&mut MaybeUninit<i64>>,
    attempt: Option<&mut MaybeUninit<u32>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        let tick = get::<Lease>(lease)?
            .tick()
            .ok_or_else(|| Error::invalid("this lease is not a tick"))?;
        write(at, tick.0.as_microsecond()).and(write(attempt, tick.1))
    })
}

/// Whether the lease is held, by this host's clock. Once false, it stays false. False for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_is_held(lease: ticklease_lease) -> bool {
    ticklease_lease_ensure_held(lease, None) == TICKLEASE_OK
}

/// TICKLEASE_LEASE_LOST, with the cause, if the lease is not held.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_ensure_held(
    lease: ticklease_lease,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || Ok(get::<Lease>(lease)?.ensure_held()?))
}

/// Whether the work should wind up: its task was asked to stop, or it is cancelled. True for a
/// bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_is_stopping(lease: ticklease_lease) -> bool {
    read(lease, Lease::is_stopping).unwrap_or(true)
}

/// Whether the work must end now: the lease is not held, or a stop's grace is over. True for a
/// bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_is_cancelled(lease: ticklease_lease) -> bool {
    read(lease, Lease::is_cancelled).unwrap_or(true)
}

/// The seconds until the deadline, by which work must have stopped unless a renewal moves it.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_remaining(
    lease: ticklease_lease,
    remaining: Option<&mut MaybeUninit<f64>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || write(remaining, get::<Lease>(lease)?.remaining().as_secs_f64()))
}

async fn wait_until(
    event: fn(&Lease, Option<Duration>) -> Call,
    lease: ticklease_lease,
    wait: f64,
    cancel: ticklease_cancel,
    has_come: Out<'_, bool>,
) -> Result {
    // In a statement of its own, so that the wait does not keep a freed lease.
    let call = event(&*get::<Lease>(lease)?, seconds("wait", wait, wait < 0.0)?);
    write(has_come, matches!(wait_cancellably(call, cancel).await?, Value::Flag(true)))
}

/// Waits up to `wait` seconds, or for ever if that is negative, until the lease is not held.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_lease_wait_lost(
    lease: ticklease_lease,
    wait: f64,
    cancel: ticklease_cancel,
    is_lost: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_lease_wait_lost(lease, wait, cancel, is_lost, error))
}

extern "C" fn begin_lease_wait_lost<'a>(
    lease: ticklease_lease,
    wait: f64,
    cancel: ticklease_cancel,
    is_lost: Out<'a, bool>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(error, wait_until(Lease::wait_lost, lease, wait, cancel, is_lost))
}

/// Like ticklease_lease_wait_lost, until ticklease_lease_is_stopping.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_lease_wait_stopping(
    lease: ticklease_lease,
    wait: f64,
    cancel: ticklease_cancel,
    is_stopping: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_lease_wait_stopping(lease, wait, cancel, is_stopping, error))
}

extern "C" fn begin_lease_wait_stopping<'a>(
    lease: ticklease_lease,
    wait: f64,
    cancel: ticklease_cancel,
    is_stopping: Out<'a, bool>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(error, wait_until(Lease::wait_stopping, lease, wait, cancel, is_stopping))
}

/// Like ticklease_lease_wait_lost, until ticklease_lease_is_cancelled.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_lease_wait_cancelled(
    lease: ticklease_lease,
    wait: f64,
    cancel: ticklease_cancel,
    is_cancelled: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_lease_wait_cancelled(lease, wait, cancel, is_cancelled, error))
}

extern "C" fn begin_lease_wait_cancelled<'a>(
    lease: ticklease_lease,
    wait: f64,
    cancel: ticklease_cancel,
    is_cancelled: Out<'a, bool>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(error, wait_until(Lease::wait_cancelled, lease, wait, cancel, is_cancelled))
}

/// Extends the lease by `ttl` seconds from now, or by its own TTL for 0. Needed only with
/// auto_renew off.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_renew(
    lease: ticklease_lease,
    ttl: f64,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_flag(get::<Lease>(lease)?.renew(seconds("ttl", ttl, ttl == 0.0)?), cancel, None)
    })
}

/// What the first key's last holder saved. TICKLEASE_EMPTY if there is nothing.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_checkpoint(
    lease: ticklease_lease,
    checkpoint: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        let none = || Failure::new(TICKLEASE_EMPTY, "there is no checkpoint", None);
        give(checkpoint, || {
            Ok(insert(Text::new(get::<Lease>(lease)?.checkpoint().ok_or_else(none)?)))
        })
    })
}

/// Saves up to 64 KiB for the first key's next holders.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ticklease_lease_save_checkpoint(
    lease: ticklease_lease,
    bytes: *const c_void,
    length: usize,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        // SAFETY: the caller passes `length` bytes.
        let bytes = unsafe { array("bytes", bytes.cast::<u8>(), length) }?;
        wait_flag(get::<Lease>(lease)?.save_checkpoint(Some(bytes)), cancel, None)
    })
}

/// Deletes the checkpoint.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_clear_checkpoint(
    lease: ticklease_lease,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_flag(get::<Lease>(lease)?.save_checkpoint(None), cancel, None))
}

/// Frees the keys. For a tick this records a success. A second call does no harm.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_release(
    lease: ticklease_lease,
    cancel: ticklease_cancel,
    was_held: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_flag(get::<Lease>(lease)?.release(), cancel, was_held))
}

/// Like ticklease_lease_release, but a tick is recorded as abandoned: its result is unknown.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_abandon(
    lease: ticklease_lease,
    cancel: ticklease_cancel,
    was_held: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_flag(get::<Lease>(lease)?.abandon(), cancel, was_held))
}

/// Says that the work has ended: with the text of its `failure`, or NULL for a success. Work
/// from a task goes back to that task. Any other lease is released, and a tick records the result.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_finish(
    lease: ticklease_lease,
    failure: ticklease_string,
    cancel: ticklease_cancel,
    was_held: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        optional::<Cancel>(cancel)?;
        wait_flag(get::<Lease>(lease)?.finish(failure.optional("failure")?), cancel, was_held)
    })
}

/// Turns the lease into a token for ticklease_renew and ticklease_release, in any process. This
/// one stops renewing it.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_detach(
    lease: ticklease_lease,
    token: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || give(token, || Ok(insert(Text::new(get::<Lease>(lease)?.detach()?)))))
}

/// Stops renewing, and does not release: for when the work may still be running, as it may when
/// a garbage collector frees the handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_let_expire(
    lease: ticklease_lease,
    was_held: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || write(was_held, get::<Lease>(lease)?.let_expire()))
}
