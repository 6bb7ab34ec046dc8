//! ticklease's log records, queued for the host to pull. Renewal thus never waits for the host's
//! logger. When the queue is full, records are dropped and counted. So are warnings and errors
//! that come in a burst.

mod record;
mod repeats;

use std::{
    collections::VecDeque,
    sync::{
        Condvar, Mutex, PoisonError,
        atomic::{AtomicI32, Ordering},
    },
    time::Duration,
};

use ticklease::{Clock, SystemClock};
use tracing::{Event, Level, Metadata, Subscriber, span, subscriber::Interest};

pub use self::record::Record;
use self::repeats::Repeats;
use crate::{fork::PerProcess, mutex::lock};

const CAPACITY: usize = 1024;
const WARNING: i32 = 30;

static THRESHOLD: AtomicI32 = AtomicI32::new(WARNING);
static QUEUE: PerProcess<(Mutex<Records>, Condvar)> = PerProcess::new();

#[derive(Default)]
struct Records {
    queued: VecDeque<Record>,
    dropped: u64,
    repeats: Repeats,
}

impl Records {
    fn push(&mut self, record: Record) {
        if self.queued.len() < CAPACITY {
            self.queued.push_back(record);
        } else {
            self.dropped += 1;
        }
    }

    fn end_bursts(&mut self, now: Duration) {
        self.repeats.end(now).into_iter().for_each(|sum| self.push(sum));
    }

    fn pop(&mut self) -> Option<Record> {
        self.queued.pop_front().or_else(|| {
            let dropped = std::mem::take(&mut self.dropped);
            let text =
                || format!("{dropped} log records were dropped, as they were not read in time");
            (dropped > 0).then(|| Record::plain(WARNING, text()))
        })
    }
}

fn now() -> Duration {
    SystemClock::new().monotonic()
}

/// Queues the records from this level up: 10 debug, 20 info, 30 warning (the default), 40 error.
pub fn set_level(level: i32) {
    THRESHOLD.store(level, Ordering::Relaxed);
}

/// The next record, or `None` if there is none within `wait`.
pub fn next(wait: Duration) -> Option<Record> {
    let (records, arrived) = QUEUE.get_or_default();
    let (mut records, deadline) = (lock(records), now().saturating_add(wait));
    loop {
        let now = now();
        records.end_bursts(now);
        let record = records.pop();
        if record.is_some() || now >= deadline {
            return record;
        }
        let until = records.repeats.due().map_or(deadline, |due| due.min(deadline));
        let waited = arrived.wait_timeout(records, until.saturating_sub(now));
        records = waited.unwrap_or_else(PoisonError::into_inner).0;
    }
}

/// Queues the sums of the bursts that are not over, for when the host may stop reading.
pub(crate) fn end_bursts() {
    let (records, arrived) = QUEUE.get_or_default();
    lock(records).end_bursts(Duration::MAX);
    arrived.notify_all();
}

/// The library has its own copies of `tracing` and `std`, so this takes nothing from the host.
pub(crate) fn install() {
    std::panic::set_hook(Box::new(|panic| tracing::error!("ticklease or a driver {panic}")));
    // A forked child has its parent's. Making another takes a lock that may be held for ever there.
    if !tracing::dispatcher::has_been_set() {
        let _ = tracing::subscriber::set_global_default(Queueing);
    }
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
        let (record, now) = (Record::of_event(number(*event.metadata().level()), event), now());
        let (records, arrived) = QUEUE.get_or_default();
        let mut records = lock(records);
        records.end_bursts(now);
        // Whoever asks for the lower levels wants each record.
        let record = if record.level < WARNING {
            Some(record)
        } else {
            records.repeats.admit(event.metadata().callsite(), record, now)
        };
        record.into_iter().for_each(|record| records.push(record));
        // Also for one that was only counted, as the reader must wake when its sum is due.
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
