//! The fields of a cron expression, and the items of their lists, in the default dialect.

use std::fmt;

use ticklease_core::kit::quoted;

const MONTHS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Second,
    Minute,
    Hour,
    Day,
    Month,
    Weekday,
}

impl Field {
    pub(super) const ALL: [Self; 6] =
        [Self::Second, Self::Minute, Self::Hour, Self::Day, Self::Month, Self::Weekday];

    /// Five texts, or six with the seconds first, each with its field.
    pub(super) fn paired<'a>(texts: &[&'a str]) -> Vec<(Self, &'a str)> {
        let absent = Self::ALL.len().saturating_sub(texts.len());
        Self::ALL.into_iter().skip(absent).zip(texts.iter().copied()).collect()
    }

    /// The least and the greatest number.
    pub(super) fn bounds(self) -> (u32, u32) {
        match self {
            Self::Second | Self::Minute => (0, 59),
            Self::Hour => (0, 23),
            Self::Day => (1, 31),
            Self::Month => (1, 12),
            Self::Weekday => (0, 7),
        }
    }

    /// After how many values the field starts again.
    pub(super) fn cycle(self) -> u32 {
        let (min, max) = self.bounds();
        if self == Self::Weekday { 7 } else { max - min + 1 }
    }

    /// The number of a name such as `JAN` or `MON`, in capitals.
    pub(super) fn named(self, name: &str) -> Option<u32> {
        let names: &[&str] = match self {
            Self::Month => &MONTHS,
            Self::Weekday => &WEEKDAYS,
            _ => &[],
        };
        (self.bounds().0..).zip(names).find_map(|(number, it)| (*it == name).then_some(number))
    }

    /// The text for `first` to `last`. If `last` is the lesser, the steps go on through the start
    /// of the field.
    pub(super) fn range(self, first: u32, last: u32, step: Option<u32>) -> String {
        let stride = step.unwrap_or(1);
        if self == Self::Weekday {
            let last = if last < first { last + 7 } else { last };
            let days = (first..=last).step_by(stride as usize);
            return days.map(|day| WEEKDAYS[day as usize % 7]).collect::<Vec<_>>().join(",");
        }
        // A step stays one, since that decides what happens when the clocks change.
        let run = |first: u32, last: u32| match step {
            Some(step) => format!("{first}-{last}/{step}"),
            None if first == last => first.to_string(),
            None => format!("{first}-{last}"),
        };
        if first <= last {
            return run(first, last);
        }
        let max = self.bounds().1;
        match first + ((max - first) / stride + 1) * stride - self.cycle() {
            resumed if resumed <= last => format!("{},{}", run(first, max), run(resumed, last)),
            _ => run(first, max),
        }
    }

    /// Why `item` is refused, where numbers go from `min` to `max`.
    pub(super) fn not_understood(self, item: &str, (min, max): (u32, u32)) -> String {
        let names = match self {
            Self::Month => ", a name such as JAN",
            Self::Weekday => ", a name such as MON",
            _ => "",
        };
        let cure = format!(
            "is not understood; give a number from {min} to {max}{names}, *, a range, \
             a step such as */2, or a list of these with no spaces"
        );
        self.about(item, &cure)
    }

    pub(super) fn about(self, item: &str, statement: &str) -> String {
        format!("{} in the {self} field {statement}", quoted(item))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Second => "second",
            Self::Minute => "minute",
            Self::Hour => "hour",
            Self::Day => "day-of-month",
            Self::Month => "month",
            Self::Weekday => "day-of-week",
        })
    }
}

/// An item of a field's list, in its parts: `FIRST[-LAST][/STEP]`.
pub(super) struct Item<'a> {
    pub(super) first: &'a str,
    pub(super) last: Option<&'a str>,
    pub(super) step: Option<u32>,
}

impl<'a> Item<'a> {
    /// `None` if the step is not a number above 0.
    pub(super) fn split(text: &'a str) -> Option<Self> {
        let (range, step) = match text.split_once('/') {
            Some((range, step)) => (range, Some(number(step).filter(|step| *step > 0)?)),
            None => (text, None),
        };
        let (first, last) = range.split_once('-').map_or((range, None), |(a, b)| (a, Some(b)));
        Some(Self { first, last, step })
    }

    pub(super) fn starts_with_name(&self) -> bool {
        self.first.starts_with(char::is_alphabetic)
    }
}

/// Digits alone, of a size with which no sum overflows.
pub(super) fn number(text: &str) -> Option<u32> {
    text.parse::<u16>().ok().filter(|_| !text.starts_with('+')).map(u32::from)
}

/// The 3 of `L-3`. Every month has such a day, for up to 27.
pub(super) fn days_before_last(item: &str) -> Option<u32> {
    number(item.strip_prefix("L-")?).filter(|days| *days <= 27)
}
