//! Reads a job's record, decides, and claims the tick on condition that the record is unchanged.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use ticklease_core::{
    Acquire, Commit, Committed, Condition, Entry, Error, Result, Swap, Timestamp, Value, Write,
    kit::later,
};

use super::{
    Job, Tick,
    account::holder_of,
    claimed::Claimed,
    decide::{Decision, Want},
    due::Due,
    guess::only_claims,
    limit::Offer,
    plan::Plan,
    rules::{DEFAULT_LATE, Moment},
};
use crate::{
    Attempt, Holder, Skip, SkipReason,
    codec::encode,
    env::between,
    lease::{Answer, request},
    record::{Claim, Record},
    update::{Conflicts, in_the_way},
};

/// What came of looking at the job once.
pub(super) enum Look {
    Won(Tick),
    Wait(Timestamp),
    Skipped(Skipped),
}

pub(super) struct Skipped {
    pub(super) skip: Skip,
    /// Whether there may be a run to win, once the key is free or the pause is lifted.
    pub(super) may_yet_win: bool,
    pub(super) pause_ends: Option<Timestamp>,
}

impl Job {
    /// Takes the current tick if nobody has, and otherwise says why not. Call it from your own
    /// timer; prefer [`try_run`](Self::try_run), which also finishes the tick.
    ///
    /// A tick that is owed or was handed over comes first. Requests are left to
    /// [`run_owed`](Self::run_owed).
    ///
    /// If the coming tick is within [`early`](crate::JobOptions::early), this waits for it.
    /// If the call is cancelled or fails, a claim that it made is taken back.
    pub async fn try_tick(&self) -> Result<Attempt<Tick>> {
        Ok(self.try_for(Want::Nearest, false).await?.0)
    }

    /// Like [`try_tick`](Self::try_tick), for a scheduler that knows its fire time: asks for the
    /// schedule's tick at or before `at`.
    ///
    /// A tick that a later one has superseded is skipped, unless it is owed. One up to a minute ahead of the store
    /// is waited for, and one beyond that is a `clock_skew` error.
    pub async fn try_tick_at(&self, at: Timestamp) -> Result<Attempt<Tick>> {
        Ok(self.try_for(Want::At(at), false).await?.0)
    }

    /// Takes the current tick even if it has run, is too old or the job is paused. It is still
    /// skipped as `busy` if the key is held. The run is recorded as one more attempt.
    pub async fn force_tick(&self) -> Result<Attempt<Tick>> {
        Ok(self.try_for(Want::Force, false).await?.0)
    }

    pub(super) async fn try_for(
        &self,
        mut want: Want,
        serves_requests: bool,
    ) -> Result<(Attempt<Tick>, Moment)> {
        let (shared, store) = (self.shared(), &self.shared().store);
        loop {
            match self.look(want, serves_requests, None).await? {
                (Look::Won(tick), moment) => return Ok((Attempt::Granted(tick), moment)),
                (Look::Wait(time), moment) if store.env.manual.is_some() => {
                    let now = moment.now;
                    return Err(Error::invalid(format!(
                        "the time stands at {now}, before the tick {time}; advance it first"
                    )));
                }
                (Look::Wait(time), _) => {
                    want = if want == Want::Nearest { Want::From(time) } else { want };
                    shared.while_open(store.env.sleep(between(store.time(), time))).await?;
                }
                (Look::Skipped(Skipped { skip, .. }), moment) => {
                    // That nothing more is owed is no skip.
                    if !matches!(want, Want::Until(_)) {
                        self.report_skip(&skip, moment);
                    }
                    return Ok((Attempt::Skipped(skip), moment));
                }
            }
        }
    }

    /// `permit` is one that the caller has waited for. Without it, a job with a limit tries for one.
    pub(super) async fn look(
        &self,
        want: Want,
        serves_requests: bool,
        mut permit: Option<Offer>,
    ) -> Result<(Look, Moment)> {
        let looked = self.look_with(want, serves_requests, &mut permit).await?;
        match permit {
            Some(unused) if !matches!(looked.0, Look::Won(_)) => unused.give_back().await,
            _ => {}
        }
        Ok(looked)
    }

    async fn look_with(
        &self,
        want: Want,
        serves_requests: bool,
        permit: &mut Option<Offer>,
    ) -> Result<(Look, Moment)> {
        let (shared, store, key, rules) =
            (self.shared(), &self.shared().store, &self.0.key, &self.0.rules);
        shared.check_open()?;
        shared.pending_undos.send(store, key).await?;
        let (mut entry, mut guess) = match self.guess(want) {
            Some((entry, guess)) => (entry, Some(guess)),
            None => (store.entry(key).await?, None),
        };
        let mut conflicts = Conflicts::default();
        loop {
            let guess = guess.take();
            let now = guess.map_or_else(|| store.time(), |guess| guess.now);
            let (mut record, moment) = (Record::of(&entry)?, Moment::of(self.schedule(), now)?);
            let (is_new, guessed) = (record.schedule.is_none(), guess.map(|_| record.clone()));
            let plan = rules.plan(
                &mut record,
                holder_of(&entry).as_deref(),
                (want, serves_requests),
                moment,
            );
            if guessed
                .is_some_and(|seen| !plan.as_ref().is_ok_and(|it| only_claims(it, seen, &record)))
            {
                entry = store.entry(key).await?;
                continue;
            }
            let mut plan =
                plan.map_err(|error| error.context(format_args!("job {:?}", self.name())))?;
            self.warn_of_other_schedule(&plan);
            if let (Decision::Claim(_), Some(limit)) = (&plan.decision, &self.0.limit)
                && !permit.as_ref().is_some_and(Offer::is_held)
            {
                *permit = limit.try_take().await?;
                if permit.is_some() {
                    // That took time, so the decision is made again.
                    continue;
                }
                plan.decision = Decision::Skip(SkipReason::Limited);
                // Nothing would be owed for a job that the store does not know.
                plan.must_store |= is_new && want != Want::Force && rules.policy.catch_up.is_some();
            }
            let tried = match &plan.decision {
                Decision::Claim(due) => {
                    let mut claimed = self.claim(&entry, &mut record, due, want, moment).await?;
                    if let Some(guess) = guess {
                        claimed = self.confirm(claimed, guess).await?;
                    }
                    match claimed {
                        Ok(tick) => Ok(Look::Won(self.begin(tick, &record, due, moment, permit)?)),
                        Err(in_the_way) => Err(in_the_way),
                    }
                }
                Decision::Wait(time) => {
                    self.store_if_due(&entry, &record, &plan).await?.map(|()| Look::Wait(*time))
                }
                Decision::Skip(reason) => {
                    let stored = self.store_if_due(&entry, &record, &plan).await?;
                    stored.map(|()| {
                        Look::Skipped(self.skipped(&entry, &record, *reason, want, moment))
                    })
                }
            };
            match tried {
                Ok(look) => {
                    if plan.must_store || matches!(look, Look::Won(_)) {
                        self.report_missed(&plan);
                    }
                    if rules.policy.catch_up.is_some() {
                        self.0.set_backlog(rules.count_unclaimed(&record, moment));
                    }
                    return Ok((look, moment));
                }
                Err(in_the_way) => {
                    conflicts.back_off(&store.env, key).await?;
                    entry = *in_the_way;
                    // The refusal may be of a retry, with the first try still to be undone.
                    if shared.pending_undos.send(store, key).await? {
                        entry = store.entry(key).await?;
                    }
                }
            }
        }
    }

    fn skipped(
        &self,
        entry: &Entry,
        record: &Record,
        reason: SkipReason,
        want: Want,
        moment: Moment,
    ) -> Skipped {
        let rules = &self.0.rules;
        let is_held_up = matches!(reason, SkipReason::Busy | SkipReason::Paused);
        let next_attempt = || rules.scheduled(record, want.is_loop(), moment);
        let skip = Skip {
            reason,
            holder: Holder::of(entry).map(Box::new),
            next_at: moment.next_at(),
            store_time: moment.now,
            retry_at: (reason == SkipReason::NotDue)
                .then(next_attempt)
                .flatten()
                .and_then(|due| due.waits_until(moment.now)),
            hint: rules.hint(record, want, reason, moment),
        };
        // A holder may fail, die or give its claim back, and a pause may be lifted.
        let may_yet_win = is_held_up
            && (!rules.is_too_late(moment)
                || !record.requests.pending.is_empty()
                || next_attempt().is_some());
        Skipped {
            skip,
            may_yet_win,
            pause_ends: record.paused.as_ref().and_then(|pause| pause.until),
        }
    }

    /// Stores the record if the plan says so, and keeps it in mind for the next claim. The inner
    /// error is the entry that was in the way.
    async fn store_if_due(
        &self,
        entry: &Entry,
        record: &Record,
        plan: &Plan,
    ) -> Result<Result<(), Box<Entry>>> {
        let (store, key) = (&self.shared().store, &entry.key);
        let mut value = entry.value.clone();
        if plan.must_store {
            let (unchanged, bytes) =
                (Condition::Version(key.clone(), entry.version()), encode(record)?);
            let commit = Commit::new(vec![unchanged], vec![Write::put(key.clone(), bytes.clone())]);
            value = match store.commit(&commit).await? {
                Committed::Applied(version) => version.map(|version| Value::new(bytes, version)),
                Committed::Refused(entries) => return Ok(Err(Box::new(in_the_way(entries)?))),
            };
        }
        if let (None, Some(value)) = (&entry.holder, value) {
            store.seen.keep(key, value);
        }
        Ok(Ok(()))
    }

    /// The inner error is the entry that was in the way.
    async fn claim(
        &self,
        entry: &Entry,
        record: &mut Record,
        due: &Due,
        want: Want,
        moment: Moment,
    ) -> Result<Result<Tick, Box<Entry>>> {
        let (shared, rules, ttl) = (self.shared(), &self.0.rules, self.0.lease.first_ttl());
        let id = shared.store.env.lease_id()?;
        let claim = Claim {
            lease: id.to_string(),
            owner: shared.owner.as_ref().into(),
            held_until: rules.needs_signs_of_life().then(|| later(moment.now, ttl)),
            ..rules.claim_for(record, due, want, moment)
        };
        let replaced = rules.enter(record, &claim, moment);
        let archiver = &self.0.archiver;
        archiver.record_in(&mut record.history);
        let mut acquire = Acquire::new(id, [entry.key.clone()], ttl);
        acquire.swap = Some(Swap::new(entry.version(), encode(record)?));
        let is_lasting = due.resumes || due.request.is_some() || rules.policy.catch_up.is_some();
        let until_next_tick =
            moment.next_at().map_or(Duration::ZERO, |next| between(moment.now, next));
        let claimed = Arc::new(Claimed {
            claim,
            cause: due.cause,
            replaced,
            expected: entry.version(),
            claimable_for: if is_lasting {
                until_next_tick.max(DEFAULT_LATE)
            } else {
                until_next_tick
            },
            checkpoint_per_tick: rules.policy.checkpoint_per_tick
                || record.options.checkpoint_per_tick,
            has_followers: due.tick < moment.current || !record.requests.pending.is_empty(),
            archiver: record.history.archiving(record.options.history).map(|_| archiver.clone()),
            handing_over: AtomicBool::new(false),
        });
        Ok(match request(shared, acquire, &self.0.lease, Some(claimed.clone())).await? {
            Answer::Granted(lease) => Ok(Tick::new(lease, claimed)),
            Answer::Refused(in_the_way) => Err(Box::new(in_the_way)),
        })
    }
}
