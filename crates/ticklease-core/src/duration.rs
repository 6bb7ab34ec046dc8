//! Durations as people write them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use crate::{Error, Result, text::quoted};

/// Reads `500ms`, `90s`, `1h30m`, `7d`, `1.5h`, `5 minutes` or ISO 8601's `PT5M`.
///
/// A day is 24 hours and a week is 7 days. Months and years have no fixed length, and a bare
/// number other than `0` has no unit, so they are refused.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let trimmed = text.trim();
    if trimmed == "0" {
        return Ok(Duration::ZERO);
    }
    let refuse = |why: &str| Error::invalid(format!("{} is not a duration: {why}", quoted(text)));
    let span: Span = trimmed
        .parse()
        .map_err(|_| refuse("write a number and a unit, as in 500ms, 90s, 1h30m, 7d or PT5M"))?;
    if span.get_years() != 0 || span.get_months() != 0 {
        return Err(refuse("months and years have no fixed length; use days, or a cron schedule"));
    }
    let signed = span
        .to_duration(SpanRelativeTo::days_are_24_hours())
        .ok()
        .filter(|signed| signed.as_hours() < 10_000 * 366 * 24)
        .ok_or_else(|| refuse("it is too long"))?;
    Duration::try_from(signed).map_err(|_| refuse("it is negative"))
}
