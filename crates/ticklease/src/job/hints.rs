//! Why a try was skipped, where the reason alone would mislead. No I/O.

use std::time::Duration;

use super::{
    decide::{MAX_SKEW, Want},
    rules::{DEFAULT_LATE, Moment, Rules},
};
use crate::{SkipReason, env::between, record::Record};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// How far daylight saving moves a local timer, and a little.
const CLOCK_CHANGE: Duration = Duration::from_secs(65 * 60);

impl Rules {
    pub(super) fn hint(
        &self,
        record: &Record,
        want: Want,
        reason: SkipReason,
        moment: Moment,
    ) -> Option<String> {
        let Moment { now, current, next } = moment;
        if want.is_loop() || matches!(want, Want::Until(_)) || self.schedule.is_never() {
            return None;
        }
        let asked = if let Want::At(time) = want {
            self.schedule.at_or_before(time).ok()?
        } else {
            current
        };
        let last = record.last.as_ref();
        let since_claim = last.map_or(Duration::ZERO, |last| between(last.started, now));
        let ticks = format_args!(
            "no tick is due at {now:.0}: the last was at {current}, the next is at {next}"
        );
        match reason {
            SkipReason::Paused | SkipReason::Busy => None,
            SkipReason::Limited => (self.policy.catch_up.is_none() && want != Want::Force).then(|| {
                format!(
                    "its limit has no permit free, so the tick of {asked} is missed unless another try \
                     gets one in time; a loop waits for a permit, and with catch_up the tick stays owed"
                )
            }),
            _ if asked < current => {
                (between(asked, now) > MAX_SKEW && last.is_none_or(|last| last.tick != asked)).then(|| {
                    format!(
                        "the tick of {asked} is past, as that of {current} has come; \
                         if it did not run, `ticklease trigger` with `--at {asked}` runs it"
                    )
                })
            }
            SkipReason::NotDue => (self.is_too_late(moment) && last.is_none_or(|last| last.tick < current)).then(|| {
                format!("{ticks}; check that the caller's timer and the schedule use the same time zone")
            }),
            // Its timer may fire as often as it likes, and loses no tick by firing at the wrong time.
            SkipReason::AlreadyRan if self.policy.catch_up.is_some() => None,
            SkipReason::AlreadyRan if self.schedule.is_cron() => {
                (since_claim > self.late().unwrap_or(DEFAULT_LATE).max(DEFAULT_LATE)).then(|| {
                    format!("{ticks}; check that the caller's timer and the schedule name the same days, times and zone, and set dialect if the text is another scheduler's")
                })
            }
            SkipReason::AlreadyRan => {
                let is_daily = moment.period().as_nanos().is_multiple_of(DAY.as_nanos());
                (is_daily && since_claim + CLOCK_CHANGE >= moment.period()).then(|| {
                    format!(
                        "{ticks}; a timer in local time comes twice in one period when the clocks \
                         change, so give the job a cron schedule in the timer's zone"
                    )
                })
            }
        }
    }
}
