//! What a job's record says of how it is run, for those who know it only by name.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use ticklease_core::Timestamp;

use crate::codec::{Other, is_default};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredSchedule {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) every: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) offset: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cron: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tz: Option<String>,
    #[serde(flatten)]
    pub(crate) other: Other,
}

impl StoredSchedule {
    pub(crate) fn same_as(&self, that: &Self) -> bool {
        (&self.every, &self.offset, &self.cron, &self.tz)
            == (&that.every, &that.offset, &that.cron, &that.tz)
    }
}

/// The options that decide what is owed. Defaults are left out, and so can never change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Policy {
    #[serde(with = "duration_text", skip_serializing_if = "Option::is_none")]
    pub(crate) catch_up: Option<Duration>,
    #[serde(with = "duration_text", skip_serializing_if = "Option::is_none")]
    pub(crate) late: Option<Duration>,
    #[serde(skip_serializing_if = "is::<1>")]
    pub(crate) attempts: u32,
    #[serde(with = "duration_text", skip_serializing_if = "Option::is_none")]
    pub(crate) retry_delay: Option<Duration>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) checkpoint_per_tick: bool,
    #[serde(skip_serializing_if = "is::<20>")]
    pub(crate) history: u32,
    #[serde(flatten)]
    pub(crate) other: Other,
}

fn is<const N: u32>(number: &u32) -> bool {
    *number == N
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            catch_up: None,
            late: None,
            attempts: 1,
            retry_delay: None,
            checkpoint_per_tick: false,
            history: 20,
            other: Other::new(),
        }
    }
}

/// A duration as people write it, such as `1h30m`.
mod duration_text {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
    use ticklease_core::{format_duration, parse_duration};

    pub(super) fn serialize<S: Serializer>(
        span: &Option<Duration>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        span.map(format_duration).serialize(to)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Option<Duration>, D::Error> {
        let text = Option::<String>::deserialize(from)?;
        text.map(|text| parse_duration(&text).map_err(D::Error::custom)).transpose()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredPause {
    pub(crate) by: String,
    pub(crate) at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) until: Option<Timestamp>,
    #[serde(flatten)]
    pub(crate) other: Other,
}
