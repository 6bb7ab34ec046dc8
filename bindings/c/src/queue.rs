//! Queues, on which each call that does not block becomes exactly one event.

use std::{mem::MaybeUninit, time::Duration};

use ticklease_host::Queue;

use crate::{boundary::*, handles::*, status::*, steps::*, waiter::handle_of};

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
/// `status` is what the blocking function would have returned, or TICKLEASE_EMPTY if its answer
/// would have been false. `result` is its new handle (0 if it has none) or its error object; the
/// caller frees either.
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
        write(tag, its_tag).and(write(status, its_status)).map(|()| TICKLEASE_OK)
    })
}
