//! What a seed's replicas agree on: the job's options, and who takes part.

use std::time::Duration;

use ticklease::{JobOptions, Timestamp};

use crate::dice::Dice;

/// A schedule, in whole seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Cadence {
    pub(crate) period: i64,
    pub(crate) offset: i64,
    pub(crate) is_cron: bool,
}

impl Cadence {
    /// Host 0 keeps to this one.
    pub(crate) const USUAL: Self = Self { period: 2, offset: 0, is_cron: false };
    pub(crate) const ALL: [Self; 5] = [
        Self::USUAL,
        Self { period: 2, offset: 0, is_cron: true },
        Self { period: 1, offset: 0, is_cron: false },
        Self { period: 3, offset: 1, is_cron: false },
        Self { period: 4, offset: 0, is_cron: true },
    ];

    pub(crate) fn at_or_before(self, time: Timestamp) -> Timestamp {
        let second = time.as_second();
        Timestamp::from_second(second - (second - self.offset) % self.period).unwrap()
    }

    pub(crate) fn after(self, time: Timestamp) -> Timestamp {
        self.at_or_before(time) + Duration::from_secs(self.period as u64)
    }

    /// The ticks later than `time`.
    pub(crate) fn ticks_after(self, time: Timestamp) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(Some(self.after(time)), move |tick| Some(self.after(*tick)))
    }

    pub(crate) fn cron(self) -> String {
        format!("*/{} * * * * *", self.period)
    }

    pub(crate) fn options(self) -> JobOptions {
        let [period, offset] = [self.period, self.offset].map(|it| Duration::from_secs(it as u64));
        if self.is_cron {
            JobOptions::cron(self.cron())
        } else {
            JobOptions::every(period).offset(offset)
        }
    }
}

#[derive(Debug)]
pub(crate) struct Setup {
    pub(crate) attempts: u32,
    pub(crate) catch_up: Option<Duration>,
    pub(crate) retry_delay: Option<Duration>,
    pub(crate) checkpoint_per_tick: bool,
    pub(crate) history: u32,
    /// The share of starts that run the job in a loop, in percent. The others use a timer.
    pub(crate) loops: u64,
    /// Whether hosts other than 0 may start with another schedule, or turn catch-up on or off.
    pub(crate) has_changes: bool,
    /// Whether hosts other than 0 may start as release 0.1.0.
    pub(crate) has_old_replicas: bool,
    /// Whether there are also plain leases, an election and a ledger.
    pub(crate) has_leases: bool,
}

impl Setup {
    pub(crate) fn new(dice: &Dice) -> Self {
        Self {
            attempts: dice.pick(&[1, 1, 2, 3]),
            catch_up: dice.percent(60).then(|| Duration::from_secs(dice.pick(&[3, 7, 3600]))),
            retry_delay: dice.percent(30).then(|| dice.millis(100..1500)),
            checkpoint_per_tick: dice.percent(50),
            history: dice.pick(&[1, 5, 20, 20, 1000, 1000]),
            loops: dice.pick(&[0, 50, 100, 100]),
            has_changes: dice.percent(25),
            has_old_replicas: dice.percent(30),
            has_leases: dice.percent(25),
        }
    }

    /// A bound on the wait between two attempts.
    pub(crate) fn longest_retry_wait(&self) -> Duration {
        self.retry_delay.map_or(Duration::from_millis(400), |delay| delay * 2)
    }

    pub(crate) fn options(&self, cadence: Cadence, catch_up: Option<Duration>) -> JobOptions {
        let mut options = cadence.options().attempts(self.attempts).history(self.history);
        if let Some(window) = catch_up {
            options = options.catch_up(window);
        }
        if let Some(delay) = self.retry_delay {
            options = options.retry_delay(delay);
        }
        options.checkpoint_per_tick(self.checkpoint_per_tick)
    }
}
