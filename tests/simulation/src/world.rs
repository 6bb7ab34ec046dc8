//! What the hosts share: true time, the store, and the requests on their way to it.

use std::{
    collections::BTreeMap,
    fmt::{Arguments, Write},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use ticklease::{Clock, Memory, Timestamp};
use ticklease_core::{Backend, Coordinator, Entry, Key, Namespace, Page, Read, Target};

use crate::{
    Counts,
    cas::Documents,
    dice::Dice,
    oracle::{Oracle, SKEW},
    setup::Setup,
};

/// A whole hour, so that every schedule has a tick at true time 0.
const START_SECOND: i64 = 1_893_456_000;

/// A view of true time, which stands still while a host runs.
#[derive(Clone, Default)]
pub(crate) struct SimClock {
    true_micros: Arc<AtomicU64>,
    /// How fast the monotonic clock gains, in parts per 10,000.
    pub(crate) drift: i64,
    pub(crate) skew_millis: i64,
}

impl Clock for SimClock {
    fn monotonic(&self) -> Duration {
        let micros = self.true_micros.load(Ordering::Relaxed) as i64;
        Duration::from_micros((micros + micros * self.drift / 10_000) as u64)
    }

    fn wall(&self) -> Timestamp {
        let micros = self.true_micros.load(Ordering::Relaxed) as i64;
        Timestamp::from_microsecond(START_SECOND * 1_000_000 + micros + self.skew_millis * 1000)
            .unwrap()
    }
}

type Event = Box<dyn FnOnce() + Send>;

pub(crate) struct World {
    pub(crate) dice: Dice,
    pub(crate) clock: SimClock,
    pub(crate) store: Arc<dyn Coordinator>,
    /// In the mode `cas`, what the clients write to. `store` then only shows it to the oracle.
    pub(crate) documents: Option<Arc<Documents>>,
    pub(crate) oracle: Oracle,
    pub(crate) has_clock: bool,
    pub(crate) notifies: bool,
    pub(crate) has_semaphore: bool,
    /// Whether calls on the bad key get no answer, and not an error.
    pub(crate) bad_key_stalls: bool,
    /// The share of calls that meet a fault, in percent.
    pub(crate) fault_rate: u64,
    pub(crate) setup: Setup,
    /// Set once faults, and the actors' own mischief, have ended.
    calm: AtomicBool,
    events: Mutex<BTreeMap<(Duration, u64), Event>>,
    serial: AtomicU64,
    pub(crate) report: Mutex<Report>,
    is_traced: bool,
}

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) violation: Option<String>,
    pub(crate) counts: Counts,
    pub(crate) trace: String,
}

impl World {
    pub(crate) fn new(seed: u64, is_traced: bool) -> Arc<Self> {
        let (dice, clock) = (Dice::new(seed), SimClock::default());
        let target = Target::new("memory://", Namespace::default(), Duration::MAX);
        Arc::new(Self {
            store: Memory::isolated(clock.clone()).open(&target).now_or_never().unwrap().unwrap(),
            documents: None,
            oracle: Oracle::default(),
            has_clock: dice.percent(75),
            notifies: dice.percent(50),
            has_semaphore: seed % 5 == 1,
            bad_key_stalls: dice.percent(50),
            fault_rate: dice.pick(&[0, 3, 10, 25, 40]),
            setup: Setup::new(&dice),
            calm: AtomicBool::new(false),
            events: Mutex::default(),
            serial: AtomicU64::new(0),
            report: Mutex::default(),
            is_traced,
            dice,
            clock,
        })
    }

    pub(crate) fn now(&self) -> Duration {
        self.clock.monotonic()
    }

    /// The latest that a client can take the time to be.
    pub(crate) fn latest_time(&self) -> Timestamp {
        self.clock.wall() + if self.has_clock { Duration::ZERO } else { SKEW }
    }

    /// The earliest that a client can take the time to be, in a call that it makes now.
    pub(crate) fn earliest_time(&self) -> Timestamp {
        let lag = self.documents.as_ref().map_or(Duration::ZERO, |it| it.resolution);
        self.clock.wall() - if self.has_clock { lag } else { SKEW }
    }

    pub(crate) fn serial(&self) -> u64 {
        self.serial.fetch_add(1, Ordering::Relaxed)
    }

    pub(crate) fn is_calm(&self) -> bool {
        self.calm.load(Ordering::Relaxed)
    }

    pub(crate) fn calm_down(&self) {
        self.calm.store(true, Ordering::Relaxed);
    }

    /// True with this chance in percent, until the calm.
    pub(crate) fn mischief(&self, chance: u64) -> bool {
        !self.is_calm() && self.dice.percent(chance)
    }

    /// Runs `event` after `delay`, whatever has become of the host that asked for it.
    pub(crate) fn after(&self, delay: Duration, event: impl FnOnce() + Send + 'static) {
        if delay.is_zero() {
            return event();
        }
        self.events.lock().insert((self.now() + delay, self.serial()), Box::new(event));
    }

    pub(crate) fn advance(&self, step: Duration) {
        self.clock.true_micros.fetch_add(step.as_micros() as u64, Ordering::Relaxed);
        let later = self.events.lock().split_off(&(self.now(), u64::MAX));
        let due = std::mem::replace(&mut *self.events.lock(), later);
        due.into_values().for_each(|event| event());
    }

    /// Drops the events, which refer to the world.
    pub(crate) fn end(&self) -> Report {
        self.events.lock().clear();
        std::mem::take(&mut self.report.lock())
    }

    fn read(&self, query: Read) -> Vec<Entry> {
        self.store.read(&query).now_or_never().unwrap().unwrap().outcome
    }

    pub(crate) fn entry(&self, key: &Key) -> Entry {
        let found = self.read(Read::Keys(vec![key.clone()])).pop();
        found.unwrap_or_else(|| Entry::new(key.clone(), None, None))
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        self.read(Read::Page(Page::new("", None, 1000)))
    }

    pub(crate) fn trace(&self, line: Arguments<'_>) {
        if self.is_traced {
            writeln!(self.report.lock().trace, "{:7.3} {line}", self.now().as_secs_f64()).unwrap();
        }
    }

    pub(crate) fn count(&self, name: &'static str) {
        *self.report.lock().counts.entry(name).or_default() += 1;
    }

    pub(crate) fn check(&self, holds: bool, violation: Arguments<'_>) {
        if !holds {
            self.trace(format_args!("VIOLATION {violation}"));
            self.report.lock().violation.get_or_insert_with(|| violation.to_string());
        }
    }
}
