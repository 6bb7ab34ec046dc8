//! Checkpoints that pass only between the runs of one tick.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use ticklease_core::{Error, Result, Timestamp};

use super::claim::Claim;
use crate::codec::Other;

/// Those of ticks that failed for good are kept too, for a backfill to go on from.
const MOST: usize = 32;

/// The one saved longest ago comes first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TickCheckpoints(Vec<Saved>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Saved {
    tick: Timestamp,
    /// The request, for an extra run.
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<String>,
    /// In base64.
    bytes: String,
    #[serde(flatten)]
    other: Other,
}

fn request_of(claim: &Claim) -> Option<&String> {
    claim.request.as_ref().filter(|_| claim.extra)
}

impl Saved {
    fn is_of(&self, claim: &Claim) -> bool {
        self.tick == claim.tick && self.request.as_ref() == request_of(claim)
    }
}

impl TickCheckpoints {
    pub(super) fn texts(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|saved| &saved.bytes)
    }

    pub(crate) fn get(&self, claim: &Claim) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(&self.0.iter().find(|saved| saved.is_of(claim))?.bytes).ok()
    }

    pub(super) fn remove(&mut self, claim: &Claim) {
        self.0.retain(|saved| !saved.is_of(claim));
    }

    /// To fit in `room`, the oldest ones are dropped, but for those of ticks that `may_go_on`.
    pub(super) fn set(
        &mut self,
        claim: &Claim,
        checkpoint: Option<&[u8]>,
        room: usize,
        may_go_on: impl Fn(Timestamp) -> bool,
    ) -> Result<()> {
        self.remove(claim);
        let Some(bytes) = checkpoint.map(|bytes| BASE64_STANDARD.encode(bytes)) else {
            return Ok(());
        };
        while self.0.len() >= MOST
            || self.texts().chain([&bytes]).map(String::len).sum::<usize>() > room
        {
            let unneeded = self.0.iter().position(|saved| !may_go_on(saved.tick));
            self.0.remove(unneeded.ok_or_else(|| {
                Error::invalid(
                    "the checkpoint does not fit beside those of the job's other unfinished ticks; \
                     save a smaller one",
                )
            })?);
        }
        let request = request_of(claim).cloned();
        self.0.push(Saved { tick: claim.tick, request, bytes, other: Other::new() });
        Ok(())
    }
}

#[cfg(test)]
mod tests;
