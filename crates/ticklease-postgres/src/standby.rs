//! Notices a commit that no synchronous standby has confirmed.
//!
//! If its wait for the standby is cancelled, Postgres reports success, with a warning. A failover
//! could forget that commit, so it must not count. The driver shows warnings only as `tracing`
//! events, so the end of each call is polled under a subscriber that listens for them.

use std::{cell::Cell, future::poll_fn, pin::pin};

use once_cell::race::OnceBox;
use tracing::{
    Dispatch, Event, Level, Metadata, Subscriber, dispatcher, level_filters::LevelFilter, span,
};

thread_local!(static WAS_WARNED: Cell<bool> = const { Cell::new(false) });

fn listener() -> &'static Dispatch {
    /// There are two, since `tracing` asks a lone subscriber about an event only if it is in use
    /// when that event first occurs.
    static LISTENERS: OnceBox<[Dispatch; 2]> = OnceBox::new();
    &LISTENERS.get_or_init(|| Box::new([Listener, Listener].map(Dispatch::new)))[0]
}

/// For connecting. Making the listener takes a lock of `tracing`'s, which a call in the background
/// must not hold when the host forks.
pub(crate) fn prepare() {
    if can_hear_warnings() {
        listener();
    }
}

/// False in a program that logs through `log` alone: `tracing` forwards every library's events to
/// that logger only until a subscriber is first used.
pub(crate) fn can_hear_warnings() -> bool {
    dispatcher::has_been_set() || log::max_level() == log::LevelFilter::Off
}

/// The output of `call`, and whether the server sent a warning meanwhile.
pub(crate) async fn with_warning<T>(call: impl Future<Output = T>) -> (T, bool) {
    if !can_hear_warnings() {
        return (call.await, false);
    }
    let (mut call, mut was_warned) = (pin!(call), false);
    let output = poll_fn(|context| {
        let poll = dispatcher::with_default(listener(), || call.as_mut().poll(context));
        was_warned |= WAS_WARNED.take();
        poll
    })
    .await;
    (output, was_warned)
}

struct Listener;

impl Subscriber for Listener {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "sqlx::postgres::notice" && *metadata.level() == Level::WARN
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::WARN)
    }

    fn event(&self, event: &Event<'_>) {
        WAS_WARNED.set(WAS_WARNED.get() || self.enabled(event.metadata()));
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
