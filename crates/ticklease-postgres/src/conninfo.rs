//! libpq's `host=db dbname=app password='a b'` form.

use ticklease_core::{Error, Result, kit::Url};

use crate::{other_drivers::is_ignored, settings::is_keyword};

pub(crate) fn looks_like(text: &str) -> bool {
    let name = text.split_once('=').map(|(name, _)| name.trim());
    name.is_some_and(|name| is_keyword(name) || is_ignored(name) || name == "requiressl")
}

/// The string as a URL that has only options.
pub(crate) fn parse(text: &str) -> Result<Url> {
    let malformed = || {
        Error::invalid(
            "the connection string is not name=value pairs with spaces between them; put a value with spaces in single quotes",
        )
    };
    let mut url = Url::default();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let (name, after) = rest.split_once('=').ok_or_else(malformed)?;
        let name = name.trim();
        if !name.chars().all(|c| c.is_ascii_alphabetic() || c == '_') || after.contains('\0') {
            return Err(malformed());
        }
        let is_quoted = after.trim_start().starts_with('\'');
        let (value, after) = take_value(after.trim_start()).ok_or_else(malformed)?;
        // Otherwise the password would become part of a user's name, say, which errors repeat.
        if name != "password" && !is_quoted && value.to_ascii_lowercase().contains("password=") {
            return Err(malformed());
        }
        url.options.push((name.into(), value));
        rest = after.trim_start();
    }
    Ok(url)
}

fn take_value(text: &str) -> Option<(String, &str)> {
    let quoted = text.starts_with('\'');
    let mut chars = text[usize::from(quoted)..].chars();
    let mut value = String::new();
    loop {
        match chars.next() {
            None if quoted => return None,
            Some('\\') => value.push(chars.next()?),
            Some('\'') if quoted => break,
            Some(c) if quoted || !c.is_whitespace() => value.push(c),
            _ => break,
        }
    }
    Some((value, chars.as_str()))
}
