//! Splits a crontab's text as cron does. No I/O.

use ticklease::Schedule;

/// A line's number, and what there is to say about it.
pub(super) type Remark = (usize, String);

const MARK: &str = "ticklease:";
const DEFAULT_SHELL: &str = "/bin/sh";

/// A job's line, with what the lines above it say.
pub(super) struct Entry {
    pub(super) line: usize,
    pub(super) schedule: String,
    pub(super) user: Option<String>,
    pub(super) command: String,
    /// What follows the first `%`.
    pub(super) input: String,
    pub(super) options: Vec<Setting>,
    pub(super) zone: Option<String>,
    pub(super) shell: String,
    pub(super) variables_above: usize,
}

impl Entry {
    pub(super) fn needs_zone(&self) -> bool {
        !is_period(word(&self.schedule).0)
    }
}

/// A word of a `# ticklease:` comment.
pub(super) struct Setting {
    pub(super) line: usize,
    pub(super) key: String,
    pub(super) value: Option<String>,
}

#[derive(Default)]
pub(super) struct Parsed {
    pub(super) entries: Vec<Entry>,
    pub(super) variables: Vec<(String, String)>,
    pub(super) errors: Vec<Remark>,
    pub(super) warnings: Vec<Remark>,
}

#[derive(Default)]
struct Parser {
    parsed: Parsed,
    has_users: bool,
    line: usize,
    /// The options that wait for their job.
    options: Vec<Setting>,
    zone: Option<String>,
    shell: Option<String>,
}

pub(super) fn parse(text: &str, has_users: bool) -> Parsed {
    let mut parser = Parser { has_users, ..Parser::default() };
    for text in text.replace("\r\n", "\n").split(['\n', '\r']) {
        parser.line += 1;
        // Files that were joined can have a byte-order mark on any line.
        if let Err(why) = parser.read(text.trim_start_matches('\u{feff}').trim()) {
            parser.parsed.errors.push((parser.line, why));
        }
    }
    parser.expect_no_options();
    parser.parsed
}

impl Parser {
    fn read(&mut self, text: &str) -> Result<(), String> {
        let comment = text.strip_prefix('#').map(|it| it.trim_start_matches('#').trim_start());
        if let Some(comment) = comment.filter(|comment| after_mark(comment).is_none()) {
            // The options of a job that is commented out must not pass to the next.
            if !self.options.is_empty() && is_job(comment) {
                self.options.clear();
                self.warn(
                    "it reads as a job that is commented out, so the options above it are ignored",
                );
            } else if word(comment).0.eq_ignore_ascii_case("ticklease") && comment.contains('=') {
                self.warn(
                    "it is only a comment; options start with `# ticklease:`, with the colon",
                );
            }
            return Ok(());
        }
        if text.contains(char::REPLACEMENT_CHARACTER) {
            self.options.clear();
            return Err("it is not UTF-8; save the file as UTF-8".into());
        }
        if let Some(options) = comment.and_then(after_mark) {
            return self.read_options(options);
        }
        if text.starts_with(|c: char| c.is_ascii_digit() || "*@".contains(c)) {
            return self.read_job(text);
        }
        self.expect_no_options();
        if text.is_empty() { Ok(()) } else { self.read_variable(text) }
    }

    /// Options whose job was deleted would otherwise give its name and history to the next.
    fn expect_no_options(&mut self) {
        if let Some(option) = std::mem::take(&mut self.options).last() {
            let why = "no job follows these options; put them right above their job, with no empty line or variable between";
            self.parsed.errors.push((option.line, why.into()));
        }
    }

    fn read_options(&mut self, text: &str) -> Result<(), String> {
        let (mut words, mut quote) = (vec![String::new()], None);
        for c in text.chars() {
            match (c, quote) {
                ('"' | '\'', None) => quote = Some(c),
                _ if quote == Some(c) => quote = None,
                (_, None) if c.is_whitespace() => words.push(String::new()),
                ('“' | '”' | '‘' | '’', None) => {
                    return Err(format!("write a plain quote for {c}"));
                }
                _ => words.last_mut().into_iter().for_each(|word| word.push(c)),
            }
        }
        if let Some(quote) = quote {
            return Err(format!("the quote {quote} is not closed"));
        }
        for word in words.iter().map(|word| word.trim_end_matches(',')).filter(|it| !it.is_empty())
        {
            let (key, value) =
                word.split_once('=').map_or((word, None), |(key, value)| (key, Some(value)));
            self.options.push(Setting {
                line: self.line,
                key: key.into(),
                value: value.map(Into::into),
            });
        }
        Ok(())
    }

    fn read_variable(&mut self, text: &str) -> Result<(), String> {
        const NEITHER: &str = "it is neither NAME=VALUE nor a job, which starts with five fields or a name such as @daily";
        let (name, value) = text.split_once('=').ok_or(NEITHER)?;
        let name =
            unquoted(name.trim()).filter(|it| !it.is_empty() && !it.contains(char::is_whitespace));
        let name = name.ok_or(NEITHER)?;
        let value = unquoted(value.trim()).ok_or(
            "the value's closing quote must end the line; a comment needs a line of its own",
        )?;
        let given = (!value.is_empty()).then(|| value.to_owned());
        match name {
            "CRON_TZ" => {
                // Its jobs are then checked in UTC, so that the mistake is reported once.
                self.zone = Some("UTC".into());
                if let Some(zone) = &given {
                    Schedule::cron("@daily", zone).map_err(|error| error.message().to_owned())?;
                }
                self.zone = given;
            }
            "SHELL" => self.shell = given,
            "MAILTO" if given.is_some() => self.warn("no mail is sent; the commands' output is logged"),
            "PATH" if value.contains('$') => self.warn("as in cron, a $ in a value is not expanded"),
            "TICKLEASE_URL" | "TICKLEASE_NAMESPACE" => self.warn(&format!(
                "{name} here is only passed to the commands; the crontab's own comes from the flag or the environment"
            )),
            _ => {}
        }
        self.parsed.variables.push((name.into(), value.into()));
        Ok(())
    }

    fn read_job(&mut self, text: &str) -> Result<(), String> {
        let options = std::mem::take(&mut self.options);
        let (schedule, rest) = split_schedule(text);
        if schedule.eq_ignore_ascii_case("@reboot") {
            return Err(
                "@reboot is no tick that the hosts could share; start that command with each host"
                    .into(),
            );
        }
        if is_field(word(rest).0) {
            return Err("it has more than five fields before the command; for seconds, write a period such as @every 10s".into());
        }
        let (user, rest) = if self.has_users { word(rest) } else { ("", rest) };
        let (command, input) = split_input(rest);
        if command.is_empty() || command.starts_with('#') {
            let user = if self.has_users { " a user," } else { "" };
            return Err(format!(
                "it has no command; write five fields or a name such as @daily,{user} and then the command"
            ));
        }
        if command
            .match_indices('#')
            .any(|(at, _)| after_mark(command[at + 1..].trim_start()).is_some())
        {
            return Err("the `# ticklease:` comment needs a line of its own, above the job".into());
        }
        if !input.is_empty() {
            self.warn("as in cron, the command ends at its first %, and the rest is its input; write \\% for a percent sign");
        }
        if command.contains("\\\\") {
            self.warn(
                "the shell gets both backslashes of \\\\, where Debian's cron passes on only one",
            );
        }
        if command.ends_with('&') {
            self.warn("its command ends with &, so the run ends at once and the work is soon killed; leave the & out");
        }
        if !self.has_users && word(&command).0 == "root" {
            self.warn("its command starts with \"root\"; if that is a user, give --system");
        }
        self.parsed.entries.push(Entry {
            line: self.line,
            schedule,
            user: self.has_users.then(|| user.into()),
            command,
            input,
            options,
            zone: self.zone.clone(),
            shell: self.shell.as_deref().unwrap_or(DEFAULT_SHELL).into(),
            variables_above: self.parsed.variables.len(),
        });
        Ok(())
    }

    fn warn(&mut self, text: &str) {
        self.parsed.warnings.push((self.line, text.into()));
    }
}

fn after_mark(comment: &str) -> Option<&str> {
    let (mark, rest) = comment.split_at_checked(MARK.len())?;
    mark.eq_ignore_ascii_case(MARK).then_some(rest)
}

/// The first word, and what follows the blanks after it.
fn word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// `None` if it opens a quote and does not end with it.
fn unquoted(text: &str) -> Option<&str> {
    match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].strip_suffix(quote),
        _ => Some(text),
    }
}

fn is_period(first_word: &str) -> bool {
    first_word.eq_ignore_ascii_case("@every")
}

fn split_schedule(mut text: &str) -> (String, &str) {
    let count = match word(text).0 {
        first if is_period(first) => 2,
        first if first.starts_with('@') => 1,
        _ => 5,
    };
    let mut fields = Vec::new();
    for _ in 0..count {
        let (field, rest) = word(text);
        fields.push(field);
        text = rest;
    }
    (fields.join(" "), text)
}

fn is_job(text: &str) -> bool {
    let schedule = split_schedule(text).0;
    schedule.eq_ignore_ascii_case("@reboot") || Schedule::cron(&schedule, "UTC").is_ok()
}

/// Whether the word is a last field of cron. A shell would take `*` for the folder's first file,
/// and run it.
fn is_field(word: &str) -> bool {
    const DAYS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
    word.split([',', '-', '/']).all(|part| {
        matches!(part, "*" | "?")
            || part.parse::<u16>().is_ok()
            || DAYS.iter().any(|day| day.eq_ignore_ascii_case(part))
    })
}

/// The command, and its input: the lines that each `%` begins. `\%` is a percent sign.
fn split_input(text: &str) -> (String, String) {
    let (mut lines, mut line, mut chars) = (Vec::new(), String::new(), text.chars());
    while let Some(c) = chars.next() {
        match c {
            '%' => lines.push(std::mem::take(&mut line)),
            '\\' => match chars.next() {
                Some('%') => line.push('%'),
                next => line.extend(std::iter::once(c).chain(next)),
            },
            _ => line.push(c),
        }
    }
    lines.extend(Some(line).filter(|line| !line.is_empty()));
    let mut lines = lines.into_iter();
    (lines.next().unwrap_or_default(), lines.map(|line| line + "\n").collect())
}
