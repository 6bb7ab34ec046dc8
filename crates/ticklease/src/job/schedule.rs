mod count;
mod dialect;
mod expression;
mod field;
mod pattern;
mod translate;
mod warnings;
mod zone;

use std::{fmt, sync::Arc, time::Duration};

pub use dialect::Dialect;
use jiff::tz::TimeZone;
use ticklease_core::{
    Error, Result, Timestamp, format_duration,
    kit::{later, quoted},
    parse_duration,
};
pub(super) use warnings::warnings;

use self::{
    expression::{Expression, Meaning, NEVER},
    pattern::Pattern,
    zone::Zone,
};
use crate::record::StoredSchedule;

/// The instants at which a job ticks.
#[derive(Clone)]
pub struct Schedule(Kind);

#[derive(Clone)]
enum Kind {
    /// In microseconds, with the offset less than the period.
    Every {
        period: i64,
        offset: i64,
    },
    Cron(Arc<CronSchedule>),
    Never,
}

struct CronSchedule {
    /// In the default dialect.
    text: String,
    pattern: Box<Pattern>,
    zone: Zone,
}

impl Schedule {
    /// Ticks at each multiple of `period` since the Unix epoch, plus `offset`. Both are taken
    /// to the microsecond.
    pub fn every(period: Duration, offset: Duration) -> Result<Self> {
        if !(Duration::from_millis(10)..=Duration::from_secs(3650 * 86_400)).contains(&period) {
            let period = format_duration(period);
            return Err(Error::invalid(format!(
                "the period is {period}; it must be from 10ms to 3650d"
            )));
        }
        let micros = |duration: Duration| (duration.as_nanos() + 500) / 1000;
        let (period, offset) = (micros(period), micros(offset) % micros(period));
        Ok(Self(Kind::Every { period: period as i64, offset: offset as i64 }))
    }

    /// Ticks when the cron `expression` matches in `tz`, which is an IANA zone or an offset such as
    /// `+02:00`. A leading `CRON_TZ=ZONE` replaces `tz`.
    ///
    /// It has five fields, or six with the seconds first, or is a name such as `@daily` or
    /// `@every 10m`. Across a daylight-saving change a fixed time of day ticks once: a skipped time
    /// at the first instant after the gap, and a repeated time at its first occurrence.
    ///
    /// `-` has no ticks, for a job that runs only when it is triggered or forced.
    pub fn cron(expression: &str, tz: &str) -> Result<Self> {
        Self::cron_in(None, expression, tz)
    }

    pub(super) fn cron_in(dialect: Option<Dialect>, expression: &str, tz: &str) -> Result<Self> {
        let (zone, typed) = (Zone::parse(tz)?, Expression::split(expression));
        let zone = typed.zone.map_or(Ok(zone), Zone::parse)?;
        let wrong = |why: &str| {
            let whose = dialect.map(|it| format!(" in the dialect {it}")).unwrap_or_default();
            Error::invalid(format!("{} is not a cron schedule{whose}: {why}", quoted(expression)))
        };
        let (text, pattern) = match typed.meaning(dialect).map_err(|why| wrong(&why))? {
            Meaning::Never => return Ok(Self(Kind::Never)),
            Meaning::Every(period) => return Self::every(period, Duration::ZERO),
            Meaning::Cron(text, pattern) => (text, pattern),
        };
        let schedule = Self(Kind::Cron(Arc::new(CronSchedule { text, pattern, zone })));
        schedule.after(Timestamp::UNIX_EPOCH).map_err(|_| {
            wrong("it names a date that never comes; check the day and month fields")
        })?;
        Ok(schedule)
    }

    /// The latest tick that is not after `time`.
    pub fn at_or_before(&self, time: Timestamp) -> Result<Timestamp> {
        match &self.0 {
            Kind::Every { period, offset } => {
                let micros = time.as_nanosecond().div_euclid(1000) as i64;
                Timestamp::from_microsecond(micros - (micros - offset).rem_euclid(*period)).ok()
            }
            Kind::Cron(schedule) => schedule
                .pattern
                .at_or_before(schedule.whole_second(time)?)
                .map(|tick| tick.timestamp()),
            Kind::Never => None,
        }
        .ok_or_else(|| Error::invalid(format!("the schedule {self} has no tick before {time}")))
    }

    /// The first tick after `time`.
    pub fn after(&self, time: Timestamp) -> Result<Timestamp> {
        match &self.0 {
            Kind::Every { period, .. } => {
                Timestamp::from_microsecond(self.at_or_before(time)?.as_microsecond() + period).ok()
            }
            Kind::Cron(schedule) => {
                schedule.pattern.after(schedule.whole_second(time)?).map(|tick| tick.timestamp())
            }
            Kind::Never => None,
        }
        .ok_or_else(|| Error::invalid(format!("the schedule {self} has no tick after {time}")))
    }

    /// The ticks after `time`, in order.
    pub fn ticks_after(&self, time: Timestamp) -> impl Iterator<Item = Timestamp> + use<> {
        let (schedule, mut last) = (self.clone(), time);
        std::iter::from_fn(move || schedule.after(last).ok().inspect(|tick| last = *tick))
    }

    /// How many ticks lie after `after`, up to and including `until`.
    pub(crate) fn count(&self, after: Timestamp, until: Timestamp) -> u64 {
        let floor = |time: Timestamp, unit: i128| time.as_nanosecond().div_euclid(unit) as i64;
        match &self.0 {
            Kind::Every { period, offset } => {
                let index = |time| (floor(time, 1000) - offset).div_euclid(*period);
                u64::try_from(index(until) - index(after)).unwrap_or(0)
            }
            Kind::Cron(cron) => {
                let [after, until] = [after, until].map(|time| floor(time, 1_000_000_000));
                let first_from = |second: i64| {
                    Some(self.after(Timestamp::from_second(second - 1).ok()?).ok()?.as_second())
                };
                count::ticks_within(after + 1..until + 1, &cron.zone.rules, first_from)
            }
            Kind::Never => 0,
        }
    }

    /// Whether the two have the same ticks, judged by the year from `now`.
    pub(crate) fn has_ticks_of(&self, other: &Self, now: Timestamp) -> bool {
        const MONTH: Duration = Duration::from_secs(31 * 86_400);
        let agree_from = |months| {
            let [ours, theirs] =
                [self, other].map(|it| it.ticks_after(later(now, MONTH * months)).take(8));
            ours.eq(theirs)
        };
        let end = later(now, MONTH * 12);
        (0..12).all(agree_from) && self.count(now, end) == other.count(now, end)
    }

    pub(crate) fn is_never(&self) -> bool {
        matches!(self.0, Kind::Never)
    }

    /// The zone of a cron schedule.
    pub fn tz(&self) -> Option<&str> {
        match &self.0 {
            Kind::Every { .. } | Kind::Never => None,
            Kind::Cron(schedule) => Some(&schedule.zone.name),
        }
    }

    /// The rules of [`tz`](Self::tz), for the CLI to read days in.
    #[doc(hidden)]
    pub fn time_zone(&self) -> TimeZone {
        match &self.0 {
            Kind::Every { .. } | Kind::Never => TimeZone::UTC,
            Kind::Cron(schedule) => schedule.zone.rules.clone(),
        }
    }

    /// A cron expression as an English sentence, without its zone, for the dashboard.
    #[doc(hidden)]
    pub fn describe_cron(&self) -> Option<String> {
        match &self.0 {
            Kind::Every { .. } | Kind::Never => None,
            Kind::Cron(schedule) => schedule.pattern.describe(),
        }
    }

    pub(crate) fn is_cron(&self) -> bool {
        matches!(self.0, Kind::Cron(_))
    }

    pub(crate) fn stored(&self) -> StoredSchedule {
        let text = |micros: &i64| format_duration(Duration::from_micros(micros.unsigned_abs()));
        let mut stored = StoredSchedule { tz: self.tz().map(Into::into), ..Default::default() };
        match &self.0 {
            Kind::Every { period, offset } => {
                (stored.every, stored.offset) =
                    (Some(text(period)), (*offset != 0).then(|| text(offset)));
            }
            Kind::Cron(schedule) => stored.cron = Some(schedule.text.clone()),
            Kind::Never => stored.cron = Some(NEVER.into()),
        }
        stored
    }

    /// `None` for a schedule that this release cannot follow.
    pub(crate) fn from_stored(stored: &StoredSchedule) -> Option<Self> {
        if let Some(cron) = &stored.cron {
            return Self::cron(cron, stored.tz.as_deref().or((cron == NEVER).then_some("UTC"))?)
                .ok();
        }
        let offset = parse_duration(stored.offset.as_deref().unwrap_or("0")).ok()?;
        Self::every(parse_duration(stored.every.as_ref()?).ok()?, offset).ok()
    }
}

impl CronSchedule {
    fn whole_second(&self, time: Timestamp) -> Result<jiff::ZonedDateTime> {
        let second = Timestamp::from_second(time.as_nanosecond().div_euclid(1_000_000_000) as i64);
        Ok(second
            .map_err(|cause| Error::invalid(cause.to_string()))?
            .to_zoned_datetime(self.zone.rules.clone()))
    }
}

impl fmt::Display for StoredSchedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.every, &self.offset, &self.cron, &self.tz) {
            (Some(every), None, ..) => write!(f, "every {every}"),
            (Some(every), Some(offset), ..) => write!(f, "every {every} +{offset}"),
            (.., Some(cron), Some(tz)) => write!(f, "{cron} {tz}"),
            (.., Some(cron), None) if cron == NEVER => f.write_str(NEVER),
            _ => f.write_str("unknown to this release"),
        }
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stored().fmt(f)
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schedule({self})")
    }
}

/// An offset below `period` that depends on the name alone. Replicas of different releases must
/// agree on it, so this function never changes: FNV-1a, then SplitMix64's finaliser, which
/// spreads names that differ only in their last bytes.
pub(super) fn spread(name: &str, period: Duration) -> Duration {
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let mut hash = name.bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
    hash = (hash ^ (hash >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    hash = (hash ^ (hash >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    hash ^= hash >> 31;
    Duration::from_millis(hash % u64::try_from(period.as_millis()).unwrap_or(u64::MAX).max(1))
}

#[cfg(test)]
mod spelling_tests;
#[cfg(test)]
mod tests;
