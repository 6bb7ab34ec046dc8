//! The value under a job's or a lease's key. No I/O.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use ticklease_core::{Entry, Error, Key, Result, Timestamp, Value, Write};

use crate::{
    Outcome,
    codec::{Other, decode, encode, value_of},
    space::name_of,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) schedule: Option<StoredSchedule>,
    /// When the job's first loop started. Ticks up to then belong to whatever ran it before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) since: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last: Option<Claim>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last_success: Option<Claim>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) paused: Option<StoredPause>,
    /// In base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint: Option<String>,
    #[serde(flatten)]
    other: Other,
}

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

/// One attempt at one tick. Its names are text, so that a later release can add some.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) tick: Timestamp,
    pub(crate) attempt: u32,
    /// `loop`, `call` or `force`.
    pub(crate) trigger: String,
    pub(crate) lease: String,
    pub(crate) owner: String,
    pub(crate) started: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ended: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outcome: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    #[serde(flatten)]
    pub(crate) other: Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredPause {
    pub(crate) by: String,
    pub(crate) at: Timestamp,
    #[serde(flatten)]
    pub(crate) other: Other,
}

impl Claim {
    /// The claim with its end recorded. The error is cut to 2 KiB.
    pub(crate) fn ended(mut self, now: Timestamp, outcome: Outcome, error: Option<String>) -> Self {
        self.ended = Some(now.max(self.started));
        self.outcome = Some(outcome.as_str().into());
        self.error = error.map(|error| error[..error.floor_char_boundary(2048)].into());
        self
    }

    pub(crate) fn succeeded(&self) -> bool {
        self.outcome.as_deref() == Some(Outcome::Success.as_str())
    }
}

impl Record {
    pub(crate) fn of(entry: &Entry) -> Result<Self> {
        Self::read(&entry.key, value_of(entry)?)
    }

    pub(crate) fn read(key: &Key, value: Option<&Value>) -> Result<Self> {
        let record: Self = value.map(|value| decode(key, value)).transpose()?.unwrap_or_default();
        match record.checkpoint.as_ref().map(|text| BASE64_STANDARD.decode(text)) {
            Some(Err(cause)) => {
                Err(Error::damaged(format_args!("the checkpoint of {:?}", name_of(key)), cause))
            }
            _ => Ok(record),
        }
    }

    pub(crate) fn checkpoint(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.checkpoint.as_ref()?).ok()
    }

    pub(crate) fn set_checkpoint(&mut self, checkpoint: Option<&[u8]>) {
        self.checkpoint = checkpoint.map(|bytes| BASE64_STANDARD.encode(bytes));
    }

    /// Records the schedule, and leaves an equal one with whatever else it says.
    pub(crate) fn set_schedule(&mut self, schedule: StoredSchedule) {
        if !self.schedule.as_ref().is_some_and(|stored| stored.same_as(&schedule)) {
            self.schedule = Some(schedule);
        }
    }

    /// Records the end of an attempt. If the job was forgotten meanwhile, it stays forgotten.
    pub(crate) fn finish(&mut self, claim: &Claim) {
        if let Some(last) = self.last.as_mut().filter(|last| last.lease == claim.lease) {
            *last = Claim { other: std::mem::take(&mut last.other), ..claim.clone() };
        }
        if claim.succeeded() {
            self.last_success = Some(claim.clone());
        }
    }

    /// Whether the record shows that [`finish`](Self::finish) was never applied with `claim`.
    pub(crate) fn lacks_end(&self, claim: &Claim) -> bool {
        let is_open = |last: &Claim| last.lease == claim.lease && last.outcome.is_none();
        let is_earlier = |success: &Claim| success.started < claim.started;
        self.last.as_ref().is_some_and(is_open)
            || (claim.succeeded() && self.last_success.as_ref().is_none_or(is_earlier))
    }

    /// The write that stores the record. A blank one is deleted, so that nothing piles up.
    pub(crate) fn write(&self, key: &Key) -> Result<Write> {
        Ok(if *self == Self::default() {
            Write::delete(key.clone())
        } else {
            Write::put(key.clone(), encode(self)?)
        })
    }
}

impl StoredSchedule {
    pub(crate) fn same_as(&self, that: &Self) -> bool {
        (&self.every, &self.offset, &self.cron, &self.tz)
            == (&that.every, &that.offset, &that.cron, &that.tz)
    }
}
