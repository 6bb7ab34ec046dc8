use std::{path::PathBuf, time::Duration};

use percent_encoding::percent_decode_str;
use ticklease_core::{
    Error, Finding, Namespace, Result, Target,
    kit::{quoted, split_scheme},
};

/// These tune another driver's own connections, and do not choose the file.
const IGNORED: &str = "_busy_timeout _fk _foreign_keys _journal _journal_mode _pragma _sync \
    _synchronous _timeout _txlock busy_timeout cache cached_statements check_same_thread \
    connection_limit date_class date_string_format detect_types foreign_keys isolation_level \
    journal_mode pool pool_timeout socket_timeout synchronous timeout transaction_mode uri";

pub(crate) struct Config {
    pub(crate) path: PathBuf,
    /// Set if the URL was likely written for a library that finds another file by it.
    pub(crate) ambiguity: Option<Finding>,
    pub(crate) namespace: Namespace,
    pub(crate) timeout: Duration,
}

impl Config {
    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let (scheme, rest) = split_scheme(target.url()).unwrap_or_default();
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let options = || query.split('&').filter(|option| !option.is_empty());
        // SQLite's own URI, inside SQLAlchemy's or JDBC's.
        let uri = match options().any(|option| option.eq_ignore_ascii_case("uri=true")) {
            true => address.strip_prefix("///file:"),
            false => address.strip_prefix("file:"),
        };
        let path = uri.unwrap_or(address);
        let path = path.strip_prefix("//").unwrap_or(path);
        if path.trim_start_matches('/') == ":memory:" || options().any(|it| it == "mode=memory") {
            return Err(Error::invalid(
                "no other connection sees SQLite's :memory:; use memory://",
            ));
        }
        options().try_for_each(check_option)?;
        let path = percent_decode_str(path).decode_utf8().ok().filter(|path| !path.contains('\0'));
        let path =
            path.ok_or_else(|| Error::invalid("the sqlite path is not UTF-8 without NUL"))?;
        // With a relative path, processes started in different folders would each run the job.
        if !path.starts_with('/') || path.ends_with('/') {
            return Err(Error::invalid(
                "a sqlite URL needs a file's absolute path, as in sqlite:///var/lib/app/ticklease.db",
            ));
        }
        let path = format!("/{}", path.trim_start_matches('/'));
        let is_ambiguous = uri.is_none() && seems_relative(&scheme, address);
        Ok(Self {
            ambiguity: is_ambiguous.then(|| ambiguity(&path)),
            path: path.into(),
            namespace: target.namespace.clone(),
            timeout: target.timeout,
        })
    }
}

/// The error does not repeat the option, which may be the key of an encrypted file.
fn check_option(option: &str) -> Result<()> {
    let name = option.split_once('=').map_or("", |(name, _)| name);
    let is_ignored = IGNORED.split_whitespace().any(|it| it.eq_ignore_ascii_case(name));
    if is_ignored || matches!(option, "mode=rw" | "mode=rwc") {
        return Ok(());
    }
    Err(Error::invalid(
        "the sqlite URL has an option that ticklease cannot honour; it needs none, so drop them, \
         and write a ? in the path as %3F",
    ))
}

/// After three slashes SQLAlchemy and Django read a relative path, and ticklease an absolute one.
/// That must stay, or replicas of two releases would use two files.
fn seems_relative(scheme: &str, address: &str) -> bool {
    let path = address.strip_prefix("///").filter(|path| !path.starts_with('/'));
    path.filter(|_| scheme != "file").is_some_and(|path| {
        scheme.contains('+')
            || !path.contains('/')
            || path.starts_with("./")
            || path.starts_with("../")
    })
}

fn ambiguity(path: &str) -> Finding {
    Finding::warning(
        "path",
        format!(
            "the URL is read as the absolute path {}, where SQLAlchemy and Django read a relative one",
            quoted(path)
        ),
        "write the absolute path after four slashes, as in sqlite:////var/lib/app/app.db",
    )
}
