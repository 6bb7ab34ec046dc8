//! Functions that `pthread_cancel` can end, and that may call the host's work.
//!
//! Both unwind the stack, which must then have no Rust frame. So such a function's body is a
//! future, and `steps.c` polls it. Each `await` returns there, where the thread may be cancelled,
//! upon which the future is dropped with all that it has won. Every other function holds a
//! cancellation back until it has returned.

use std::{
    cell::Cell,
    ffi::c_void,
    future::poll_fn,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use ticklease_host::Error;

use crate::{boundary::*, handles::*, status::*};

/// The longest that a waiting thread stays away from a cancellation point. Nothing tells a
/// library that a thread is cancelled, so it has to look.
pub(crate) const SLICE: Duration = Duration::from_millis(200);

unsafe extern "C" {
    /// Runs the steps of a `Box<Steps>` to their end, and frees it.
    #[link_name = "ticklease_private_take_steps"]
    pub(crate) fn take_steps(steps: *mut c_void) -> ticklease_status;
}

/// The body of an exported function: calls `$begin`, which has the same parameters and gives
/// [`Steps`], and then jumps to `steps.c`, so that no frame of its own remains. At most one
/// argument may be on the stack, which allows seven.
#[cfg(all(has_entry, target_arch = "x86_64"))]
macro_rules! enter {
    ($begin:ident($($argument:ident),*)) => {
        std::arch::naked_asm!(
            // The seventh argument, or else a word that only aligns the stack.
            "push qword ptr [rsp + 8]",
            "call {begin}",
            "add rsp, 8",
            "mov rdi, rax",
            "jmp {take_steps}",
            begin = sym $begin,
            take_steps = sym $crate::steps::take_steps,
        )
    };
}

#[cfg(all(has_entry, target_arch = "aarch64"))]
macro_rules! enter {
    ($begin:ident($($argument:ident),*)) => {
        std::arch::naked_asm!(
            "stp x29, x30, [sp, #-16]!",
            "bl {begin}",
            "ldp x29, x30, [sp], #16",
            "b {take_steps}",
            begin = sym $begin,
            take_steps = sym $crate::steps::take_steps,
        )
    };
}

/// Elsewhere the frame remains, so a cancellation waits for the end of the call.
#[cfg(not(has_entry))]
macro_rules! enter {
    ($begin:ident($($argument:ident),*)) => {{
        let _held = $crate::pthread_cancel::CancellationHeld::new();
        // SAFETY: `$begin` asks no more than the exported function does, and the box is given away.
        unsafe { $crate::steps::take_steps(Box::into_raw($begin($($argument),*)).cast()) }
    }};
}

pub(crate) use enter;

/// One call. `steps.c` knows the first three fields.
#[repr(C)]
pub(crate) struct Steps<'a> {
    advance: extern "C" fn(&mut Self) -> bool,
    end: extern "C" fn(Box<Self>) -> ticklease_status,
    work: *mut Turn,
    /// Keeps what `work` points to.
    turn: Option<Rc<Cell<Turn>>>,
    body: Pin<Box<dyn Future<Output = Result<ticklease_status>> + 'a>>,
    result: Option<Result<ticklease_status>>,
    error: Out<'a, ticklease_error>,
}

/// Like [`guard_status`], for a body that may be cancelled at each `await`.
pub(crate) fn steps<'a>(
    error: Out<'a, ticklease_error>,
    body: impl Future<Output = Result<ticklease_status>> + 'a,
) -> Box<Steps<'a>> {
    let (work, body) = (std::ptr::null_mut(), Box::pin(body));
    Box::new(Steps { advance, end, work, turn: None, body, result: None, error })
}

/// Like [`steps`], for a body that calls the host's `work`.
pub(crate) fn steps_with_work<'a>(
    work: ticklease_work,
    context: *mut c_void,
    error: Out<'a, ticklease_error>,
    body: impl AsyncFnOnce(Work) -> Result + 'a,
) -> Box<Steps<'a>> {
    let turn = Rc::new(Cell::new(Turn { work, context, tick: 0, failure: ticklease_string::NULL }));
    let work = work.map(|_| Work(turn.clone())).ok_or_else(|| Error::invalid("work is NULL"));
    let mut steps = steps(error, async move { body(work?).await.map(|()| TICKLEASE_OK) });
    (steps.work, steps.turn) = (turn.as_ptr(), Some(turn));
    steps
}

/// Takes a step, and gives whether it was the last.
extern "C" fn advance(steps: &mut Steps<'_>) -> bool {
    let step = caught(|| Ok(steps.body.as_mut().poll(&mut Context::from_waker(Waker::noop()))));
    if let Poll::Ready(result) = step.unwrap_or_else(|panic| Poll::Ready(Err(panic))) {
        steps.result = Some(result);
    }
    steps.result.is_some()
}

/// Reports the result. If the stack is being unwound there is none, and nobody to free an error.
extern "C" fn end(steps: Box<Steps<'_>>) -> ticklease_status {
    let Steps { body, result, error, .. } = *steps;
    guard_status(error.filter(|_| result.is_some()), || {
        drop(body);
        result.unwrap_or(Ok(TICKLEASE_OK))
    })
}

/// Returns to `steps.c` once.
pub(crate) async fn cancellation_point() {
    let mut is_back = false;
    poll_fn(
        |_| if std::mem::replace(&mut is_back, true) { Poll::Ready(()) } else { Poll::Pending },
    )
    .await;
}

/// Calls `look`, which may block for the time that it is given, until it finds something or
/// `wait` is over.
pub(crate) async fn look_for<T>(
    wait: Duration,
    mut look: impl AsyncFnMut(Duration) -> Result<Option<T>>,
) -> Result<Option<T>> {
    #[expect(clippy::disallowed_methods, reason = "the host's thread waits in real time")]
    let (start, mut left) = (Instant::now(), wait);
    loop {
        let found = look(left.min(SLICE)).await?;
        left = wait.saturating_sub(start.elapsed());
        if found.is_some() || left.is_zero() {
            return Ok(found);
        }
        cancellation_point().await;
    }
}

/// `struct work` in `steps.c`, which calls the function while there is a tick.
#[repr(C)]
#[derive(Clone, Copy)]
struct Turn {
    work: ticklease_work,
    context: *mut c_void,
    tick: ticklease_lease,
    failure: ticklease_string,
}

/// The host's work.
pub(crate) struct Work(Rc<Cell<Turn>>);

impl Work {
    /// Has `steps.c` call it, and gives the text of its failure. If it unwinds, this is dropped.
    pub(crate) async fn call(&self, tick: ticklease_lease) -> Option<String> {
        self.0.update(|turn| Turn { tick, ..turn });
        cancellation_point().await;
        self.0.update(|turn| Turn { tick: 0, ..turn });
        let failure = self.0.get().failure.optional("");
        failure.unwrap_or_else(|_| Some("the failure's text is not UTF-8".into()))
    }
}
