//! Schedules and durations in words.

use std::time::Duration;

use ticklease::{Schedule, parse_duration};

use crate::{output::printable, report::counted};

/// From a status's text, such as `every 1h +5m` or `0 3 * * * Europe/Paris`. What has no words
/// is shown as it is.
pub(super) fn schedule(text: Option<&str>) -> String {
    match text {
        None => "Not started yet".into(),
        Some("-") => "Only on request".into(),
        Some(text) => period(text).or_else(|| cron(text)).unwrap_or_else(|| printable(text)),
    }
}

fn period(text: &str) -> Option<String> {
    let mut words = text.strip_prefix("every ")?.split(" +").map(|it| parse_duration(it).ok());
    let period = duration(words.next()??);
    let period = period.strip_prefix("1 ").filter(|unit| !unit.contains(' ')).unwrap_or(&period);
    let offset = words.next().flatten().map(|offset| format!(", shifted by {}", duration(offset)));
    Some(format!("Every {period}{}", offset.unwrap_or_default()))
}

fn cron(text: &str) -> Option<String> {
    let (expression, zone) = text.rsplit_once(' ')?;
    let words = Schedule::cron(expression, zone).ok()?.describe_cron()?;
    let words = words.trim_end_matches('.').replace("At every", "Every");
    let is_daily = words.strip_prefix("At ").is_some_and(|time| !time.contains(' '));
    Some(format!("{} ({zone})", if is_daily { words.replace("At", "Daily at") } else { words }))
}

fn duration(duration: Duration) -> String {
    const UNITS: [(u128, &str); 5] = [
        (86_400_000, "day"),
        (3_600_000, "hour"),
        (60_000, "minute"),
        (1000, "second"),
        (1, "millisecond"),
    ];
    let mut left = duration.as_millis();
    let parts = UNITS.into_iter().filter_map(|(millis, unit)| {
        let count = left / millis;
        left %= millis;
        (count > 0).then(|| counted(count as u64, unit))
    });
    parts.collect::<Vec<_>>().join(" ")
}
