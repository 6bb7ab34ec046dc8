//! Everything that ticklease itself prints. Stored text never reaches the terminal raw.

use std::{fmt, io::Write};

use ticklease::{Clock, SystemClock};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    prelude::*,
    registry::LookupSpan,
};

use crate::echo;

/// Whether a terminal could act on the character, or reorder the line around it.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with its unsafe characters written as escapes.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// A name, in quotes if it could be taken for another without them.
pub(crate) fn distinct(name: &str) -> String {
    let is_plain = !name.contains(is_unsafe) && !name.starts_with('"') && name.trim() == name;
    if is_plain { name.into() } else { format!("{name:?}") }
}

/// An error or a log record, as one line of bounded length.
fn diagnostic(message: &str) -> String {
    ticklease_core::kit::shortened(printable(&echo::hide(message)))
}

pub(crate) fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "ticklease: {}", diagnostic(message));
}

/// Writes to standard output. Unlike `print!`, it does not panic on a closed pipe.
pub(crate) fn print(text: impl fmt::Display) -> std::io::Result<()> {
    let mut stdout = std::io::stdout().lock();
    write!(stdout, "{text}").and_then(|()| stdout.flush())
}

/// Prints one line of text that may hold stored text.
pub(crate) fn say(line: impl fmt::Display) -> std::io::Result<()> {
    print(printable(&echo::hide(&line.to_string())) + "\n")
}

/// The value as indented JSON, for a place that is itself indented by `margin`.
pub(crate) fn json(value: &serde_json::Value, margin: &str) -> String {
    let mut text = String::new();
    for c in format!("{value:#}").chars() {
        match c {
            '\n' => text.extend(["\n", margin]),
            // JSON escapes only the lowest control characters by itself.
            c if is_unsafe(c) => text += &format!("\\u{:04x}", u32::from(c)),
            c => text.push(c),
        }
    }
    text
}

pub(crate) fn install_log(level: Level) {
    // `tick` prints a skip's hint itself, so that it says one line and not two.
    let filter = Targets::new()
        .with_target("ticklease", level)
        .with_target("ticklease::not_due", LevelFilter::OFF);
    let lines =
        tracing_subscriber::fmt::layer().log_internal_errors(false).with_writer(std::io::stderr);
    let _ =
        tracing_subscriber::registry().with(lines.event_format(LogLine)).with(filter).try_init();
}

struct LogLine;

impl<S, N> FormatEvent<S, N> for LogLine
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut line: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut fields = String::new();
        context.format_fields(Writer::new(&mut fields), event)?;
        let (now, level) = (SystemClock::new().wall(), event.metadata().level());
        writeln!(line, "ticklease: {now:.3} {level} {}", diagnostic(&fields))
    }
}
