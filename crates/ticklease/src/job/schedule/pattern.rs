//! Finds the times that match cron text of the default dialect, as it is stored.
//!
//! croner does so, with the options of the first release: they decide what stored text means, and
//! so never change. Only `L-3` is added here. That release refuses it, and so cannot misread it.

use croner::{
    Cron, Weekday,
    parser::{CronParser, FixedTimeRule, Seconds, Year},
};
use jiff::{SignedDuration, ZonedDateTime, civil::Date};

use super::field::days_before_last;

const SECOND: SignedDuration = SignedDuration::from_secs(1);
const MONTH_LENGTHS: [u32; 4] = [28, 29, 30, 31];

pub(super) struct Pattern {
    /// With `L-3`, this matches each day that it can stand for: 25 to 28.
    cron: Cron,
    /// With `L-3`, what the text means in a month of each length.
    by_month_length: Vec<Cron>,
}

impl Pattern {
    /// The fields of `text` are one space apart.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = Some(text.to_ascii_uppercase()).filter(|text| text.is_ascii())?;
        let fields: Vec<_> = text.split(' ').collect();
        let day = fields.len().saturating_sub(3);
        let offset = |item: &str| days_before_last(item).filter(|days| *days > 0);
        if !fields[day].split(',').any(|item| offset(item).is_some()) {
            return Some(Self { cron: croner(&text)?, by_month_length: Vec::new() });
        }
        let for_lengths = |shortest: u32, longest: u32| {
            let item = |item: &str| match offset(item) {
                Some(days) => format!("{}-{}", shortest - days, longest - days),
                None => item.to_owned(),
            };
            let days = fields[day].split(',').map(item).collect::<Vec<_>>().join(",");
            croner(&[&fields[..day], &[days.as_str()], &fields[day + 1..]].concat().join(" "))
        };
        let by_month_length = MONTH_LENGTHS.iter().map(|days| for_lengths(*days, *days));
        Some(Self {
            cron: for_lengths(28, 31)?,
            by_month_length: by_month_length.collect::<Option<_>>()?,
        })
    }

    /// An English sentence. There is none with `L-3`, which croner does not know.
    pub(super) fn describe(&self) -> Option<String> {
        self.by_month_length.is_empty().then(|| self.cron.describe())
    }

    /// The first match after the whole second `time`.
    pub(super) fn after(&self, mut time: ZonedDateTime) -> Option<ZonedDateTime> {
        loop {
            let found = self.cron.find_next_occurrence(&time, false).ok()?;
            if self.has_date(found.date()) {
                return Some(found);
            }
            time = just_before(found.date().tomorrow().ok()?, &found)?.max(found);
        }
    }

    /// The latest match that is not after the whole second `time`.
    pub(super) fn at_or_before(&self, mut time: ZonedDateTime) -> Option<ZonedDateTime> {
        loop {
            let found = self.cron.find_previous_occurrence(&time, true).ok()?;
            if self.has_date(found.date()) {
                return Some(found);
            }
            time = just_before(found.date(), &found)?.min(found.checked_sub(SECOND).ok()?);
        }
    }

    /// Whether the two match the same times in every zone.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let times = |it: &Self| {
            let (kind, it) = (it.cron.determine_job_type(), &it.cron.pattern);
            (kind, [&it.seconds, &it.minutes, &it.hours, &it.months].map(|field| field.values()))
        };
        let days_agree = |length: u32| {
            let mut days = (1..=length).flat_map(|day| (0..7).map(move |weekday| (day, weekday)));
            days.all(|(day, weekday)| {
                self.has_day(length, day, weekday) == other.has_day(length, day, weekday)
            })
        };
        times(self) == times(other) && MONTH_LENGTHS.into_iter().all(days_agree)
    }

    /// Whether a date that `cron` has found is one of the pattern's.
    fn has_date(&self, date: Date) -> bool {
        self.by_month_length.is_empty() || {
            let [length, day, weekday] =
                [date.days_in_month(), date.day(), date.weekday().to_sunday_zero_offset()]
                    .map(|number| u32::from(number.unsigned_abs()));
            self.has_day(length, day, weekday)
        }
    }

    fn has_day(&self, month_length: u32, day: u32, weekday: u32) -> bool {
        let index = month_length as usize - 28;
        // croner takes only the length from the month, so any of that length will do.
        let (year, month) = [(2001, 2), (2004, 2), (2001, 4), (2001, 1)][index];
        let cron = self.by_month_length.get(index).unwrap_or(&self.cron);
        let weekday = Weekday::from_days_from_sunday(weekday);
        cron.pattern.day_match(year, month, day, weekday).unwrap_or(false)
    }
}

fn croner(text: &str) -> Option<Cron> {
    // As in crontab, a day must match either of the two day fields, unless one starts with */.
    let mut day_fields = text.rsplit(' ').step_by(2).take(2);
    let parser = CronParser::builder()
        .dom_and_dow(day_fields.any(|field| field.starts_with("*/")))
        .seconds(Seconds::Optional)
        .year(Year::Disallowed)
        .sloppy_ranges(true)
        .fixed_time_rule(FixedTimeRule::NoWildcard);
    parser.build().parse(text).ok()
}

/// The last second before `date` starts, in the zone of `like`.
fn just_before(date: Date, like: &ZonedDateTime) -> Option<ZonedDateTime> {
    let zone = like.time_zone();
    let start = zone.to_timestamp(date.at(0, 0, 0, 0)).ok()?;
    Some(start.checked_sub(SECOND).ok()?.to_zoned_datetime(zone.clone()))
}
