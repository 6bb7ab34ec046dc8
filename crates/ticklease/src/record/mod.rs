//! The value under a job's or a lease's key. No I/O.
//!
//! A replica of 0.1 heeds the fields up to `checkpoint`, and keeps the rest as it finds them.

mod checkpoints;
mod claim;
pub(crate) mod log;
pub(crate) mod requests;
mod settings;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use ticklease_core::{Entry, Error, Key, Result, Timestamp, Value, Write};

use self::{
    checkpoints::TickCheckpoints,
    log::{Log, Logged},
    requests::Requests,
};
pub(crate) use self::{
    claim::{Claim, HANDED_OVER},
    settings::{Policy, StoredPause, StoredSchedule},
};
use crate::{
    codec::{Other, decode, encode, is_default, value_of},
    space::name_of,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) schedule: Option<StoredSchedule>,
    /// When the job first started. Ticks up to then belong to whatever ran it before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) since: Option<Timestamp>,
    /// The claim of the latest tick. Its tick never goes back, or 0.1 would repeat a later one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last: Option<Claim>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) last_success: Option<Claim>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) paused: Option<StoredPause>,
    /// In base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint: Option<String>,

    #[serde(skip_serializing_if = "is_default")]
    pub(crate) options: Policy,
    /// Every tick up to here has been claimed or passed over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cursor: Option<Timestamp>,
    /// The tick in `last`, or else the cursor's old place, if the cursor has gone beyond it. 0.1
    /// does not heed the cursor, so it may still run any tick from here on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) passed_from: Option<Timestamp>,
    /// The ticks after the cursor that ran out of turn, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) ahead: Vec<Timestamp>,
    /// No tick up to here gets an attempt by the schedule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) floor: Option<Timestamp>,
    /// Ticks up to here were those of other schedules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) changed: Option<Timestamp>,
    /// The tick that `forget` lets run again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) rearmed: Option<Timestamp>,
    /// The schedule's latest claim, if a run out of turn has taken `last` from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) behind: Option<Claim>,
    /// The run that is not in the history yet. 0.1 may replace `last`, but not this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) open: Option<Claim>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) history: Log,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) requests: Requests,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) tick_checkpoints: TickCheckpoints,
    #[serde(flatten)]
    other: Other,
}

impl Record {
    pub(crate) fn of(entry: &Entry) -> Result<Self> {
        Self::read(&entry.key, value_of(entry)?)
    }

    pub(crate) fn read(key: &Key, value: Option<&Value>) -> Result<Self> {
        let record: Self = value.map(|value| decode(key, value)).transpose()?.unwrap_or_default();
        let texts = record.checkpoint.iter().chain(record.tick_checkpoints.texts());
        let damage = texts.filter_map(|text| BASE64_STANDARD.decode(text).err()).next();
        match damage {
            Some(cause) => {
                Err(Error::damaged(format_args!("the checkpoint of {:?}", name_of(key)), cause))
            }
            None => Ok(record),
        }
    }

    /// The claims that the schedule may have to repeat, the earlier one first.
    pub(crate) fn claims(&self) -> impl Iterator<Item = &Claim> {
        self.behind.iter().chain(&self.last)
    }

    /// Makes `claim` the last. The cursor must have moved already, if the claim moves it.
    pub(crate) fn set_last(&mut self, claim: Claim) {
        self.passed_from = Some(claim.tick).filter(|tick| Some(*tick) < self.cursor);
        self.last = Some(claim);
    }

    pub(crate) fn checkpoint(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.checkpoint.as_ref()?).ok()
    }

    pub(crate) fn set_checkpoint(&mut self, checkpoint: Option<&[u8]>) {
        self.checkpoint = checkpoint.map(|bytes| BASE64_STANDARD.encode(bytes));
    }

    /// Saves or clears the checkpoint of `claim`'s tick. All checkpoints together get `room` bytes.
    pub(crate) fn set_tick_checkpoint(
        &mut self,
        claim: &Claim,
        checkpoint: Option<&[u8]>,
        room: usize,
    ) -> Result<()> {
        let room = room.saturating_sub(self.checkpoint.as_ref().map_or(0, String::len));
        let may_go_on = |tick| {
            self.behind.iter().chain(&self.last).any(|claim| claim.tick == tick)
                || self.requests.pending.iter().any(|request| request.ticks.contains(&tick))
        };
        self.tick_checkpoints.set(claim, checkpoint, room, may_go_on)
    }

    /// Records the schedule, and leaves an equal one with whatever else it says.
    pub(crate) fn set_schedule(&mut self, schedule: StoredSchedule) {
        if !self.schedule.as_ref().is_some_and(|stored| stored.same_as(&schedule)) {
            self.schedule = Some(schedule);
        }
    }

    /// Records the end of an attempt. If the job was forgotten meanwhile, it stays forgotten.
    pub(crate) fn finish(&mut self, claim: &Claim) {
        let places = [&mut self.last, &mut self.behind].into_iter().flatten();
        for stored in places.filter(|stored| stored.lease == claim.lease) {
            *stored = Claim { other: std::mem::take(&mut stored.other), ..claim.clone() };
        }
        // 0.1 looks here for the success of the latest tick, so an earlier one must not replace it.
        let is_latest = !claim.aside
            || (!claim.extra && self.last_success.as_ref().is_none_or(|run| run.tick < claim.tick));
        if claim.succeeded() && is_latest {
            self.last_success = Some(claim.clone());
        }
        if self.open.as_ref().is_some_and(|open| open.lease == claim.lease) {
            self.close(claim);
        }
    }

    /// Ends the open run as `claim` says, which is as lost if it has no outcome.
    pub(crate) fn close(&mut self, claim: &Claim) {
        self.open = None;
        self.history.push_run(Logged::run(claim), self.options.history);
        self.requests.note_run(claim, self.options.attempts);
        if claim.succeeded() {
            self.tick_checkpoints.remove(claim);
            self.behind
                .take_if(|it| it.tick == claim.tick && it.lease != claim.lease && !claim.extra);
        }
    }

    /// Whether the record shows that [`finish`](Self::finish) was never applied with `claim`.
    pub(crate) fn lacks_end(&self, claim: &Claim) -> bool {
        let is_open = |stored: &Claim| stored.lease == claim.lease && stored.outcome.is_none();
        let is_earlier = |success: &Claim| success.started < claim.started;
        self.claims().chain(&self.open).any(is_open)
            || self.history.shows_lost(claim)
            || (claim.succeeded()
                && !claim.aside
                && self.last_success.as_ref().is_none_or(is_earlier))
    }

    /// The write that stores the record. A blank one is deleted, so that nothing piles up.
    pub(crate) fn write(&self, key: &Key) -> Result<Write> {
        Ok(if is_default(self) {
            Write::delete(key.clone())
        } else {
            Write::put(key.clone(), encode(self)?)
        })
    }
}
