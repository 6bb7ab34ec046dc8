use std::{path::PathBuf, time::Duration};

use percent_encoding::percent_decode_str;
use ticklease_core::{Error, Namespace, Result, Target, kit::split_scheme};

pub(crate) struct Config {
    pub(crate) path: PathBuf,
    pub(crate) namespace: Namespace,
    pub(crate) timeout: Duration,
}

impl Config {
    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let rest = split_scheme(target.url()).map_or("", |(_, rest)| rest);
        let path = rest.strip_prefix("//").unwrap_or(rest);
        if path.trim_start_matches('/') == ":memory:" {
            return Err(Error::invalid(
                "no other connection sees SQLite's :memory:; use memory://",
            ));
        }
        if path.contains('?') {
            return Err(Error::invalid(
                "a sqlite URL takes no options; write a ? in the path as %3F",
            ));
        }
        let path = percent_decode_str(path).decode_utf8().ok().filter(|path| !path.contains('\0'));
        let path =
            path.ok_or_else(|| Error::invalid("the sqlite path is not UTF-8 without NUL"))?;
        // With a relative path, processes started in different folders would each run the job.
        if !path.starts_with('/') || path.ends_with('/') {
            return Err(Error::invalid(
                "a sqlite URL needs a file's absolute path, as in sqlite:///var/lib/app/ticklease.db",
            ));
        }
        let path = format!("/{}", path.trim_start_matches('/')).into();
        Ok(Self { path, namespace: target.namespace.clone(), timeout: target.timeout })
    }
}
