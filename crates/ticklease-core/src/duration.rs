//! Durations as people write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use crate::{
    Error, Result,
    text::{format_duration, quoted},
};

const MALFORMED: &str = "write a number and a unit, as in 500ms, 90s, 1h30m, 7d or PT5M";

/// Reads `500ms`, `90s`, `1h30m`, `7d`, `1.5d`, `5 minutes`, `1 Hour` or ISO 8601's `PT5M`.
///
/// A day is 24 hours and a week is 7 days. Months and years have no fixed length, and a bare
/// number other than `0` has no unit, so they are refused. A comma in a number is a decimal
/// point; where it looks like a separator of thousands, a warning is logged.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let duration = read(text.trim())
        .map_err(|why| Error::invalid(format!("{} is not a duration: {why}", quoted(text))))?;
    if text.split(',').skip(1).any(|rest| leading_digits(rest).len() == 3) {
        tracing::warn!(
            target: "ticklease::duration",
            "{} is read as {}, because its comma is a decimal point; write thousands without one",
            quoted(text),
            format_duration(duration),
        );
    }
    Ok(duration)
}

fn read(text: &str) -> Result<Duration, &'static str> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    if let Ok(span) = text.parse() {
        return length_of(span);
    }
    let is_iso = text.starts_with(['P', 'p']);
    // Units go from large to small, so after the hours it can only be minutes.
    let units = text.split(|c: char| !c.is_alphabetic());
    if !is_iso && units.take_while(|unit| !unit.starts_with(['h', 'H'])).any(|unit| unit == "M") {
        return Err("M could be minutes or months; write m for minutes, or use days");
    }
    let text = text.to_ascii_lowercase();
    let parse = |text: &str| text.parse().map_err(|_| MALFORMED).and_then(length_of);
    // jiff takes no fraction of a day or a week, so the fraction is added here.
    let Some((whole, digits, unit)) = last_fraction(&text) else {
        return parse(&text);
    };
    let one = parse(&format!("{}1{unit}", if is_iso { "p" } else { "" }));
    match (parse(&format!("{whole}{unit}"))?, one) {
        _ if text.starts_with('-') => Err("it is negative"),
        (whole, Ok(one)) if one.as_secs() >= 86_400 => {
            let billionths: u32 = format!("{digits:0<9.9}").parse().map_err(|_| MALFORMED)?;
            Ok(whole + Duration::from_nanos(one.as_secs() * u64::from(billionths)))
        }
        _ => parse(&text),
    }
}

/// `1.5 days` as `1`, `5` and ` days`.
fn last_fraction(text: &str) -> Option<(&str, &str, &str)> {
    let (whole, rest) = text.rsplit_once(['.', ','])?;
    let (digits, unit) = rest.split_at(leading_digits(rest).len());
    let is_last = unit.trim_start().chars().all(char::is_alphabetic);
    (is_last && !digits.is_empty()).then_some((whole, digits, unit))
}

fn leading_digits(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default()
}

fn length_of(span: Span) -> Result<Duration, &'static str> {
    if span.get_years() != 0 || span.get_months() != 0 {
        return Err("months and years have no fixed length; use days, or a cron schedule");
    }
    let signed = span
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .ok()
        .filter(|signed| signed.as_hours() < 10_000 * 366 * 24)
        .ok_or("it is too long")?;
    Duration::try_from(signed).map_err(|_| "it is negative")
}
