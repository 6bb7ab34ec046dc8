//! The command line.

use std::{ffi::OsString, time::Duration};

use clap::{
    Args, CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind, parser::ValueSource,
};
use ticklease::{JobOptions, LeaseOptions, Timestamp, parse_duration};
use tracing::Level;

use crate::{
    echo,
    exit::{self, Exit, Result},
    output,
};

const EXAMPLES: &str = "\
Examples:
  export TICKLEASE_URL=postgres://app@db/app TICKLEASE_NAMESPACE=billing
  ticklease run cleanup --every 1m -- ./cleanup.sh
  ticklease tick invoices --cron '0 3 * * *' --tz Europe/Paris -- ./invoices.sh
  ticklease lock migrations --wait 5m -- ./migrate.sh
  ticklease status

Durations look like 500ms, 90s, 1h30m, 7d or PT5M.

Exit status: the command's own; 0 for a tick that is busy, already ran or is paused; 1 a check
failed or the job is unknown; 2 usage; 3 no tick is due; 69 the store cannot be used; 70 the lease
was lost; 75 the lock is busy.";

/// Run a command once per tick across hosts, on the database you already have.
#[derive(Parser)]
#[command(name = "ticklease", bin_name = "ticklease", version, after_help = EXAMPLES, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) store: StoreArgs,
    /// Log more to standard error; twice for everything
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "Logging")]
    verbose: u8,
    /// Log only errors
    #[arg(short, long, global = true, help_heading = "Logging")]
    quiet: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Store")]
pub(crate) struct StoreArgs {
    /// The store that the hosts share, such as postgres://app@db/app
    #[arg(long, global = true, env = "TICKLEASE_URL", hide_env_values = true)]
    pub(crate) url: Option<String>,
    /// Use a SQLite file in your state folder, which only this host sees
    #[arg(long, global = true)]
    pub(crate) local: bool,
    /// Keeps this service's names apart from those of others
    #[arg(
        long,
        global = true,
        env = "TICKLEASE_NAMESPACE",
        hide_env_values = true,
        default_value = "default"
    )]
    pub(crate) namespace: String,
    /// The name shown for this process [default: host:pid]
    #[arg(long, global = true, env = "TICKLEASE_OWNER", hide_env_values = true)]
    pub(crate) owner: Option<String>,
    /// How long to wait for the store, in each call
    #[arg(long, global = true, value_name = "D", value_parser = parse_duration, default_value = "5s", allow_hyphen_values = true)]
    pub(crate) timeout: Duration,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a command on each tick that this host wins, until stopped
    #[command(after_help = "Example:\n  ticklease run cleanup --every 1m -- ./cleanup.sh")]
    Run {
        #[command(flatten)]
        job: JobArgs,
        /// If the job has never run, take the current tick and do not wait for the next
        #[arg(long)]
        run_on_start: bool,
        #[command(flatten)]
        work: WorkArgs,
    },
    /// Try once for the current tick: for crontab, a systemd timer or a CronJob
    #[command(after_help = "Example, in each host's crontab:\n  \
        0 3 * * * ticklease tick invoices --cron '0 3 * * *' --url postgres://db/app -- ./invoices.sh")]
    Tick {
        #[command(flatten)]
        job: JobArgs,
        /// Wait for a tick that is this near [default: a quarter of the period, up to 60s]
        #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
        early: Option<Duration>,
        /// Ask for the tick at or before this time (RFC 3339), as the scheduler fired it
        #[arg(long, value_name = "TIME", conflicts_with = "force")]
        at: Option<Timestamp>,
        /// Run now, under the lease, even if the tick has run or the job is paused
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        work: WorkArgs,
    },
    /// Run a command while holding keys: flock across hosts
    #[command(after_help = "Example:\n  ticklease lock migrations --wait 5m -- ./migrate.sh")]
    Lock {
        /// The keys to take, all or none
        #[arg(required = true, value_name = "KEY")]
        keys: Vec<String>,
        /// How long to wait for them, or "forever"
        #[arg(long, value_name = "D", value_parser = parse_wait, default_value = "0", allow_hyphen_values = true)]
        wait: Duration,
        #[command(flatten)]
        work: WorkArgs,
    },
    /// Show each job's state and last run, and each lease's holder
    #[command(after_help = "Examples:\n  ticklease status\n  ticklease status tenant- --json")]
    Status {
        /// Show only the names that start with this
        #[arg(default_value = "", hide_default_value = true)]
        prefix: String,
        /// Print JSON, whose fields are stable
        #[arg(long)]
        json: bool,
        /// Print each job's state and last success in Prometheus's text format
        #[arg(long, conflicts_with = "json")]
        prometheus: bool,
    },
    /// Exit 0 if the job has succeeded lately, and 1 if not
    #[command(after_help = "Example:\n  ticklease check invoices --max-age 25h")]
    Check {
        /// The job's name
        name: String,
        /// How long ago its last success may have ended
        #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
        max_age: Duration,
    },
    /// Stop every host from starting the job's ticks
    #[command(after_help = "Example:\n  ticklease pause invoices")]
    Pause {
        /// The job's name
        name: String,
    },
    /// Lift a pause. The current tick then runs, unless it has run or is too old
    #[command(after_help = "Example:\n  ticklease resume invoices")]
    Resume {
        /// The job's name
        name: String,
    },
    /// Clear the job's last claim. This re-arms the current tick, which can then run again
    #[command(after_help = "Example:\n  ticklease forget invoices")]
    Forget {
        /// The job's name
        name: String,
        /// Delete all that is stored of the job, checkpoint included: for one that is retired
        #[arg(long)]
        delete: bool,
    },
    /// End a lease: its holder is told at its next renewal, and then the key frees
    #[command(after_help = "Example:\n  ticklease revoke migrations")]
    Revoke {
        /// Any of the lease's keys, or a job's name
        key: String,
        /// Free its keys now. The holder may go on working beside a successor until it is told
        #[arg(long)]
        force: bool,
    },
    /// Try the store, and report what weakens the guarantees and how to cure it
    #[command(after_help = "Example:\n  ticklease doctor --url redis://cache")]
    Doctor {
        /// Print JSON, whose fields are stable
        #[arg(long)]
        json: bool,
    },
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  ticklease completions bash > /etc/bash_completion.d/ticklease"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the SQL that creates ticklease's tables, for Postgres unless the URL says otherwise
    #[command(after_help = "Example:\n  ticklease schema | psql -1 -U admin app")]
    Schema,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("schedule").required(true).args(["every", "cron"]))]
pub(crate) struct JobArgs {
    /// The job's name, the same on every host
    pub(crate) name: String,
    /// Tick at each multiple of this period since the Unix epoch
    #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
    every: Option<Duration>,
    /// Tick by a cron expression: 5 fields, 6 with the seconds first, or a name such as @daily
    #[arg(long, value_name = "EXPRESSION", value_parser = without_password)]
    cron: Option<String>,
    /// The IANA time zone of --cron [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = without_password)]
    tz: Option<String>,
    /// Shift the ticks of --every later
    #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
    offset: Option<Duration>,
    /// Derive the offset from the job's name
    #[arg(long)]
    spread: bool,
    /// How long after its time a tick may start [default: 1h for --cron, no limit for --every]
    #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
    late: Option<Duration>,
    /// How often a tick may be tried if it fails or its host dies
    #[arg(long, value_name = "N", default_value = "1")]
    attempts: u32,
}

#[derive(Args)]
pub(crate) struct WorkArgs {
    /// How long the lease outlives a dead host; it is renewed while the command runs
    #[arg(long, value_name = "D", value_parser = parse_duration, default_value = "30s", allow_hyphen_values = true)]
    pub(crate) ttl: Duration,
    /// End the command and the lease after this long
    #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
    pub(crate) max_hold: Option<Duration>,
    /// How long the command has between TERM and KILL
    #[arg(long, value_name = "D", value_parser = parse_duration, default_value = "10s", allow_hyphen_values = true)]
    pub(crate) grace: Duration,
    /// What the lease is for, shown to whoever finds it held
    #[arg(long, default_value = "", hide_default_value = true)]
    label: String,
    /// The command and its arguments. No shell reads them
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub(crate) command: Vec<OsString>,
}

fn parse_wait(text: &str) -> ticklease::Result<Duration> {
    if text == "forever" { Ok(Duration::MAX) } else { parse_duration(text) }
}

/// A schedule's errors repeat single fields of it, in which a password could not be recognised.
fn without_password(text: &str) -> std::result::Result<String, &'static str> {
    ticklease_core::kit::split_at_password(text)
        .map_or(Ok(text.into()), |_| Err("it is no part of a schedule"))
}

impl JobArgs {
    pub(crate) fn options(&self, work: &WorkArgs) -> JobOptions {
        let options = self.every.map_or_else(
            || JobOptions::cron(self.cron.clone().unwrap_or_default()),
            JobOptions::every,
        );
        let options = self.tz.iter().fold(options, JobOptions::tz);
        let options = self.offset.into_iter().fold(options, JobOptions::offset);
        let options = self.late.into_iter().fold(options, JobOptions::late);
        let options = work.max_hold.into_iter().fold(options, JobOptions::max_hold);
        options.spread(self.spread).attempts(self.attempts).ttl(work.ttl).label(&work.label)
    }
}

impl WorkArgs {
    pub(crate) fn lease_options(&self) -> LeaseOptions {
        self.max_hold
            .into_iter()
            .fold(LeaseOptions::new().ttl(self.ttl).label(&self.label), LeaseOptions::max_hold)
    }
}

impl Cli {
    /// Only the loop tells of each tick: cron mails whatever a one-off command prints.
    pub(crate) fn log_level(&self) -> Level {
        match self.verbose.saturating_add(u8::from(matches!(self.command, Command::Run { .. }))) {
            _ if self.quiet => Level::ERROR,
            0 => Level::WARN,
            1 => Level::INFO,
            _ => Level::DEBUG,
        }
    }
}

pub(crate) fn parse(args: Vec<OsString>) -> Result<Cli> {
    let matches = Cli::command().try_get_matches_from(args).map_err(explain)?;
    let mut cli = Cli::from_arg_matches(&matches).map_err(explain)?;
    if cli.store.local && matches.value_source("url") == Some(ValueSource::CommandLine) {
        return Err(Exit::new(exit::USAGE, "--url and --local each name a store; give one"));
    }
    cli.store.url.take_if(|url| url.trim().is_empty());
    Ok(cli)
}

/// Help as it is, and any mistake on one line.
fn explain(error: clap::Error) -> Exit {
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => {
            output::print(error).map_or_else(Exit::from, |()| Exit::silent(exit::OK))
        }
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            let _ = error.print();
            Exit::silent(exit::USAGE)
        }
        _ => {
            let text = echo::hide(&error.to_string());
            let mistake =
                text.split("\nUsage:").next().and_then(|text| text.split("\nFor more").next());
            let words = mistake.unwrap_or_default().trim_start_matches("error:").split_whitespace();
            let is_url = |word: &str| word.contains("://") || word.contains("password=");
            let words: Vec<_> = words
                .map(|word| if is_url(word) { "<a URL, which goes after --url>" } else { word })
                .collect();
            Exit::new(exit::USAGE, words.join(" ").replace("<COMMAND>...", "-- <COMMAND>..."))
        }
    }
}
