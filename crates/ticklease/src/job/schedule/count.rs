//! Counts a cron schedule's ticks without visiting each.
//!
//! Every day that has any tick has the same number, and so has every such hour and minute, except
//! near a change of the zone's offset. So one of each is counted.

use std::ops::Range;

use jiff::{Timestamp, tz::TimeZone};

/// A day, an hour and a minute.
const UNITS: [i64; 3] = [86_400, 3600, 60];
/// How long after a change of offset the ticks can be irregular.
const AFTERMATH: i64 = 3 * 3600;

struct Counter<'a, F> {
    zone: &'a TimeZone,
    first_from: F,
    per_unit: [Option<u64>; 3],
}

/// Times are seconds since the epoch. `first_from` gives the first tick at or after one.
pub(super) fn ticks_within(
    span: Range<i64>,
    zone: &TimeZone,
    first_from: impl Fn(i64) -> Option<i64>,
) -> u64 {
    Counter { zone, first_from, per_unit: [None; 3] }.count(span, 0)
}

impl<F: Fn(i64) -> Option<i64>> Counter<'_, F> {
    fn offset(&self, second: i64) -> i64 {
        Timestamp::from_second(second).map_or(0, |time| self.zone.to_offset(time).seconds().into())
    }

    fn count(&mut self, mut span: Range<i64>, level: usize) -> u64 {
        let mut count = 0;
        while let Some(tick) = (self.first_from)(span.start).filter(|tick| span.contains(tick)) {
            let Some(unit) = UNITS.get(level) else {
                (count, span.start) = (count + 1, tick + 1);
                continue;
            };
            let start = tick - (tick + self.offset(tick)).rem_euclid(*unit);
            let part = start.max(span.start)..(start + unit).min(span.end);
            let is_regular = part.end - part.start == *unit
                && self.offset(start - AFTERMATH) == self.offset(part.end);
            span.start = part.end;
            count += match self.per_unit[level] {
                Some(known) if is_regular => known,
                _ if is_regular => {
                    let counted = self.count(part, level + 1);
                    *self.per_unit[level].insert(counted)
                }
                _ => self.count(part, level + 1),
            };
        }
        count
    }
}
