//! Jobs.

use std::{ffi::c_void, mem::MaybeUninit};

use ticklease_host::{Cancel, Client, Error, Job, Lease, Task, Timestamp, Value};

use crate::{boundary::*, handles::*, options::settings, status::*, steps::*};

/// Work under a tick. It returns NULL, or the text of its failure, which is copied before the
/// thread does anything else. It must not free the tick, or leave by `longjmp`. If it throws or
/// its thread ends, a failure is recorded, and the unwinding goes on to the caller.
pub type ticklease_work =
    Option<extern "C" fn(tick: ticklease_lease, context: *mut c_void) -> ticklease_string>;

pub(crate) fn time(at: i64) -> Result<Option<Timestamp>> {
    let time = (at != 0).then(|| Timestamp::from_microsecond(at)).transpose();
    Ok(time.map_err(|_| Error::invalid(format!("{at} microseconds since the epoch is no time")))?)
}

/// A job. This touches no store. Options: every or cron; tz, offset, spread, early, late,
/// attempts, run_on_start, grace, ttl, max_hold, label.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_job_new(
    client: ticklease_client,
    name: ticklease_string,
    options: ticklease_options,
    job: Option<&mut MaybeUninit<ticklease_job>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        give(job, || {
            Ok(insert(Job::new(
                &*get::<Client>(client)?,
                name.required("name")?,
                settings(options)?,
            )?))
        })
    })
}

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
        let Value::Task(task) = wait(get::<Job>(job)?.try_run(time(at)?), cancel)? else {
            return Ok(());
        };
        match wait_cancellably(task.next(), cancel).await? {
            Value::Lease(tick) => perform(&task, tick, &work).await?,
            skip => return handle_of(skip).map(drop),
        }
        // The work has run, so its outcome is waited for whatever is cancelled.
        wait(task.next(), 0).map(drop)
    })
}

async fn perform(task: &Task, tick: Lease, work: &Work) -> Result {
    let handle = handle_of(Value::Lease(tick.clone()))?;
    let mut lent = LentTick { task, tick: &tick, handle, has_returned: false };
    let failure = work.call(handle).await;
    lent.has_returned = true;
    drop(lent);
    wait(tick.finish(failure), 0).map(drop)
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
        ticklease_free(self.handle);
        if !self.has_returned {
            let failure =
                "the work did not return: it threw, or its thread was cancelled or exited";
            let _ = wait(self.tick.finish(Some(failure.into())), 0);
            // The process may exit next, so the outcome is waited for.
            let _ = wait(self.task.stop(), 0);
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
        let cancel = optional::<Cancel>(cancel)?;
        let Value::Task(task) = wait(get::<Job>(job)?.start(), 0)? else { return Ok(()) };
        cancel.map(|cancel| task.stop_on(&cancel)).transpose()?;
        while let Value::Lease(tick) = wait_cancellably(task.next(), 0).await? {
            perform(&task, tick, &work).await?;
        }
        Ok(())
    })
}

/// Takes the current tick, or gives a skip. End it with ticklease_lease_finish. `at` is 0, or a
/// scheduler's fire time, which names the tick at or before it.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_job_try_tick(
    job: ticklease_job,
    at: i64,
    cancel: ticklease_cancel,
    tick: Option<&mut MaybeUninit<ticklease_lease>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_job_try_tick(job, at, cancel, tick, error))
}

extern "C" fn begin_job_try_tick<'a>(
    job: ticklease_job,
    at: i64,
    cancel: ticklease_cancel,
    tick: Out<'a, ticklease_lease>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(
        error,
        async move { wait_grant(get::<Job>(job)?.try_tick(time(at)?), cancel, tick).await },
    )
}

/// Takes the current tick even if it has run or the job is paused, but not if the key is held.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_job_force_tick(
    job: ticklease_job,
    cancel: ticklease_cancel,
    tick: Option<&mut MaybeUninit<ticklease_lease>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_job_force_tick(job, cancel, tick, error))
}

extern "C" fn begin_job_force_tick<'a>(
    job: ticklease_job,
    cancel: ticklease_cancel,
    tick: Out<'a, ticklease_lease>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(error, async move { wait_grant(get::<Job>(job)?.force_tick(), cancel, tick).await })
}

/// Waits until this replica wins a tick, through store errors.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_job_wait_tick(
    job: ticklease_job,
    cancel: ticklease_cancel,
    tick: Option<&mut MaybeUninit<ticklease_lease>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_job_wait_tick(job, cancel, tick, error))
}

extern "C" fn begin_job_wait_tick<'a>(
    job: ticklease_job,
    cancel: ticklease_cancel,
    tick: Out<'a, ticklease_lease>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(error, async move { wait_grant(get::<Job>(job)?.wait_tick(), cancel, tick).await })
}

/// Starts the job's loop. The task's work is the ticks that this replica wins.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_job_start(
    job: ticklease_job,
    cancel: ticklease_cancel,
    task: Option<&mut MaybeUninit<ticklease_task>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_object(get::<Job>(job)?.start(), cancel, task))
}

/// Starts what ticklease_job_try_run does, for a host that takes no callbacks. The task has one
/// tick as its work, or ends with a skip. Cancelling the wait for that work stops the task and
/// uses up no tick. Once the work has been taken, a stop only waits for its end.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_job_start_once(
    job: ticklease_job,
    at: i64,
    cancel: ticklease_cancel,
    task: Option<&mut MaybeUninit<ticklease_task>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_object(get::<Job>(job)?.try_run(time(at)?), cancel, task))
}

/// The job's status.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_job_status(
    job: ticklease_job,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_object(get::<Job>(job)?.status(), cancel, json))
}
