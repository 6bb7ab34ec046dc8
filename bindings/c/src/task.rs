//! Tasks, and the scheduler, which is one.

use std::mem::MaybeUninit;

use ticklease_host::{Cancel, Client, Job, Task};

use crate::{boundary::*, client::page_limit, handles::*, status::*, steps::*};

/// Waits for the task's next work: a lease, which you end with ticklease_lease_finish, or for a
/// sweep a probe, which you answer. Free it afterwards. Any number of threads may wait.
///
/// Once the task has ended this gives TICKLEASE_DONE, or its skip or error. A task claims ticks
/// whether or not a thread is waiting, so keep one waiting.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub extern "C" fn ticklease_task_next(
    task: ticklease_task,
    cancel: ticklease_cancel,
    work: Option<&mut MaybeUninit<ticklease_handle>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_task_next(task, cancel, work, error))
}

extern "C" fn begin_task_next<'a>(
    task: ticklease_task,
    cancel: ticklease_cancel,
    work: Out<'a, ticklease_handle>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(error, async move { wait_grant(get::<Task>(task)?.next(), cancel, work).await })
}

/// Starts nothing new, gives running work its grace, cancels it, and waits until it is finished.
/// TICKLEASE_TIMEOUT if it is not; its lease is then left to expire. So do not call this from the
/// thread that has the work.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_task_stop(
    task: ticklease_task,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        optional::<Cancel>(cancel)?;
        wait_flag(get::<Task>(task)?.stop(), cancel, None)
    })
}

/// Starts a scheduler with no jobs. The task's work is their ticks, up to `concurrency` at once;
/// ticklease_lease_key names the job.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_scheduler_start(
    client: ticklease_client,
    concurrency: usize,
    cancel: ticklease_cancel,
    scheduler: Option<&mut MaybeUninit<ticklease_task>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_object(Task::scheduler(&*get::<Client>(client)?, concurrency), cancel, scheduler)
    })
}

/// Adds a job. Its handle may be freed afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_scheduler_add(
    scheduler: ticklease_task,
    job: ticklease_job,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_flag(get::<Task>(scheduler)?.add(&*get::<Job>(job)?)?, cancel, None))
}

/// Stops the job called `name`, as ticklease_task_stop does.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_scheduler_remove(
    scheduler: ticklease_task,
    name: ticklease_string,
    cancel: ticklease_cancel,
    was_there: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_flag(get::<Task>(scheduler)?.remove(name.required("name")?)?, cancel, was_there)
    })
}

/// A page of the names of the scheduler's jobs, as ticklease_holders gives holders.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_scheduler_names(
    scheduler: ticklease_task,
    after: ticklease_string,
    limit: usize,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_object(
            get::<Task>(scheduler)?.names(after.optional("after")?, page_limit(limit))?,
            cancel,
            json,
        )
    })
}
