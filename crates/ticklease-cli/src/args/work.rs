//! The flags that describe a job, and how its command is run.

use std::{ffi::OsString, time::Duration};

use clap::Args;
use ticklease::{Dialect, JobOptions, LeaseOptions, parse_duration};

#[derive(Args)]
#[command(group = clap::ArgGroup::new("schedule").required(true).args(["every", "cron"]))]
pub(crate) struct ScheduleArgs {
    /// Tick at each multiple of this period since the Unix epoch
    #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
    every: Option<Duration>,
    /// Tick by a cron expression: 5 fields, 6 with the seconds first, a name such as @daily, or -
    /// for no ticks
    #[arg(long, value_name = "EXPRESSION", value_parser = without_password)]
    cron: Option<String>,
    /// The time zone of --cron: an IANA name, or an offset such as +02:00 [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = without_password, allow_hyphen_values = true)]
    tz: Option<String>,
    /// Read --cron as this scheduler does: spring, quartz, robfig, apscheduler or celery
    #[arg(long, value_name = "NAME")]
    dialect: Option<Dialect>,
    /// Shift the ticks of --every later
    #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
    offset: Option<Duration>,
    /// Derive the offset from the job's name
    #[arg(long, requires = "name")]
    spread: bool,
}

#[derive(Args)]
pub(crate) struct JobArgs {
    /// The job's name, the same on every host
    pub(crate) name: String,
    #[command(flatten)]
    schedule: ScheduleArgs,
    /// How long after its time a tick may start [default: 1h for --cron, no limit for --every]
    #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
    late: Option<Duration>,
    /// Run each tick that was passed by, oldest first, for this long after its time
    #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
    pub(crate) catch_up: Option<Duration>,
    /// How often a tick may be tried if it fails or its host dies
    #[arg(long, value_name = "N", default_value = "1")]
    attempts: u32,
    /// The wait before a failed tick's second attempt; it doubles for each further one
    #[arg(long, value_name = "D", value_parser = parse_duration, allow_hyphen_values = true)]
    retry_delay: Option<Duration>,
    /// Pass what the command writes to the file $TICKLEASE_CHECKPOINT on to the tick's next run
    #[arg(long)]
    pub(crate) checkpoint_per_tick: bool,
    /// The exit status by which the command leaves the rest of its tick to the next host
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    pub(crate) hand_over_status: Option<u8>,
    /// How many entries the job's history keeps, up to 10000 [default: 20]
    #[arg(long, value_name = "N")]
    history: Option<u32>,
    /// Run at most N of the jobs that name this semaphore at once, on all hosts together
    #[arg(long, value_name = "NAME=N", value_parser = JobOptions::parse_limit)]
    limit: Option<(String, u32)>,
}

#[derive(Args)]
pub(crate) struct PermitArgs {
    /// Treat KEY as a semaphore with this many permits, which serves its waiters in order
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    pub(crate) permits: Option<u32>,
    /// How many of the permits to take [default: 1]
    #[arg(long, value_name = "M", requires = "permits", value_parser = clap::value_parser!(u32).range(1..))]
    pub(crate) take: Option<u32>,
}

#[derive(Args, Clone)]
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
    /// When told to end, give the command --grace to finish before it gets TERM
    #[arg(long)]
    pub(crate) drain: bool,
    /// What the lease is for, shown to whoever finds it held
    #[arg(long, default_value = "", hide_default_value = true)]
    label: String,
    /// The command and its arguments. No shell reads them
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub(crate) command: Vec<OsString>,
}

/// A schedule's errors repeat single fields of it, in which a password could not be recognised.
pub(super) fn without_password(text: &str) -> Result<String, &'static str> {
    ticklease_core::kit::split_at_password(text)
        .map_or(Ok(text.into()), |_| Err("it is no part of a schedule"))
}

impl ScheduleArgs {
    pub(crate) fn options(&self) -> JobOptions {
        let options = self.every.map_or_else(
            || JobOptions::cron(self.cron.clone().unwrap_or_default()),
            JobOptions::every,
        );
        let options = self.tz.iter().fold(options, JobOptions::tz);
        let options = self.dialect.into_iter().fold(options, JobOptions::dialect);
        self.offset.into_iter().fold(options, JobOptions::offset).spread(self.spread)
    }
}

impl JobArgs {
    pub(crate) fn options(&self, work: &WorkArgs) -> JobOptions {
        let options = self.late.into_iter().fold(self.schedule.options(), JobOptions::late);
        let options = self.catch_up.into_iter().fold(options, JobOptions::catch_up);
        let options = self.retry_delay.into_iter().fold(options, JobOptions::retry_delay);
        let options = self.history.into_iter().fold(options, JobOptions::history);
        let options = work.max_hold.into_iter().fold(options, JobOptions::max_hold);
        let options = self.limit.iter().fold(options, |all, (name, n)| all.limit_by_name(name, *n));
        options
            .checkpoint_per_tick(self.checkpoint_per_tick)
            .attempts(self.attempts)
            .ttl(work.ttl)
            .label(&work.label)
    }
}

impl WorkArgs {
    pub(crate) fn lease_options(&self) -> LeaseOptions {
        self.max_hold
            .into_iter()
            .fold(LeaseOptions::new().ttl(self.ttl).label(&self.label), LeaseOptions::max_hold)
    }
}
