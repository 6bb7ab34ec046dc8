use std::{fmt, str::FromStr};

use ticklease_core::{Error, Result, kit::quoted};

use super::field::Item;

/// The scheduler whose cron text a job's schedule is. They differ in how they number weekdays,
/// and in whether a day must match one day field or both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Spring's `@Scheduled` and `CronExpression`: 6 fields, and a day must match both day fields.
    Spring,
    /// Quartz: 6 fields and perhaps a year of `*`. Sunday is 1.
    Quartz,
    /// robfig/cron v3, and so gocron and Kubernetes: 5 fields, or 6 with the seconds first.
    Robfig,
    /// APScheduler 3's `CronTrigger.from_crontab`: 5 fields. Monday is 0, and a day must match both
    /// day fields.
    Apscheduler,
    /// Celery's `crontab.from_string`: 5 fields, and a day must match both day fields.
    Celery,
}

impl Dialect {
    const ALL: [Self; 5] =
        [Self::Spring, Self::Quartz, Self::Robfig, Self::Apscheduler, Self::Celery];

    /// Its name in the CLI and the bindings, such as `spring`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Spring => "spring",
            Self::Quartz => "quartz",
            Self::Robfig => "robfig",
            Self::Apscheduler => "apscheduler",
            Self::Celery => "celery",
        }
    }

    /// Whether the scheduler stops reading at a name, and so takes `FRI/2` for `FRI`.
    pub(super) fn drops_step_of(self, item: &Item) -> bool {
        item.starts_with_name()
            && match self {
                Self::Quartz | Self::Apscheduler => true,
                Self::Celery => item.last.is_none(),
                Self::Spring | Self::Robfig => false,
            }
    }
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|it| it.as_str().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| {
            Error::invalid(format!(
                "{} is not a dialect; give one of {}, or leave it out for crontab's",
                quoted(name),
                Self::ALL.map(Self::as_str).join(", "),
            ))
        })
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
