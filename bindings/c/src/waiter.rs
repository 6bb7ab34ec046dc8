//! How a call's result reaches the caller: on its thread, or as an event.

use std::{mem::MaybeUninit, sync::Arc};

use ticklease_host::{self as host, Call, Error, Json, Pending, Queue, Value};

use crate::{boundary::*, handles::*, status::*, steps::*};

/// The object behind a cancel handle.
#[derive(Default)]
struct Cancel {
    calls: host::Cancel,
    /// The queue and the tag, if its calls do not block.
    event: Option<(ticklease_queue, u64)>,
}

/// A new canceller, for any number of calls.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_cancel_new() -> ticklease_cancel {
    insert(Cancel::default())
}

/// A new canceller whose calls do not block. A function that is given it checks its arguments,
/// starts the call, and returns TICKLEASE_PENDING. It writes no output, so those may be NULL. The
/// result becomes exactly one event with `tag`. There a `bool` is TICKLEASE_OK for true, and
/// TICKLEASE_EMPTY for false. After any other status than TICKLEASE_PENDING no event comes.
///
/// Freeing it does not cancel its calls. The functions that call a ticklease_work refuse it.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_cancel_new_async(queue: ticklease_queue, tag: u64) -> ticklease_cancel {
    insert(Cancel { event: Some((queue, tag)), ..Cancel::default() })
}

/// Ends its calls, present and future, with TICKLEASE_CANCELLED, unless they have their result.
/// No grant is leaked, and a release goes on in the background. Not for use in a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_cancel_trigger(
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        get::<Cancel>(cancel)?.calls.cancel();
        Ok(())
    })
}

/// The canceller of a function that has only a blocking form.
pub(crate) fn blocking_cancel(cancel: ticklease_cancel) -> Result<Option<host::Cancel>> {
    match optional::<Cancel>(cancel)? {
        Some(cancel) if cancel.event.is_some() => Err(Error::invalid(
            "this function calls the work on its own thread, and so must block; \
             use ticklease_job_start or ticklease_job_start_once",
        )
        .into()),
        cancel => Ok(cancel.map(|cancel| cancel.calls.clone())),
    }
}

/// Where a blocking function puts its result.
pub(crate) enum Output<'a> {
    Nothing,
    Flag(Out<'a, bool>),
    Handle(Out<'a, ticklease_handle>),
}

impl Output<'_> {
    /// So that no call is made for an object that has nowhere to go.
    fn checked(self) -> Result<Self> {
        if let Self::Handle(out) = self { Ok(Self::Handle(Some(place(out)?))) } else { Ok(self) }
    }

    fn write(self, value: Value) -> Result<ticklease_status> {
        match self {
            Self::Nothing => {}
            Self::Flag(out) => write(out, matches!(value, Value::Flag(true)))?,
            Self::Handle(out) => write(out, handle_of(value)?)?,
        }
        Ok(TICKLEASE_OK)
    }
}

/// Who gets a call's result. It is made before the call is, since making some has an effect.
pub(crate) struct Waiter {
    cancel: Option<Arc<Cancel>>,
    event: Option<(Arc<Queue>, u64)>,
}

impl Waiter {
    pub(crate) fn new(cancel: ticklease_cancel) -> Result<Self> {
        let cancel = optional::<Cancel>(cancel)?;
        let event = match cancel.as_ref().and_then(|cancel| cancel.event) {
            Some((queue, tag)) => Some((get(queue)?, tag)),
            None => None,
        };
        Ok(Self { cancel, event })
    }

    /// For a function that takes the queue and the tag itself.
    pub(crate) fn on_queue(
        cancel: ticklease_cancel,
        queue: ticklease_queue,
        tag: u64,
    ) -> Result<Self> {
        Ok(Self { cancel: optional(cancel)?, event: Some((get(queue)?, tag)) })
    }

    fn cancel(&self) -> Option<&host::Cancel> {
        self.cancel.as_ref().map(|cancel| &cancel.calls)
    }

    pub(crate) fn finish<T>(&self, call: Call<T>, output: Output<'_>) -> Result<ticklease_status>
    where
        T: Into<Value> + Send + 'static,
    {
        if let Some((queue, tag)) = &self.event {
            queue.submit(call, self.cancel(), *tag)?;
            return Ok(TICKLEASE_PENDING);
        }
        output.checked()?.write(wait(call, self.cancel())?.into())
    }

    /// Like [`finish`](Self::finish), for a cancellation point.
    pub(crate) async fn finish_cancellably<T>(
        &self,
        call: Call<T>,
        output: Output<'_>,
    ) -> Result<ticklease_status>
    where
        T: Into<Value> + Send + 'static,
    {
        if self.event.is_some() {
            return self.finish(call, output);
        }
        output.checked()?.write(wait_cancellably(call, self.cancel()).await?.into())
    }
}

pub(crate) fn wait<T: Send + 'static>(call: Call<T>, cancel: Option<&host::Cancel>) -> Result<T> {
    Ok(call.start(cancel)?.wait()?)
}

/// Like [`wait`]. A thread that was cancelled before the result came does not get it.
pub(crate) async fn wait_cancellably<T: Send + 'static>(
    call: Call<T>,
    cancel: Option<&host::Cancel>,
) -> Result<T> {
    let result = match call.start(cancel)? {
        Pending::Done(value) => Ok(value),
        Pending::Running(running) => loop {
            match running.wait_for(SLICE) {
                Some(result) => break result,
                None => cancellation_point().await,
            }
        },
    };
    cancellation_point().await;
    Ok(result?)
}

/// The handle of a call's result; 0 if that is no object.
pub(crate) fn handle_of(value: Value) -> Result<ticklease_handle> {
    Ok(match value {
        Value::Unit | Value::Flag(true) => 0,
        Value::Flag(false) => {
            return Err(Failure::new(TICKLEASE_EMPTY, "the answer is no", None));
        }
        Value::Json(json) => insert(Text::new(json.0)),
        Value::Client(client) => insert(client),
        Value::Lease(lease) => {
            lease.receive();
            insert(lease)
        }
        Value::Task(task) => insert(task),
        Value::Pin(pin) => insert(pin),
        Value::Loan(loan) => insert(loan),
        Value::Probe(probe) => insert(probe),
        Value::Skip(skip) => {
            let (status, details) = (of_skip(skip.reason), Some(Json::of(&skip)?.0));
            return Err(
                Failure::new(status, &skip.to_string(), details).named(skip.reason.as_str())
            );
        }
        Value::TagDone(tag) => {
            let message = "no more ticks will come with this tag";
            return Err(Failure::new(TICKLEASE_TAG_DONE, message, Some(tag.to_string())));
        }
        Value::Done(reports) => {
            return Err(Failure::new(
                TICKLEASE_DONE,
                "the task has ended",
                reports.map(|json| json.0),
            ));
        }
        Value::TargetDown => {
            return Err(Failure::new(TICKLEASE_TARGET_DOWN, "the target is marked down", None));
        }
        Value::Tombstoned => {
            return Err(Failure::new(TICKLEASE_TOMBSTONED, "the id has a tombstone", None));
        }
    })
}
