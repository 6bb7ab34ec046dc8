//! Times as people type them. One with no offset is in the zone of the job's schedule.

use std::{ops::RangeInclusive, str::FromStr};

use jiff::{
    SignedDuration, Span,
    civil::{Date, DateTime},
    tz::TimeZone,
};
use ticklease::{Schedule, Timestamp};

use crate::exit::{self, Exit, Result};

const NANOSECOND: SignedDuration = SignedDuration::from_nanos(1);

#[derive(Debug, Clone, Copy)]
pub(crate) enum TypedTime {
    Exact(Timestamp),
    Now,
    Local(DateTime),
    Day(Date),
    DaysFromToday(i8),
}

impl FromStr for TypedTime {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let time = match text {
            "now" => Some(Self::Now),
            "yesterday" => Some(Self::DaysFromToday(-1)),
            "today" => Some(Self::DaysFromToday(0)),
            "tomorrow" => Some(Self::DaysFromToday(1)),
            _ => text.parse().map(Self::Exact).ok().or_else(|| Self::without_offset(text)),
        };
        time.ok_or(
            "give a day (2027-01-05, yesterday), a time in the job's zone (2027-01-05T03:00) \
             or a time with its offset (2027-01-05T03:00+01:00)",
        )
    }
}

impl TypedTime {
    fn without_offset(text: &str) -> Option<Self> {
        // The parsers below would ignore a zone or an offset, and the second a time of day.
        let clock = text.split_once(['T', 't', ' ']).map(|(_, clock)| clock);
        match clock {
            _ if text.contains('[') => None,
            Some(clock) if clock.contains(['+', '-']) => None,
            Some(_) => text.parse().map(Self::Local).ok(),
            None => text.parse().map(Self::Day).ok(),
        }
    }

    pub(crate) fn is_day(self) -> bool {
        matches!(self, Self::Day(_) | Self::DaysFromToday(_))
    }

    pub(crate) fn depends_on_zone(self) -> bool {
        !matches!(self, Self::Exact(_) | Self::Now)
    }
}

/// Reads typed times for one schedule.
pub(crate) struct Calendar<'a> {
    schedule: &'a Schedule,
    zone: TimeZone,
    now: Timestamp,
}

pub(crate) fn zone_name(schedule: &Schedule) -> &str {
    schedule.tz().unwrap_or("UTC")
}

fn out_of_range(error: jiff::Error) -> Exit {
    Exit::new(exit::USAGE, format!("the time is out of range: {error}"))
}

impl<'a> Calendar<'a> {
    pub(crate) fn new(schedule: &'a Schedule, now: Timestamp) -> Self {
        Self { schedule, zone: schedule.time_zone(), now }
    }

    /// The instants that `time` stands for: one, or all of a day's.
    fn span(&self, time: TypedTime) -> Result<RangeInclusive<Timestamp>> {
        let only = |time| Ok(time..=time);
        let whole = |day: Date| {
            let start = |day: Date| self.zone.to_timestamp(day.at(0, 0, 0, 0));
            Ok(start(day)?..=start(day.tomorrow()?)?.checked_sub(NANOSECOND)?)
        };
        let span = match time {
            TypedTime::Exact(time) => only(time),
            TypedTime::Now => only(self.now),
            TypedTime::Local(time) => self.zone.to_timestamp(time).and_then(only),
            TypedTime::Day(day) => whole(day),
            TypedTime::DaysFromToday(days) => {
                let today = self.zone.to_datetime(self.now).date();
                today.checked_add(Span::new().days(days)).and_then(whole)
            }
        };
        span.map_err(out_of_range)
    }

    /// The time that a list of ticks starts after. A day's own ticks are in the list.
    pub(crate) fn after(&self, time: TypedTime) -> Result<Timestamp> {
        let start = *self.span(time)?.start();
        if time.is_day() { start.checked_sub(NANOSECOND).map_err(out_of_range) } else { Ok(start) }
    }

    /// The `at` and `until` of a trigger. A day stands for those of its ticks that have come, and
    /// never for the tick before its midnight.
    pub(crate) fn range(
        &self,
        at: TypedTime,
        until: Option<TypedTime>,
    ) -> Result<(Timestamp, Timestamp)> {
        let last = until.unwrap_or(at);
        let (start, last_span) = (*self.span(at)?.start(), self.span(last)?);
        let end = *last_span.end();
        if end < start {
            return Err(Exit::new(exit::USAGE, "--until is before --at"));
        }
        let first = if at.is_day() { self.first_tick(at, end)? } else { start };
        // A day that is yet to come stays in the future, for the library to refuse.
        let so_far = end.min(self.now).max(first).max(*last_span.start());
        Ok((first, if last.is_day() { so_far } else { end }))
    }

    /// The time that names one tick. A day does so only if it has just one.
    pub(crate) fn one_tick(&self, time: TypedTime) -> Result<Timestamp> {
        let end = *self.span(time)?.end();
        if !time.is_day() {
            return Ok(end);
        }
        let tick = self.first_tick(time, end)?;
        if self.schedule.after(tick).is_ok_and(|second| second <= end) {
            let (schedule, day) = (self.schedule, self.zone.to_datetime(tick).date());
            let message = format!(
                "the schedule {schedule} has several ticks on {day}; add the time of day to --at"
            );
            return Err(Exit::new(exit::USAGE, message));
        }
        Ok(tick)
    }

    fn first_tick(&self, day: TypedTime, end: Timestamp) -> Result<Timestamp> {
        let (schedule, start) = (self.schedule, *self.span(day)?.start());
        let first = schedule.after(self.after(day)?).ok();
        first.filter(|tick| *tick <= end).ok_or_else(|| {
            let [from, to] = [start, end].map(|time| self.zone.to_datetime(time).date());
            let days =
                if from == to { format!("on {from}") } else { format!("from {from} to {to}") };
            let next = first.map(|tick| format!("; the next is at {tick}")).unwrap_or_default();
            Exit::new(exit::USAGE, format!("the schedule {schedule} has no tick {days}{next}"))
        })
    }

    /// The tick in UTC, and on the zone's clocks if they differ.
    pub(crate) fn show(&self, tick: Timestamp) -> String {
        if self.zone.to_offset(tick).seconds() == 0 {
            return tick.to_string();
        }
        format!("{tick} ({})", self.zone.to_datetime(tick).strftime("%F %H:%M"))
    }
}
