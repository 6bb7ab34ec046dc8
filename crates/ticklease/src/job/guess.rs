//! A claim with no read before it, from the record as this client last saw it.
//!
//! The read would have told the record and the store's time. The claim is conditional on the
//! record's version, and a refusal brings the new one. The time is guessed, and checked against
//! that of the grant before any work begins.

use std::time::Duration;

use ticklease_core::{Entry, Result, Timestamp, kit::later};

use super::{
    Job, Tick,
    decide::{Decision, Want},
    plan::Plan,
};
use crate::{
    env::{between, drift},
    record::Record,
};

/// A guess that is further off comes from a clock that has jumped, or a host that was suspended.
const LARGEST_ERROR: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(super) struct Guess {
    /// The store's time when the guess was made.
    pub(super) now: Timestamp,
    made: Duration,
}

/// Gives the attempt back unless the tick is taken out.
struct Unconfirmed(Option<Tick>);

impl Drop for Unconfirmed {
    fn drop(&mut self) {
        self.0.iter().for_each(Tick::refund);
    }
}

/// Whether `plan`, which made `planned` of the record as it was `seen`, can rest on a guess.
///
/// Only a claim is checked against the store, and taken back if the guess was wrong. So a skip needs
/// a read, and so does any other change to the record, but for a cursor that passes no tick.
pub(super) fn only_claims(plan: &Plan, mut seen: Record, planned: &Record) -> bool {
    (seen.cursor, seen.passed_from) = (planned.cursor, planned.passed_from);
    matches!(plan.decision, Decision::Claim(_)) && plan.missed.is_empty() && seen == *planned
}

impl Job {
    /// The entry and the time to decide from, if a claim from them is worth trying.
    pub(super) fn guess(&self, want: Want) -> Option<(Entry, Guess)> {
        let (store, key) = (&self.shared().store, &self.0.key);
        // A replica that has lost the tick should not take a permit for it.
        if self.0.limit.is_some() {
            return None;
        }
        let value = store.seen.take(key).filter(|_| want != Want::Force)?;
        let guess = Guess { made: store.env.now(), now: store.likely_time() };
        Some((Entry::new(key.clone(), None, Some(value)), guess))
    }

    /// Passes on the answer to a claim that was made from a guess. A tick comes once the store's
    /// clock has reached the guessed time. If the guess was wrong, the claim is taken back, and the
    /// answer is the entry to decide from again.
    pub(super) async fn confirm(
        &self,
        claimed: Result<Tick, Box<Entry>>,
        guess: Guess,
    ) -> Result<Result<Tick, Box<Entry>>> {
        let (shared, store, key) = (self.shared(), &self.shared().store, &self.0.key);
        let mut claimed = claimed.map(|tick| Unconfirmed(Some(tick)));
        // A backend may leave the time out of its answer to an acquire.
        if !store.has_told_time_since(guess.made) {
            let entry = Box::new(store.entry(key).await?);
            claimed = claimed.map_err(|_| entry);
        }
        let mut tick = match claimed {
            Ok(tick) => tick,
            Err(in_the_way) => return Ok(Err(in_the_way)),
        };
        let (now, took) = (store.time(), store.env.now().saturating_sub(guess.made));
        let (ahead, behind) = (between(now, guess.now), between(later(guess.now, took), now));
        if ahead.max(behind) <= LARGEST_ERROR {
            if !ahead.is_zero() {
                shared.while_open(store.env.sleep(ahead + 2 * drift(ahead))).await?;
            }
            if let Some(tick) = tick.0.take_if(|tick| tick.is_held()) {
                return Ok(Ok(tick));
            }
        }
        drop(tick);
        shared.pending_undos.send(store, key).await?;
        Ok(Err(Box::new(store.entry(key).await?)))
    }
}
