//! Repeats a user's text in a message, but neither much of it nor a password.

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
