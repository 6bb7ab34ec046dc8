//! Reads a crontab into jobs.

mod name;
mod options;
mod syntax;
mod zone;

use std::{collections::BTreeMap, fs::File, io::Read, path::Path, sync::Arc, time::Duration};

use nix::unistd::{User, geteuid};
use ticklease::{JobOptions, Schedule};

use self::{
    options::OptionReader,
    syntax::{Entry, Parsed, Remark},
};
use crate::{
    args::{CrontabArgs, JobArgs, WorkArgs},
    checkpoint::CheckpointFile,
    child::{Account, Detached, check_program},
    exit::Exit,
};

const MOST_BYTES: usize = 1024 * 1024;
const MOST_JOBS: usize = 10_000;
/// A stop waits for a command however long it takes, so the library is never to cancel one.
const ENDLESS: Duration = Duration::from_secs(100 * 365 * 86_400);

/// A line of the crontab, ready to run.
pub(crate) struct Line {
    pub(crate) number: usize,
    pub(crate) job: JobArgs,
    pub(crate) work: WorkArgs,
    pub(crate) schedule: Schedule,
    /// The schedule and the options as they were written, to tell whether they have changed.
    pub(crate) settings: Vec<String>,
    shell: String,
    input: String,
    account: Option<Account>,
    /// All the file's variables, and how many of them are above this line.
    variables: (Arc<[(String, String)]>, usize),
}

impl Line {
    pub(crate) fn options(&self) -> JobOptions {
        self.job.options(&self.work).grace(ENDLESS)
    }

    pub(crate) fn detached(&self) -> Detached {
        let (all, above) = &self.variables;
        let shell = ("SHELL".into(), self.shell.clone());
        Detached {
            name: self.job.name.clone(),
            input: self.input.clone(),
            variables: all[..*above].iter().cloned().chain([shell]).collect(),
            account: self.account.clone(),
        }
    }
}

/// The file's jobs, or all that is wrong with it. What only deserves a warning is logged.
pub(crate) fn load(args: &CrontabArgs) -> Result<Vec<Line>, Vec<String>> {
    let file = args.file.display();
    let text = read(&args.file).map_err(|why| vec![format!("{file}: {why}")])?;
    let Parsed { entries, variables, mut errors, warnings } = syntax::parse(&text, args.system);
    if entries.len() > MOST_JOBS {
        let count = entries.len();
        return Err(vec![format!("{file}: it has {count} jobs; the limit is {MOST_JOBS}")]);
    }
    if let Some(Err(error)) = args.tz.as_ref().map(|tz| Schedule::cron("@daily", tz)) {
        return Err(vec![format!("--tz: {}", error.message())]);
    }
    if args.tz.is_none()
        && let Some(entry) = entries.iter().find(|entry| entry.zone.is_none() && entry.needs_zone())
        && !zone::is_utc_on_this_host()
    {
        let why = "this host's clocks are not on UTC, so say which zone the times are in: give --tz, \
                   or put a line such as CRON_TZ=Europe/Paris above this one";
        errors.push((entry.line, why.into()));
    }
    let mut reader = LineReader {
        default_zone: args.tz.as_deref().unwrap_or("UTC"),
        options: OptionReader::new(),
        variables: variables.into(),
        names: BTreeMap::new(),
        shells: BTreeMap::new(),
        errors,
    };
    let lines: Vec<Line> = entries.into_iter().filter_map(|entry| reader.line(entry)).collect();
    let located = |(line, text): Remark| format!("{file}, line {line}: {text}");
    warnings.into_iter().for_each(|warning| tracing::warn!("{}", located(warning)));
    if reader.errors.is_empty() {
        if lines.is_empty() {
            tracing::warn!("{file} has no jobs");
        }
        return Ok(lines);
    }
    reader.errors.sort_by_key(|error| error.0);
    Err(reader.errors.into_iter().map(located).collect())
}

fn read(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("it cannot be read: {error}"))?;
    if bytes.len() > MOST_BYTES {
        return Err("it is larger than 1 MiB, which is the limit".into());
    }
    if bytes.contains(&0) {
        return Err("it is not UTF-8 text, and may be UTF-16; save it as UTF-8".into());
    }
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Checks entries against each other and against this host.
struct LineReader<'a> {
    default_zone: &'a str,
    options: OptionReader,
    variables: Arc<[(String, String)]>,
    /// The line that has each name.
    names: BTreeMap<String, usize>,
    /// Whether each shell can run.
    shells: BTreeMap<String, bool>,
    errors: Vec<Remark>,
}

fn text_of(exit: Exit) -> String {
    exit.message.unwrap_or_default()
}

impl LineReader<'_> {
    fn line(&mut self, entry: Entry) -> Option<Line> {
        let number = entry.line;
        let zone = entry.zone.as_deref().unwrap_or(self.default_zone);
        let schedule =
            Schedule::cron(&entry.schedule, zone).map_err(|error| error.message().into());
        let schedule = self.note(number, schedule);
        let account = self.note(number, entry.user.as_deref().map_or(Ok(None), account));
        let shell = self.shell(&entry);
        let (name, flags) = options::flags(&entry.options, &mut self.errors);
        let name = name.unwrap_or_else(|| name::of(&entry.command, entry.user.as_deref()));
        if let Some(first) = self.names.insert(name.clone(), number) {
            let why = format!(
                "its name, {name:?}, is also that of line {first}; give each its own, with a comment \
                 above it such as `# ticklease: name=nightly-report`"
            );
            self.errors.push((number, why));
        }
        let mut settings = vec![format!("--cron={}", entry.schedule)];
        settings.extend(entry.needs_zone().then(|| format!("--tz={zone}")));
        settings.extend(flags);
        let schedule = schedule?;
        let parsed = self.options.read(name, &settings, &entry);
        let options_line = entry.options.first().map_or(number, |option| option.line);
        let (job, work) = self.note(options_line, parsed)?;
        let account = account?;
        if job.checkpoint_per_tick {
            let file = match account {
                Some(_) => {
                    Err("checkpoint-per-tick is only for the lines of ticklease's own user".into())
                }
                None => CheckpointFile::holding(None).map_err(text_of),
            };
            self.note(options_line, file)?;
        }
        let variables = (self.variables.clone(), entry.variables_above);
        let input = entry.input;
        Some(Line {
            number,
            job,
            work,
            schedule,
            settings,
            shell: shell?,
            input,
            account,
            variables,
        })
    }

    /// A shell that cannot run is reported once, at its first job.
    fn shell(&mut self, entry: &Entry) -> Option<String> {
        if !self.shells.contains_key(&entry.shell) {
            let checked = check_program(Path::new(&entry.shell));
            let checked =
                checked.map_err(|exit| format!("its SHELL cannot be used: {}", text_of(exit)));
            let works = self.note(entry.line, checked).is_some();
            self.shells.insert(entry.shell.clone(), works);
        }
        self.shells[&entry.shell].then(|| entry.shell.clone())
    }

    fn note<T>(&mut self, line: usize, result: Result<T, String>) -> Option<T> {
        result.map_err(|why| self.errors.push((line, why))).ok()
    }
}

/// `None` for this process's own user.
fn account(name: &str) -> Result<Option<Account>, String> {
    let unknown = |why: &dyn std::fmt::Display| format!("the user {name:?} {why}");
    let user =
        User::from_name(name).map_err(|error| unknown(&format!("cannot be looked up: {error}")))?;
    let user = user.ok_or_else(|| {
        unknown(&"is not known on this host; with --system, a user comes before the command")
    })?;
    if user.uid == geteuid() {
        return Ok(None);
    }
    if !geteuid().is_root() {
        return Err(format!("only root can run a command as {name:?}"));
    }
    Account::of(user)
        .map(Some)
        .map_err(|error| unknown(&format!("has groups that cannot be read: {error}")))
}
