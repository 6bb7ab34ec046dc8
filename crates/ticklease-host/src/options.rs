//! Settings by name, so that a binding gains a new one without a change.

use std::{collections::BTreeMap, time::Duration};

use ticklease::{
    ClientBuilder, ElectionOptions, Error, JobOptions, LeaseOptions, LedgerOptions, PauseOptions,
    Result, SweepOptions, TriggerOptions, parse_duration,
};

/// The most items that a page may have.
pub type Limit = usize;
/// A new TTL, or `None` for the one that the lease has.
pub type Ttl = Option<Duration>;
/// How long to wait, or `None` for ever.
pub type Wait = Option<Duration>;

/// One setting's value.
#[derive(Debug, Clone)]
pub enum Setting {
    /// Text, or a duration such as `1h30m`.
    Text(String),
    /// A count, or a duration in seconds.
    Number(f64),
    /// On or off.
    Flag(bool),
}

impl Setting {
    /// The setting as a duration, which the message calls `name`.
    pub fn duration(self, name: &str) -> Result<Duration> {
        match self {
            Self::Text(text) => parse_duration(&text).map_err(|error| error.context(name)),
            Self::Number(seconds) => Duration::try_from_secs_f64(seconds).map_err(|_| {
                Error::invalid(format!(
                    "{name} is {seconds} seconds; it must be finite and not negative"
                ))
            }),
            Self::Flag(_) => Err(Error::invalid(format!("{name} takes a duration"))),
        }
    }

    fn text(self, name: &str) -> Result<String> {
        if let Self::Text(text) = self {
            Ok(text)
        } else {
            Err(Error::invalid(format!("{name} takes text")))
        }
    }

    fn flag(self, name: &str) -> Result<bool> {
        if let Self::Flag(flag) = self {
            Ok(flag)
        } else {
            Err(Error::invalid(format!("{name} takes true or false")))
        }
    }

    fn count(self, name: &str) -> Result<u32> {
        match self {
            Self::Number(count) if f64::from(count as u32) == count => Ok(count as u32),
            Self::Number(count) if count > f64::from(u32::MAX) => {
                Err(Error::invalid(format!("{name} is {count}, which is far too many")))
            }
            _ => Err(Error::invalid(format!("{name} takes a whole number that is not negative"))),
        }
    }
}

/// Settings under the names of the Rust options' methods. The call that takes them refuses any
/// that it does not know.
#[derive(Debug, Clone, Default)]
pub struct Options(pub BTreeMap<String, Setting>);

fn unknown<T>(name: &str, what: &str) -> Result<T> {
    Err(Error::invalid(format!("{name:?} is not an option of {what}")))
}

impl Options {
    fn fold<T>(self, start: T, apply: impl Fn(T, &str, Setting) -> Result<T>) -> Result<T> {
        self.0.into_iter().try_fold(start, |options, (name, value)| apply(options, &name, value))
    }

    pub(crate) fn take_duration(&mut self, name: &str) -> Result<Option<Duration>> {
        self.0.remove(name).map(|value| value.duration(name)).transpose()
    }

    /// A client's timeout.
    pub(crate) fn timeout(&self) -> Result<Duration> {
        Ok(self.clone().take_duration("timeout")?.unwrap_or(ClientBuilder::DEFAULT_TIMEOUT))
    }

    /// The builder with these settings, and the owner if one was given.
    pub(crate) fn client(
        mut self,
        builder: ClientBuilder,
    ) -> Result<(ClientBuilder, Option<String>)> {
        let owner = self.0.remove("owner").map(|owner| owner.text("owner")).transpose()?;
        let builder = self.fold(builder, |builder, name, value| match name {
            "namespace" => Ok(builder.namespace(value.text(name)?)),
            "timeout" => Ok(builder.timeout(value.duration(name)?)),
            "user" => Ok(builder.user(value.text(name)?)),
            "password" => Ok(builder.password(value.text(name)?)),
            "password_file" => Ok(builder.password_file(value.text(name)?)),
            "schema" => Ok(builder.schema(value.text(name)?)),
            "lazy" => Ok(builder.lazy(value.flag(name)?)),
            _ => unknown(name, "a client"),
        })?;
        Ok((builder, owner))
    }

    pub(crate) fn lease(self) -> Result<LeaseOptions> {
        self.fold(LeaseOptions::new(), |options, name, value| match name {
            "ttl" => Ok(options.ttl(value.duration(name)?)),
            "label" => Ok(options.label(value.text(name)?)),
            "auto_renew" => Ok(options.auto_renew(value.flag(name)?)),
            "max_hold" => Ok(options.max_hold(value.duration(name)?)),
            _ => unknown(name, "a lease"),
        })
    }

    /// How many permits to take, and how to hold them.
    pub(crate) fn permit(mut self) -> Result<(u32, LeaseOptions)> {
        let take = self.0.remove("take").map(|take| take.count("take")).transpose()?;
        Ok((take.unwrap_or(1), self.lease()?))
    }

    pub(crate) fn semaphore(mut self) -> Result<u32> {
        let permits = self.0.remove("permits");
        self.fold((), |(), name, _| unknown(name, "a semaphore"))?;
        permits.ok_or_else(|| Error::invalid("a semaphore needs permits"))?.count("permits")
    }

    pub(crate) fn job(mut self) -> Result<JobOptions> {
        let schedule = match (self.take_duration("every")?, self.0.remove("cron")) {
            (Some(period), None) => JobOptions::every(period),
            (None, Some(cron)) => JobOptions::cron(cron.text("cron")?),
            _ => return Err(Error::invalid("a job needs one schedule: give every or cron")),
        };
        self.fold(schedule, |options, name, value| match name {
            "tz" => Ok(options.tz(value.text(name)?)),
            "dialect" => Ok(options.dialect(value.text(name)?.parse()?)),
            "offset" => Ok(options.offset(value.duration(name)?)),
            "spread" => Ok(options.spread(value.flag(name)?)),
            "early" => Ok(options.early(value.duration(name)?)),
            "late" => Ok(options.late(value.duration(name)?)),
            "attempts" => Ok(options.attempts(value.count(name)?)),
            "catch_up" => Ok(options.catch_up(value.duration(name)?)),
            "retry_delay" => Ok(options.retry_delay(value.duration(name)?)),
            "checkpoint_per_tick" => Ok(options.checkpoint_per_tick(value.flag(name)?)),
            "history" => Ok(options.history(value.count(name)?)),
            "limit" => JobOptions::parse_limit(&value.text(name)?)
                .map(|(semaphore, permits)| options.limit_by_name(semaphore, permits)),
            "run_on_start" => Ok(options.run_on_start(value.flag(name)?)),
            "grace" => Ok(options.grace(value.duration(name)?)),
            "ttl" => Ok(options.ttl(value.duration(name)?)),
            "max_hold" => Ok(options.max_hold(value.duration(name)?)),
            "label" => Ok(options.label(value.text(name)?)),
            _ => unknown(name, "a job"),
        })
    }

    pub(crate) fn trigger(self) -> Result<TriggerOptions> {
        self.fold(TriggerOptions::new(), |options, name, value| match name {
            "again" => Ok(options.again(value.flag(name)?)),
            "dry_run" => Ok(options.dry_run(value.flag(name)?)),
            "id" => Ok(options.id(value.text(name)?)),
            _ => unknown(name, "a trigger"),
        })
    }

    pub(crate) fn pause(self) -> Result<PauseOptions> {
        self.fold(PauseOptions::new(), |options, name, value| match name {
            "reason" => Ok(options.reason(value.text(name)?)),
            "duration" => Ok(options.duration(value.duration(name)?)),
            _ => unknown(name, "a pause"),
        })
    }

    pub(crate) fn election(self) -> Result<ElectionOptions> {
        self.fold(ElectionOptions::new(), |options, name, value| match name {
            "ttl" => Ok(options.ttl(value.duration(name)?)),
            "label" => Ok(options.label(value.text(name)?)),
            "grace" => Ok(options.grace(value.duration(name)?)),
            _ => unknown(name, "an election"),
        })
    }

    pub(crate) fn ledger(self) -> Result<LedgerOptions> {
        self.fold(LedgerOptions::new(), |options, name, value| match name {
            "retention" => Ok(options.retention(value.duration(name)?)),
            "ttl" => Ok(options.ttl(value.duration(name)?)),
            _ => unknown(name, "a ledger"),
        })
    }

    pub(crate) fn sweep(self) -> Result<SweepOptions> {
        self.fold(SweepOptions::new(), |options, name, value| match name {
            "concurrency" => Ok(options.concurrency(value.count(name)? as usize)),
            "probe_timeout" => Ok(options.probe_timeout(value.duration(name)?)),
            "budget" => Ok(options.budget(value.duration(name)?)),
            _ => unknown(name, "a sweep"),
        })
    }
}
