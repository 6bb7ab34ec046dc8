//! How a message shows things: never much of a user's text, and never a password.

use std::{fmt::Write, time::Duration};

/// A user's text for a message: in quotes, escaped, and cut after 100 characters. A URL that was
/// given in the wrong place is cut at its password.
pub fn quoted(text: &str) -> String {
    let secret = split_at_password(text).map_or(0, |(_, password)| password.len());
    let shown = &text[..text.len() - secret];
    match shown.char_indices().nth(100) {
        Some((end, _)) => format!("{:?}… ({} bytes)", &shown[..end], text.len()),
        None if secret > 0 => format!("{:?}", format!("{shown}***")),
        None => format!("{text:?}"),
    }
}

/// What announces the first password in `text`, such as `://app:`, and all that follows.
pub fn split_at_password(text: &str) -> Option<(&str, &str)> {
    let in_login = text.find("://").and_then(|start| {
        let login = text.get(start + 3..text.rfind('@')?)?;
        Some((start, start + 3 + login.find(':')? + 1))
    });
    let lower = text.to_ascii_lowercase();
    let in_option = lower.match_indices("password").find_map(|(start, name)| {
        let value = text[start + name.len()..].trim_start().strip_prefix('=')?;
        Some((start, text.len() - value.len()))
    });
    let (start, password) = in_login.into_iter().chain(in_option).min_by_key(|found| found.1)?;
    Some((&text[start..password], &text[password..]))
}

/// A message of at most 2 KiB. A longer one loses its middle, since the cause comes first and the
/// cure last.
pub fn shortened(message: String) -> String {
    const HALF_BYTES: usize = 1024;
    if message.len() <= 2 * HALF_BYTES {
        return message;
    }
    let head = &message[..message.floor_char_boundary(HALF_BYTES - "…".len())];
    let tail = &message[message.ceil_char_boundary(message.len() - HALF_BYTES)..];
    format!("{head}…{tail}")
}

/// Writes a duration exactly, in a form that [`parse_duration`](crate::parse_duration) reads,
/// such as `1h30m`.
pub fn format_duration(duration: Duration) -> String {
    const SECOND: u128 = 1_000_000_000;
    const UNITS: [(&str, u128); 7] = [
        ("d", 86_400 * SECOND),
        ("h", 3600 * SECOND),
        ("m", 60 * SECOND),
        ("s", SECOND),
        ("ms", 1_000_000),
        ("us", 1000),
        ("ns", 1),
    ];
    let mut nanos = duration.as_nanos();
    let mut text = String::new();
    for (unit, size) in UNITS {
        if nanos >= size {
            let _ = write!(text, "{}{unit}", nanos / size);
            nanos %= size;
        }
    }
    if text.is_empty() { "0s".into() } else { text }
}
