//! Reads a job's record, decides, and claims the tick on condition that the record is unchanged.

use std::sync::{Arc, atomic::Ordering};

use ticklease_core::{Acquire, Entry, Result, Swap, Timestamp};

use super::{
    Job, Tick,
    claimed::Claimed,
    control::update_record,
    decide::{Decision, Moment, Want},
};
use crate::{
    Attempt, Holder, Skip, SkipReason,
    codec::encode,
    env::between,
    lease::{Answer, request},
    record::{Claim, Record},
    update::Conflicts,
};

/// What came of looking at the job once.
pub(super) enum Look {
    Won(Tick),
    Wait(Timestamp),
    Skipped(Skip, Moment),
}

impl Job {
    /// Takes the current tick if nobody has, and otherwise says why not. Call it from your own
    /// timer; prefer [`try_run`](Self::try_run), which also finishes the tick.
    ///
    /// If the coming tick is within [`early`](crate::JobOptions::early), this waits for it.
    /// If the call is cancelled or fails, a claim that it made is taken back.
    pub async fn try_tick(&self) -> Result<Attempt<Tick>> {
        self.try_for(Want::Nearest).await
    }

    /// Like [`try_tick`](Self::try_tick), for a scheduler that knows its fire time: asks for the
    /// schedule's tick at or before `at`.
    ///
    /// A tick that a later one has superseded is skipped. One up to a minute ahead of the store
    /// is waited for, and one beyond that is a `clock_skew` error.
    pub async fn try_tick_at(&self, at: Timestamp) -> Result<Attempt<Tick>> {
        self.try_for(Want::At(at)).await
    }

    /// Takes the current tick even if it has run, is too old or the job is paused. It is still
    /// skipped as `busy` if the key is held. The run is recorded as one more attempt.
    pub async fn force_tick(&self) -> Result<Attempt<Tick>> {
        self.try_for(Want::Force).await
    }

    async fn try_for(&self, mut want: Want) -> Result<Attempt<Tick>> {
        let (shared, store) = (self.shared(), &self.shared().store);
        loop {
            match self.look(want).await? {
                Look::Won(tick) => return Ok(Attempt::Granted(tick)),
                Look::Wait(time) => {
                    want = if want == Want::Nearest { Want::From(time) } else { want };
                    shared.while_open(store.env.sleep(between(store.time(), time))).await?;
                }
                Look::Skipped(skip, moment) => {
                    self.report(&skip, moment);
                    return Ok(Attempt::Skipped(skip));
                }
            }
        }
    }

    fn report(&self, skip: &Skip, moment: Moment) {
        self.shared().store.meter.skipped(skip.reason);
        if skip.reason == SkipReason::NotDue && self.0.rules.is_too_late(moment) {
            tracing::warn!(
                target: "ticklease::not_due",
                job = self.name(),
                schedule = %self.schedule(),
                "no tick is due at {:.0}: the last was at {}, the next is at {}; \
                 check that the caller's timer and the schedule use the same time zone",
                moment.now, moment.current, moment.next,
            );
        } else {
            tracing::debug!(job = self.name(), "skipped: {skip}");
        }
    }

    pub(super) async fn look(&self, want: Want) -> Result<Look> {
        let (shared, store, key) = (self.shared(), &self.shared().store, &self.0.key);
        shared.check_open()?;
        shared.pending_undos.send(store, key).await?;
        let (mut entry, mut conflicts) = (store.entry(key).await?, Conflicts::default());
        loop {
            let (record, moment) =
                (Record::of(&entry)?, Moment::of(self.schedule(), store.time())?);
            self.warn_of_other_schedule(&record);
            let decision = self.0.rules.decide(&record, entry.holder.is_some(), want, moment);
            match decision.map_err(|error| error.context(format_args!("job {:?}", self.name())))? {
                Decision::Claim { tick, attempt } => {
                    match self.claim(&entry, record, want, (tick, attempt), moment).await? {
                        Answer::Granted(lease) => {
                            return Ok(Look::Won(Tick::new(lease, tick, attempt)));
                        }
                        Answer::Refused(in_the_way) => {
                            conflicts.back_off(&store.env, key).await?;
                            entry = in_the_way;
                            // The refusal may be of a retry, with the first try still to be undone.
                            if shared.pending_undos.send(store, key).await? {
                                entry = store.entry(key).await?;
                            }
                        }
                    }
                }
                Decision::NoteStart(since) => {
                    update_record(store, key, |record| self.note_start(record, since)).await?;
                    entry = store.entry(key).await?;
                }
                Decision::Wait(time) => return Ok(Look::Wait(time)),
                Decision::Skip(reason) => {
                    let holder = Holder::of(&entry).map(Box::new);
                    let skip =
                        Skip { reason, holder, next_at: Some(moment.next), store_time: moment.now };
                    return Ok(Look::Skipped(skip, moment));
                }
            }
        }
    }

    async fn claim(
        &self,
        entry: &Entry,
        mut record: Record,
        want: Want,
        (tick, attempt): (Timestamp, u32),
        moment: Moment,
    ) -> Result<Answer> {
        let shared = self.shared();
        let id = shared.store.env.lease_id()?;
        let claim = Claim {
            tick,
            attempt,
            trigger: want.trigger().into(),
            lease: id.to_string(),
            owner: shared.owner.as_ref().into(),
            started: moment.now,
            ended: None,
            outcome: None,
            error: None,
            other: Default::default(),
        };
        // An operator who forces a run retypes the schedule, and may get it wrong.
        if want != Want::Force || record.schedule.is_none() {
            record.set_schedule(self.schedule().stored());
        }
        let previous = record.last.replace(claim.clone());
        let mut acquire = Acquire::new(id, [entry.key.clone()], self.0.lease.first_ttl());
        acquire.swap = Some(Swap::new(entry.version(), encode(&record)?));
        let claimed = Claimed {
            claim,
            previous,
            expected: entry.version(),
            until_next_tick: between(moment.now, moment.next),
        };
        let answer = request(shared, acquire, &self.0.lease, Some(Arc::new(claimed))).await?;
        if let Answer::Granted(lease) = &answer {
            shared.store.meter.tick_granted(between(tick, shared.store.time()));
            tracing::info!(job = self.name(), %tick, attempt, fence = lease.fence().get(), "tick granted");
        }
        Ok(answer)
    }

    fn note_start(&self, record: &mut Record, since: Timestamp) {
        if record.schedule.is_none() {
            record.set_schedule(self.schedule().stored());
            record.since = Some(since);
        }
    }

    fn warn_of_other_schedule(&self, record: &Record) {
        if let Some(stored) = &record.schedule
            && !self.0.warned_of_schedule.load(Ordering::Relaxed)
            && !stored.same_as(&self.schedule().stored())
        {
            self.0.warned_of_schedule.store(true, Ordering::Relaxed);
            tracing::warn!(
                job = self.name(),
                "this replica's schedule is {:?} and the job last ran on {:?}; \
                 until all replicas agree, the ticks of both run",
                self.schedule().to_string(),
                stored.to_string(),
            );
        }
    }
}
