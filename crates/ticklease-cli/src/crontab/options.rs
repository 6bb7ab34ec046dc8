//! The options in a `# ticklease:` comment. They are flags of `run`, and are read as those are.

use clap::{CommandFactory, FromArgMatches, Parser};

use super::syntax::{Entry, Remark, Setting};
use crate::args::{JobArgs, WorkArgs};

/// The one that takes no value.
const SWITCH: &str = "checkpoint-per-tick";
const KEYS: [&str; 13] = [
    "name",
    "late",
    "catch-up",
    "attempts",
    "retry-delay",
    SWITCH,
    "hand-over-status",
    "history",
    "limit",
    "ttl",
    "max-hold",
    "grace",
    "label",
];

/// The name, if one is given, and the other options as flags.
pub(super) fn flags(
    options: &[Setting],
    errors: &mut Vec<Remark>,
) -> (Option<String>, Vec<String>) {
    let (mut name, mut flags, mut seen) = (None, Vec::new(), Vec::new());
    for Setting { line, key, value } in options {
        let key = key.trim_start_matches('-').to_ascii_lowercase().replace('_', "-");
        let mut refuse = |why| errors.push((*line, why));
        match (key.as_str(), value.as_deref()) {
            (key, _) if !KEYS.contains(&key) => refuse(format!(
                "{key:?} is not an option; write KEY=VALUE with no spaces around =, and one of {}",
                KEYS.join(", ")
            )),
            _ if seen.contains(&key) => refuse(format!("{key} is given twice")),
            (SWITCH, None | Some("true")) => flags.push(format!("--{key}")),
            (SWITCH, Some("false")) => {}
            (SWITCH, _) => refuse(format!("{key} is true or false")),
            (_, None | Some("")) => refuse(format!("{key} needs a value; write {key}=VALUE")),
            ("name", Some(value)) => name = Some(value.into()),
            (_, Some(value)) => flags.push(format!("--{key}={value}")),
        }
        seen.push(key);
    }
    (name, flags)
}

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Flags {
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    work: WorkArgs,
}

/// Holds the parser, which is slow to build for each of thousands of lines.
pub(super) struct OptionReader(clap::Command);

impl OptionReader {
    pub(super) fn new() -> Self {
        Self(Flags::command())
    }

    pub(super) fn read(
        &mut self,
        name: String,
        flags: &[String],
        entry: &Entry,
    ) -> Result<(JobArgs, WorkArgs), String> {
        // The name is put in afterwards, since it may look like a flag.
        let rest = ["NAME", "--", &entry.shell, "-c", &entry.command];
        let matches = self.0.try_get_matches_from_mut(flags.iter().map(String::as_str).chain(rest));
        let Flags { mut job, work } =
            matches.and_then(|matches| Flags::from_arg_matches(&matches)).map_err(|error| {
                let text = error.to_string();
                let mistake = text.lines().next().unwrap_or_default();
                mistake.trim_start_matches("error: ").replace("for '--", "for '")
            })?;
        job.name = name;
        job.options(&work).check(&job.name).map_err(|error| error.message().to_owned())?;
        Ok((job, work))
    }
}
