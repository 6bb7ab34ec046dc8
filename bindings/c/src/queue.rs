//! Long waits that do not block. Each call that starts becomes exactly one event.

use std::{mem::MaybeUninit, time::Duration};

use ticklease_host::{Call, Cancel, Client, Job, Lease, Probe, Queue, Task};

use crate::{boundary::*, client::keys_of, handles::*, options::settings, status::*, steps::*};

fn submit(call: Call, cancel: ticklease_cancel, queue: ticklease_queue, tag: u64) -> Result {
    Ok(get::<Queue>(queue)?.submit(call, optional::<Cancel>(cancel)?.as_deref(), tag)?)
}

/// Makes a queue. Freeing it releases the grants that were not taken from it.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_queue_new(
    queue: Option<&mut MaybeUninit<ticklease_queue>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || give(queue, || Ok(insert(Queue::new()?))))
}

/// A descriptor that is readable while the queue has events. Poll it, and never read or close it.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_queue_fd(
    queue: ticklease_queue,
    fd: Option<&mut MaybeUninit<i32>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || write(fd, get::<Queue>(queue)?.fd()?))
}

/// Takes the next event, waiting up to `wait` seconds, or for ever if that is negative.
/// TICKLEASE_EMPTY if there is none. Freeing the queue ends the wait.
///
/// `status` is what the blocking function would have returned, unless the one that started the call
/// says otherwise. `result` is then its new handle
/// (0 if it has none) or its error object; the caller frees either.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_queue_next(
    queue: ticklease_queue,
    wait: f64,
    tag: Option<&mut MaybeUninit<u64>>,
    status: Option<&mut MaybeUninit<ticklease_status>>,
    result: Option<&mut MaybeUninit<ticklease_handle>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_queue_next(queue, wait, tag, status, result, error))
}

extern "C" fn begin_queue_next<'a>(
    queue: ticklease_queue,
    wait: f64,
    tag: Out<'a, u64>,
    status: Out<'a, ticklease_status>,
    result: Out<'a, ticklease_handle>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(error, async move {
        let (result, queue) = (place(result)?, get::<Queue>(queue)?);
        let wait = seconds("wait", wait, wait < 0.0)?.unwrap_or(Duration::MAX);
        let event = look_for(wait, async |slice| {
            queue.wait(slice)?;
            // Before the event is taken, so that a cancelled thread leaves it for another.
            cancellation_point().await;
            Ok(queue.next(Duration::ZERO)?)
        });
        let (its_tag, outcome) = event
            .await?
            .ok_or_else(|| Failure::new(TICKLEASE_EMPTY, "the queue has no event", None))?;
        let (its_status, handle) = match outcome.map_err(Failure::from).and_then(handle_of) {
            Ok(handle) => (TICKLEASE_OK, handle),
            Err(failure) => (failure.status, insert(failure)),
        };
        result.write(handle);
        write(tag, its_tag).and(write(status, its_status))
    })
}

/// Starts ticklease_acquire. Its result becomes an event with `tag`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ticklease_acquire_async(
    client: ticklease_client,
    keys: *const ticklease_string,
    key_count: usize,
    options: ticklease_options,
    cancel: ticklease_cancel,
    queue: ticklease_queue,
    tag: u64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        // SAFETY: the caller passes `key_count` keys.
        let keys = unsafe { keys_of(keys, key_count) }?;
        submit(get::<Client>(client)?.acquire(keys, settings(options)?)?, cancel, queue, tag)
    })
}

/// Starts ticklease_try_acquire. Its result becomes an event with `tag`. With many callers at
/// once, this spares each the waking of a thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ticklease_try_acquire_async(
    client: ticklease_client,
    keys: *const ticklease_string,
    key_count: usize,
    options: ticklease_options,
    cancel: ticklease_cancel,
    queue: ticklease_queue,
    tag: u64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        // SAFETY: the caller passes `key_count` keys.
        let keys = unsafe { keys_of(keys, key_count) }?;
        submit(get::<Client>(client)?.try_acquire(keys, settings(options)?)?, cancel, queue, tag)
    })
}

/// Starts ticklease_lease_release. The event with `tag` has TICKLEASE_OK if the lease was still
/// held, and TICKLEASE_EMPTY if it was not.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_release_async(
    lease: ticklease_lease,
    cancel: ticklease_cancel,
    queue: ticklease_queue,
    tag: u64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || submit(get::<Lease>(lease)?.release(), cancel, queue, tag))
}

/// Starts ticklease_job_wait_tick. Its result becomes an event with `tag`.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_job_wait_tick_async(
    job: ticklease_job,
    cancel: ticklease_cancel,
    queue: ticklease_queue,
    tag: u64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || submit(get::<Job>(job)?.wait_tick(), cancel, queue, tag))
}

/// Starts ticklease_job_try_tick, which may wait for a tick that is near.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_job_try_tick_async(
    job: ticklease_job,
    at: i64,
    cancel: ticklease_cancel,
    queue: ticklease_queue,
    tag: u64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || submit(get::<Job>(job)?.try_tick(crate::job::time(at)?), cancel, queue, tag))
}

/// Makes an event with `tag` once the lease is no longer held.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_wait_lost_async(
    lease: ticklease_lease,
    cancel: ticklease_cancel,
    queue: ticklease_queue,
    tag: u64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || submit(get::<Lease>(lease)?.wait_lost(None), cancel, queue, tag))
}

/// Like ticklease_lease_wait_lost_async, until the work under the lease should wind up.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_wait_stopping_async(
    lease: ticklease_lease,
    cancel: ticklease_cancel,
    queue: ticklease_queue,
    tag: u64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || submit(get::<Lease>(lease)?.wait_stopping(None), cancel, queue, tag))
}

/// Like ticklease_lease_wait_lost_async, until the work under the lease must end.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_wait_cancelled_async(
    lease: ticklease_lease,
    cancel: ticklease_cancel,
    queue: ticklease_queue,
    tag: u64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || submit(get::<Lease>(lease)?.wait_cancelled(None), cancel, queue, tag))
}

/// Makes an event with `tag` once ticklease_probe_is_cancelled, which an answer also makes true.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_probe_wait_cancelled_async(
    probe: ticklease_probe,
    cancel: ticklease_cancel,
    queue: ticklease_queue,
    tag: u64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || submit(get::<Probe>(probe)?.wait_cancelled(), cancel, queue, tag))
}

/// Starts ticklease_task_next. Its result becomes an event with `tag`.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_task_next_async(
    task: ticklease_task,
    cancel: ticklease_cancel,
    queue: ticklease_queue,
    tag: u64,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || submit(get::<Task>(task)?.next(), cancel, queue, tag))
}
