//! What happens between a tick's grant and its work.

use std::time::Duration;

use ticklease_core::{Error, ErrorKind, Result, kit::later};

use super::{Job, Tick, control::update_record, due::Due, limit::Offer, rules::Moment};
use crate::{env::between, record::Record};

/// How often a long run says in the record that it is alive, if its retry depends on that.
const SIGN_OF_LIFE: Duration = Duration::from_secs(600);

impl Job {
    /// Makes a granted tick ready for its work.
    pub(super) fn begin(
        &self,
        tick: Tick,
        record: &Record,
        due: &Due,
        moment: Moment,
        permit: &mut Option<Offer>,
    ) -> Result<Tick> {
        let shared = self.shared();
        if let Some(permit) = permit.as_mut().and_then(Offer::take) {
            if !permit.is_held() {
                tick.refund();
                let message = "the permit was lost while the tick was claimed; check the store, or raise the ttl";
                return Err(Error::new(ErrorKind::Timeout, message));
            }
            permit.hold().begin_hold(&self.0.lease);
            tick.run_under(permit);
        }
        // A past tick that was asked for is not late.
        let due_since = if due.request.is_some() && !due.extra { moment.now } else { due.tick };
        shared.store.meter.tick_granted(between(due_since, shared.store.time()));
        tracing::info!(
            job = self.name(), tick = %due.tick, attempt = due.attempt, cause = due.cause.as_str(), fence = tick.fence().get(),
            "tick granted"
        );
        if record.history.is_overfull() {
            let archiver = self.0.archiver.clone();
            shared.background.spawn(archiver.run(shared.store.clone(), self.0.key.clone()));
        }
        if self.0.rules.needs_signs_of_life() {
            self.give_signs_of_life(&tick, self.0.lease.first_ttl());
        }
        Ok(tick)
    }

    /// An expired lease leaves no trace, and the next attempt must know when it became possible.
    fn give_signs_of_life(&self, tick: &Tick, ttl: Duration) {
        let (store, key) = (self.shared().store.clone(), self.0.key.clone());
        let (ended, lease) = (tick.ended(), tick.claimed.claim.lease.clone());
        let signs = async move {
            let mut ended = std::pin::pin!(ended);
            while store.env.before(store.env.after(SIGN_OF_LIFE), &mut ended).await.is_none() {
                let until = later(store.time(), SIGN_OF_LIFE.max(ttl));
                // One that fails only makes the hour for a retry end a little sooner.
                let _ = update_record(&store, &key, |record| {
                    let ours = record
                        .last
                        .iter_mut()
                        .filter(|last| last.lease == lease && last.outcome.is_none());
                    ours.for_each(|last| last.held_until = Some(until));
                })
                .await;
            }
        };
        self.shared().background.runtime.spawn(self.shared().store.env.track(signs));
    }
}
