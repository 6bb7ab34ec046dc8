//! The functions that call the host's work.

use std::{ffi::c_void, mem::MaybeUninit};

use ticklease_host::{Cancel, Job, Lease, Next, Task, Value, stop_on};

use crate::{boundary::*, handles::*, status::*, steps::*, waiter::*};

/// Calls `work`, on this thread, if this replica wins the tick, and records how it ended. Call it
/// from your own timer. `at` is as for ticklease_job_try_tick.
///
/// TICKLEASE_OK means that the work ran, whatever it returned. TICKLEASE_LEASE_LOST means that
/// it ran and the lease was lost; it should watch ticklease_lease_is_cancelled. `cancel` ends only
/// the wait for the tick. Closing the client cancels the work after its grace, which gives
/// TICKLEASE_CANCELLED, or TICKLEASE_TIMEOUT if it did not end.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_job_try_run(
    job: ticklease_job,
    at: i64,
    work: ticklease_work,
    context: *mut c_void,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_job_try_run(job, at, work, context, cancel, error))
}

extern "C" fn begin_job_try_run(
    job: ticklease_job,
    at: i64,
    work: ticklease_work,
    context: *mut c_void,
    cancel: ticklease_cancel,
    error: Out<'_, ticklease_error>,
) -> Box<Steps<'_>> {
    steps_with_work(work, context, error, async move |work| {
        let cancel = blocking_cancel(cancel)?;
        let task = wait(get::<Job>(job)?.try_run(time(at)?), cancel.as_ref())?;
        match wait_cancellably(task.next(), cancel.as_ref()).await? {
            Next::Lease(tick) => perform(&task, tick, &work, None).await?,
            skip => return handle_of(skip.into()).map(drop),
        }
        // The work has run, so its outcome is waited for whatever is cancelled.
        wait(task.next(), None).map(drop)
    })
}

async fn perform(task: &Task, tick: Lease, work: &Work, cancel: Option<&Cancel>) -> Result {
    let handle = handle_of(Value::Lease(tick.clone()))?;
    let mut lent = LentTick { task, tick: &tick, handle, has_returned: false };
    let failure = work.call(handle).await;
    lent.has_returned = true;
    drop(lent);
    if cancel.is_some_and(Cancel::is_cancelled) {
        // Before the tick ends, or the task could claim the next one first.
        drop(task.stop());
    }
    wait(tick.finish(failure), None).map(drop)
}

/// A tick that the host's work has. If the work unwinds, this records a failure and stops the task.
struct LentTick<'a> {
    task: &'a Task,
    tick: &'a Lease,
    handle: ticklease_lease,
    has_returned: bool,
}

impl Drop for LentTick<'_> {
    fn drop(&mut self) {
        let _ = remove(self.handle);
        if !self.has_returned {
            let failure =
                "the work did not return: it threw, or its thread was cancelled or exited";
            let _ = wait(self.tick.finish(Some(failure.into())), None);
            // The process may exit next, so the outcome is waited for.
            let _ = wait(self.task.stop(), None);
        }
    }
}

/// The job's loop, on this thread: calls `work` for each tick that this replica wins, through
/// failures, lost leases and store errors. Returns TICKLEASE_OK once `cancel` is triggered or the
/// client is closed. Running work is then given its grace, as by ticklease_task_stop.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_job_run(
    job: ticklease_job,
    work: ticklease_work,
    context: *mut c_void,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_job_run(job, work, context, cancel, error))
}

extern "C" fn begin_job_run(
    job: ticklease_job,
    work: ticklease_work,
    context: *mut c_void,
    cancel: ticklease_cancel,
    error: Out<'_, ticklease_error>,
) -> Box<Steps<'_>> {
    steps_with_work(work, context, error, async move |work| {
        let cancel = blocking_cancel(cancel)?;
        let task = wait(get::<Job>(job)?.start(), None)?;
        cancel.as_ref().map(|cancel| stop_on(&task, cancel)).transpose()?;
        while let Next::Lease(tick) = wait_cancellably(task.next(), None).await? {
            perform(&task, tick, &work, cancel.as_ref()).await?;
        }
        Ok(())
    })
}

/// Like ticklease_job_try_run, but calls `work` for each tick that is owed and each run that was
/// requested, in turn. It stops at a failure or a hand-over, and after the current run once `cancel`
/// is triggered. A skip means that there was nothing to run.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_job_run_owed(
    job: ticklease_job,
    at: i64,
    work: ticklease_work,
    context: *mut c_void,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_job_run_owed(job, at, work, context, cancel, error))
}

extern "C" fn begin_job_run_owed(
    job: ticklease_job,
    at: i64,
    work: ticklease_work,
    context: *mut c_void,
    cancel: ticklease_cancel,
    error: Out<'_, ticklease_error>,
) -> Box<Steps<'_>> {
    steps_with_work(work, context, error, async move |work| {
        let cancel = blocking_cancel(cancel)?;
        let task = wait(get::<Job>(job)?.run_owed(time(at)?), cancel.as_ref())?;
        let mut next = wait_cancellably(task.next(), cancel.as_ref()).await?;
        cancel.as_ref().map(|cancel| stop_on(&task, cancel)).transpose()?;
        while let Next::Lease(tick) = next {
            perform(&task, tick, &work, cancel.as_ref()).await?;
            next = wait_cancellably(task.next(), None).await?;
        }
        if let Next::Done(_) = next { Ok(()) } else { handle_of(next.into()).map(drop) }
    })
}
