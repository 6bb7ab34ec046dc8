//! ticklease's log records, queued for the host to pull. Renewal thus never waits for the host's
//! logger. When the queue is full, records are dropped and counted.

use std::{
    collections::VecDeque,
    fmt::{self, Write},
    sync::{
        Condvar, Mutex, PoisonError,
        atomic::{AtomicI32, Ordering},
    },
    time::Duration,
};

use tracing::{Event, Level, Metadata, Subscriber, field::Field, span, subscriber::Interest};

use crate::{lock, process::PerProcess};

const CAPACITY: usize = 1024;
const WARNING: i32 = 30;

static THRESHOLD: AtomicI32 = AtomicI32::new(WARNING);
static QUEUE: PerProcess<(Mutex<Records>, Condvar)> = PerProcess::new();

#[derive(Default)]
struct Records {
    queued: VecDeque<(i32, String)>,
    dropped: u64,
}

/// Queues the records from this level up: 10 debug, 20 info, 30 warning (the default), 40 error.
pub fn set_level(level: i32) {
    THRESHOLD.store(level, Ordering::Relaxed);
}

/// The next record's level and text, or `None` if there is none within `wait`.
pub fn next(wait: Duration) -> Option<(i32, String)> {
    let (records, arrived) = QUEUE.get_or_default();
    let waited = arrived.wait_timeout_while(lock(records), wait, |records| {
        records.queued.is_empty() && records.dropped == 0
    });
    let mut records = waited.unwrap_or_else(PoisonError::into_inner).0;
    records.queued.pop_front().or_else(|| {
        let dropped = std::mem::take(&mut records.dropped);
        (dropped > 0).then(|| {
            (WARNING, format!("{dropped} log records were dropped, as they were not read in time"))
        })
    })
}

/// The library has its own copies of `tracing` and `std`, so this takes nothing from the host.
pub(crate) fn install() {
    std::panic::set_hook(Box::new(|panic| tracing::error!("ticklease or a driver {panic}")));
    let _ = tracing::subscriber::set_global_default(Queueing);
}

fn number(level: Level) -> i32 {
    match level {
        Level::ERROR => 40,
        Level::WARN => WARNING,
        Level::INFO => 20,
        _ => 10,
    }
}

/// It keeps no spans, and so has no lock that a fork could leave held.
struct Queueing;

impl Subscriber for Queueing {
    /// The drivers' records are left out: some hold passwords.
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if metadata.is_event() && metadata.target().starts_with("ticklease") {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("ticklease")
            && number(*metadata.level()) >= THRESHOLD.load(Ordering::Relaxed)
    }

    fn event(&self, event: &Event<'_>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => text.insert_str(0, &format!("{value:?}")),
            name => _ = write!(text, " {name}={value:?}"),
        });
        let (records, arrived) = QUEUE.get_or_default();
        let mut records = lock(records);
        if records.queued.len() < CAPACITY {
            records.queued.push_back((number(*event.metadata().level()), text));
        } else {
            records.dropped += 1;
        }
        arrived.notify_one();
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}
