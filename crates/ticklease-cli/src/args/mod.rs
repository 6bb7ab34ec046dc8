//! The command line.

mod operator;
mod work;

use std::{ffi::OsString, time::Duration};

use clap::{
    Args, CommandFactory, FromArgMatches, Parser, Subcommand, error::ErrorKind, parser::ValueSource,
};
use ticklease::parse_duration;
use tracing::Level;

pub(crate) use self::{
    operator::{CrontabArgs, ServeArgs},
    work::{JobArgs, PermitArgs, ScheduleArgs, WorkArgs},
};
use crate::{
    advice, echo,
    exit::{self, Exit, Result},
    output,
    time::TypedTime,
};

const EXAMPLES: &str = "\
Examples:
  export TICKLEASE_URL=postgres://app@db/app TICKLEASE_NAMESPACE=billing
  ticklease run cleanup --every 1m -- ./cleanup.sh
  ticklease tick invoices --cron '0 3 * * *' --tz Europe/Paris -- ./invoices.sh
  ticklease lock migrations --wait 5m -- ./migrate.sh
  ticklease crontab /etc/billing/crontab
  ticklease status
  ticklease serve
  ticklease trigger invoices --at yesterday

Durations look like 500ms, 90s, 1h30m, 7d or PT5M. Times look like 2027-01-05, yesterday,
2027-01-05T03:00 (all in the job's zone) or 2027-01-05T02:00Z.

Exit status: the command's own; 0 for a tick that is busy, already ran or is paused; 1 a check
or a request failed, or the job is unknown; 2 usage; 3 no tick is due or left to request; 69 the
store cannot be used; 70 the lease was lost; 75 the lock is busy, or a wait ran out.";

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
    /// The user to log in as, in place of the URL's
    #[arg(long, global = true, env = "TICKLEASE_USER", hide_env_values = true)]
    pub(crate) user: Option<String>,
    /// A file that holds the password, and is read again for each new connection
    #[arg(long, global = true, value_name = "FILE", value_hint = clap::ValueHint::FilePath, env = "TICKLEASE_PASSWORD_FILE", hide_env_values = true)]
    pub(crate) password_file: Option<OsString>,
    /// The flag then wins over the password's variable.
    #[arg(skip)]
    pub(crate) is_password_file_typed: bool,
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
    /// How long to keep trying to connect while the store is unreachable, or `forever`
    #[arg(long, global = true, value_name = "D", value_parser = parse_wait, default_value = "0", allow_hyphen_values = true)]
    pub(crate) wait_for_store: Duration,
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
    /// Run the current tick, and all that is owed or requested: for crontab, a systemd timer or a CronJob
    #[command(after_help = "Example, in each host's crontab:\n  \
        0 3 * * * ticklease tick invoices --cron '0 3 * * *' --url postgres://db/app -- ./invoices.sh")]
    Tick {
        #[command(flatten)]
        job: JobArgs,
        /// Wait for a tick that is this near [default: a quarter of the period, up to 60s]
        #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
        early: Option<Duration>,
        /// Ask for the tick at or before this time, as the scheduler fired it, or for this day's tick
        #[arg(long, value_name = "TIME", conflicts_with = "force")]
        at: Option<TypedTime>,
        /// Run now, under the lease, even if the tick has run or the job is paused
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        work: WorkArgs,
    },
    /// Run every line of a crontab, each once per tick across the hosts, until stopped
    #[command(
        after_help = "Examples:\n  ticklease crontab /etc/billing/crontab --tz Europe/Paris --check\n  \
        ticklease crontab /etc/billing/crontab --tz Europe/Paris\n\n\
        A comment above a line gives its job a name and options:\n  \
        # ticklease: name=invoices attempts=3 catch-up=2d\n\n\
        HUP reads the file again. TERM waits for the running commands, and a second TERM ends them."
    )]
    Crontab(CrontabArgs),
    /// Run a command while holding keys: flock across hosts
    #[command(
        after_help = "Examples:\n  ticklease lock migrations --wait 5m -- ./migrate.sh\n  ticklease lock exports --permits 3 --wait 1h -- ./export.sh"
    )]
    Lock {
        /// The keys to take, all or none
        #[arg(required = true, value_name = "KEY")]
        keys: Vec<String>,
        /// How long to wait for them, or "forever"
        #[arg(long, value_name = "D", value_parser = parse_wait, default_value = "0", allow_hyphen_values = true)]
        wait: Duration,
        #[command(flatten)]
        permits: PermitArgs,
        #[command(flatten)]
        work: WorkArgs,
    },
    /// Show each job's state and last run, each lease's holder, and each semaphore's queue
    #[command(after_help = "Examples:\n  ticklease status\n  ticklease status tenant- --json")]
    Status {
        /// Show only the names that start with this
        #[arg(default_value = "", hide_default_value = true)]
        prefix: String,
        /// Print JSON, whose fields are stable
        #[arg(long)]
        json: bool,
        /// Print each job's state, last success and backlog in Prometheus's text format
        #[arg(long, conflicts_with = "json")]
        prometheus: bool,
    },
    /// Serve the dashboard, /metrics, /healthz and a JSON API
    #[command(after_help = "Examples:\n  ticklease serve\n  \
        TICKLEASE_SERVE_TOKEN=$(cat token) ticklease serve --allow-actions\n\n\
        With TICKLEASE_SERVE_TOKEN set, every request but /healthz needs that token.")]
    Serve(ServeArgs),
    /// Exit 0 if the job has succeeded lately, and 1 if not
    #[command(after_help = "Example:\n  ticklease check invoices --max-age 25h")]
    Check {
        /// The job's name
        name: String,
        /// How long ago its last success may have ended
        #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
        max_age: Duration,
    },
    /// Show the job's runs and the ticks that it missed, newest first
    #[command(after_help = "Example:\n  ticklease history invoices --limit 7")]
    History {
        /// The job's name
        name: String,
        /// How many entries to show
        #[arg(long, value_name = "N", default_value = "20", value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
        /// Print JSON, whose fields are stable
        #[arg(long)]
        json: bool,
    },
    /// Ask the job's replicas for an extra run, or for ticks that failed or were missed
    #[command(after_help = "Examples:\n  ticklease trigger invoices --wait 10m\n  \
        ticklease trigger invoices --at 2027-01-04 --until yesterday --dry-run")]
    Trigger(TriggerArgs),
    /// Print a schedule's coming ticks, in UTC. It needs no store
    #[command(after_help = "Example:\n  ticklease next --cron '0 3 * * *' --tz Europe/Paris")]
    Next {
        /// The job's name, which only --spread needs
        name: Option<String>,
        #[command(flatten)]
        schedule: ScheduleArgs,
        /// Start after this time, or with this day
        #[arg(long, value_name = "TIME", default_value = "now")]
        after: TypedTime,
        /// How many ticks to print
        #[arg(long, value_name = "N", default_value = "5")]
        count: usize,
    },
    /// Stop every host from starting the job's ticks
    #[command(after_help = "Example:\n  ticklease pause invoices --reason 'new prices' --for 2h")]
    Pause {
        /// The job's name
        name: String,
        /// Why, for status to show
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// End the pause after this long
        #[arg(long = "for", value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
        duration: Option<Duration>,
    },
    /// Lift a pause. The current tick then runs, unless it has run or is too old
    #[command(after_help = "Example:\n  ticklease resume invoices")]
    Resume {
        /// The job's name
        name: String,
        /// Give up the ticks that are owed, which the history then shows as missed
        #[arg(long)]
        skip: bool,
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
        /// Any of the lease's keys, a job's name, or a permit's key as `status` shows it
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
pub(crate) struct TriggerArgs {
    /// The job's name
    pub(crate) name: String,
    /// Ask for the tick at or before this time, or for this day's ticks, and not for an extra run
    #[arg(long, value_name = "TIME")]
    pub(crate) at: Option<TypedTime>,
    /// Also ask for each later tick up to this time, or to the end of this day
    #[arg(long, value_name = "TIME", requires = "at")]
    pub(crate) until: Option<TypedTime>,
    /// Also run the ticks that did not fail and were not missed, even those that succeeded
    #[arg(long)]
    pub(crate) again: bool,
    /// Wait this long, or "forever", and exit 0 for a success, 1 for a failure, or else 75
    #[arg(long, value_name = "D", value_parser = parse_wait, allow_hyphen_values = true)]
    pub(crate) wait: Option<Duration>,
    /// Only say what would be requested
    #[arg(long, conflicts_with = "wait")]
    pub(crate) dry_run: bool,
    /// Withdraw all the job's requests
    #[arg(long, conflicts_with_all = ["at", "until", "again", "wait", "dry_run"])]
    pub(crate) cancel: bool,
    /// Print JSON, whose fields are stable
    #[arg(long)]
    pub(crate) json: bool,
}

fn parse_wait(text: &str) -> ticklease::Result<Duration> {
    if text == "forever" { Ok(Duration::MAX) } else { parse_duration(text) }
}

impl Cli {
    /// Only what runs until it is stopped says what it does: cron mails whatever a one-off
    /// command prints.
    pub(crate) fn log_level(&self) -> Level {
        let goes_on =
            matches!(self.command, Command::Run { .. } | Command::Crontab(_) | Command::Serve(_));
        match self.verbose.saturating_add(u8::from(goes_on)) {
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
    let is_typed = |flag| matches.value_source(flag) == Some(ValueSource::CommandLine);
    if cli.store.local && is_typed("url") {
        return Err(Exit::new(exit::USAGE, "--url and --local each name a store; give one"));
    }
    cli.store.url.take_if(|url| url.trim().is_empty());
    cli.store.is_password_file_typed = is_typed("password_file");
    advice::remember(
        cli.store.url.as_deref().filter(|_| is_typed("url")),
        cli.store.local,
        is_typed("namespace").then_some(&cli.store.namespace),
        cli.store.user.as_deref().filter(|_| is_typed("user")),
        is_typed("password_file"),
    );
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
