//! Notices a namespace that kept some of the syntax of the file that it was written in.
//!
//! Docker's and systemd's files of variables, a shell and a crontab each keep or drop quotes,
//! spaces and comments in their own way. Such a namespace is left as it is, since jobs may already
//! be stored under it, but replicas that read the same line differently each run every tick.

use ticklease_core::{Finding, Namespace, kit::quoted};

const QUOTES: [char; 7] = ['"', '\'', '`', '‘', '’', '“', '”'];

pub(crate) fn warn_if_suspect(namespace: &Namespace) {
    if let Some(Finding { message, cure: Some(cure), .. }) = finding(namespace) {
        tracing::warn!("{message}; {cure}");
    }
}

pub(crate) fn finding(namespace: &Namespace) -> Option<Finding> {
    let (name, flaw) = (quoted(namespace.as_str()), flaw(namespace.as_str())?);
    Some(Finding::warning(
        "namespace",
        format!(
            "the namespace {name} {flaw}, which is part of its name, so replicas without that run each tick too"
        ),
        "correct it where it is set, on all replicas at once",
    ))
}

fn flaw(name: &str) -> Option<&'static str> {
    let is_invisible =
        |c: char| c.is_control() || matches!(c, '\u{a0}' | '\u{200b}' | '\u{2060}' | '\u{feff}');
    if name.contains('\r') {
        Some("has a carriage return, as from a file with CRLF line ends")
    } else if name.starts_with('#') || name.contains(" #") || name.contains("\t#") {
        Some("has a # comment")
    } else if name.trim() != name {
        Some("starts or ends with white space")
    } else if name.starts_with(QUOTES) || name.ends_with(QUOTES) {
        Some("starts or ends with a quote")
    } else if name.contains(is_invisible) {
        Some("has an invisible character")
    } else if name.starts_with('$') || name.contains("${") || name.contains("$(") {
        Some("has a variable that was not expanded")
    } else {
        None
    }
}
