//! Lets a blocking caller drive the runtime.
//!
//! Handing a call to the library's thread and back costs two thread switches, more than a round
//! trip to Redis. So a blocking caller that is alone drives the runtime itself, for a few
//! milliseconds at most. The library's thread stands by meanwhile, and takes over as soon as such
//! calls stop or anyone else waits. `docs/performance.md` says what this gains.

use std::{
    cell::OnceCell,
    ops::Range,
    pin::Pin,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    task::{Context, Poll, Waker},
    thread::{self, Thread},
    time::Duration,
};

use tokio::{
    runtime::{EnterGuard, Handle, Runtime},
    sync::Notify,
};

use crate::{fork, signals::SignalsHeld};

/// The longest that a caller drives, with its signals held back.
const LONGEST_TURN: Duration = Duration::from_millis(5);
/// How often the library's thread checks whether callers still drive.
const CHECK_EVERY: Duration = Duration::from_millis(2);
/// After this many checks it takes a turn all the same, so that no run of calls can starve the loops.
const MOST_CHECKS: usize = 25;
/// The stack that the drivers may need.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 1536 << 10 } else { 512 << 10 };

/// A runtime that the library's thread and the callers take turns to drive.
pub(super) struct SharedRuntime {
    runtime: Runtime,
    turns: Turns,
}

#[derive(Default)]
struct Turns {
    library_thread: OnceLock<Thread>,
    /// Asks the library's thread to stand by.
    caller_wants_turn: Notify,
    library_stands_by: AtomicBool,
    /// Asks it to drive again.
    library_is_needed: AtomicBool,
    caller_drives: AtomicBool,
    caller_drove: AtomicBool,
    /// Spawned calls whose results must not wait for the end of a standby.
    urgent_calls: AtomicUsize,
}

impl SharedRuntime {
    pub(super) fn new(runtime: Runtime) -> Self {
        Self { runtime, turns: Turns::default() }
    }

    /// The body of the library's thread.
    pub(super) fn serve(&self) {
        let turns = &self.turns;
        turns.library_thread.get_or_init(thread::current);
        let is_needed = || {
            turns.library_is_needed.swap(false, SeqCst)
                || turns.urgent_calls.load(SeqCst) > 0
                || !turns.caller_drove.swap(false, SeqCst)
        };
        loop {
            self.runtime.block_on(async {
                tokio::task::yield_now().await;
                turns.caller_wants_turn.notified().await;
            });
            turns.library_stands_by.store(true, SeqCst);
            let checks = (0..MOST_CHECKS).take_while(|_| !is_needed());
            checks.for_each(|_| thread::park_timeout(CHECK_EVERY));
            turns.library_stands_by.store(false, SeqCst);
        }
    }

    /// The runtime's context, unless this thread's locals are gone, as in an `atexit` handler.
    pub(super) fn enter(&self) -> Option<EnterGuard<'_>> {
        let is_gone = Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed());
        (!is_gone).then(|| self.runtime.enter())
    }

    pub(super) fn spawn<T>(
        &'static self,
        is_urgent: bool,
        call: impl Future<Output = T> + Send + 'static,
        done: impl FnOnce(T) + Send + 'static,
    ) {
        let turns = &self.turns;
        turns.urgent_calls.fetch_add(is_urgent.into(), SeqCst);
        self.runtime.spawn(async move {
            let output = call.await;
            turns.urgent_calls.fetch_sub(is_urgent.into(), SeqCst);
            done(output);
        });
        turns.library_is_needed.store(true, SeqCst);
        if turns.library_stands_by.load(SeqCst) {
            turns.library_thread.get().into_iter().for_each(Thread::unpark);
        }
    }

    /// `None` if this thread cannot drive, if others are waiting too, or if the call takes longer
    /// than a turn. A call in memory is first tried without the cost of holding signals back.
    pub(super) fn run_on_this_thread<T>(
        &self,
        is_in_memory: bool,
        call: &mut (impl Future<Output = T> + Unpin),
    ) -> Option<T> {
        let context = can_run_drivers().then(|| self.enter())??;
        let held = (!is_in_memory).then(SignalsHeld::new);
        if let Poll::Ready(output) =
            Pin::new(&mut *call).poll(&mut Context::from_waker(Waker::noop()))
        {
            return Some(output);
        }
        drop(context);
        let _held = held.unwrap_or_else(SignalsHeld::new);

        let turns = &self.turns;
        if turns.urgent_calls.load(SeqCst) > 0 || turns.caller_drives.swap(true, SeqCst) {
            return None;
        }
        turns.library_is_needed.store(false, SeqCst);
        turns.caller_drove.store(true, SeqCst);
        if !turns.library_stands_by.load(SeqCst) {
            turns.caller_wants_turn.notify_one();
        }
        let output =
            self.runtime.block_on(async { tokio::time::timeout(LONGEST_TURN, call).await });
        turns.caller_drives.store(false, SeqCst);
        output.ok()
    }
}

/// Whether the drivers can run on this thread. Its stack must be large enough, and its own, as a
/// coroutine's is not. Nor may they have run on it before a fork: their random generators are
/// per thread, and each child would draw the same numbers.
fn can_run_drivers() -> bool {
    thread_local!(static FIRST_USE: OnceCell<(u64, Range<usize>)> = const { OnceCell::new() });
    let here = 0_u8;
    let here = (&raw const here).addr();
    FIRST_USE.with(|known| {
        let (generation, stack) = known.get_or_init(|| (fork::generation(), stack()));
        *generation == fork::generation() && (stack.start + STACK_BYTES..stack.end).contains(&here)
    })
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code)]
fn stack() -> Range<usize> {
    use nix::libc;

    let (mut attributes, mut low, mut size) =
        (std::mem::MaybeUninit::uninit(), std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once the first call has filled them in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut low, &raw mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    low.addr()..low.addr() + size
}

#[cfg(not(target_os = "linux"))]
fn stack() -> Range<usize> {
    0..0
}
