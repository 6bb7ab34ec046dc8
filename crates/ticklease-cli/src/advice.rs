//! The commands that messages suggest, written so that they can be pasted into a shell.

use std::sync::OnceLock;

use crate::{echo, output::is_unsafe};

static STORE_FLAGS: OnceLock<String> = OnceLock::new();

/// Takes note of the flags that chose the store. Without them a pasted command could reach a job
/// of the same name elsewhere.
pub(crate) fn remember(
    url: Option<&str>,
    is_local: bool,
    namespace: Option<&str>,
    user: Option<&str>,
    has_password_file: bool,
) {
    let is_harmless =
        |url: &&str| !url.contains('?') && ticklease_core::kit::split_at_password(url).is_none();
    let flag = |name: &str, value: &str| {
        let joint = if value.starts_with('-') { '=' } else { ' ' };
        format!(" --{name}{joint}{}", quoted(&echo::hide(value)))
    };
    let flags = [
        url.map(|url| Some(url).filter(is_harmless).map_or("URL".into(), quoted))
            .map(|url| format!(" --url {url}")),
        is_local.then(|| " --local".into()),
        namespace.map(|namespace| flag("namespace", namespace)),
        user.map(|user| flag("user", user)),
        // A password may have been given in place of the path.
        has_password_file.then(|| " --password-file FILE".into()),
    ];
    let _ = STORE_FLAGS.set(flags.into_iter().flatten().collect());
}

/// Such as `` `ticklease resume 'my job' --skip` ``.
pub(crate) fn command(subcommand: &str, name: &str, flags: &str) -> String {
    let (store, word) = (STORE_FLAGS.get().map_or("", String::as_str), quoted(name));
    let flags = if flags.is_empty() { store.into() } else { format!(" {flags}{store}") };
    if name.starts_with('-') {
        format!("`ticklease {subcommand}{flags} -- {word}`")
    } else {
        format!("`ticklease {subcommand} {word}{flags}`")
    }
}

/// The text as one word of a shell.
fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:@+,".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.into();
    }
    // A backtick would seem to end the command, and what was copied up to it would be unbalanced.
    if !text.contains(|c| is_unsafe(c) || c == '`') {
        return format!("'{}'", text.replace('\'', r"'\''"));
    }
    let escaped = text.bytes().map(|byte| match char::from(byte) {
        c if is_plain(c) => c.to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("$'{}'", escaped.collect::<String>())
}
