//! A replica of release 0.1.0, modelled on its source. It works on the job's record as JSON, so it
//! keeps the fields that it does not know, and replaces `last` whole.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value as Json, json};
use ticklease::{Clock, Timestamp};
use ticklease_core::*;

use super::{Actor, JOB};
use crate::{
    oracle::{Intent, Outcome},
    setup::Cadence,
};

struct Replica {
    actor: Actor,
    key: Key,
    cadence: Cadence,
    run_on_start: bool,
}

/// Runs the job until the calm, when the rollout ends. Now and then it gives an operator's command.
pub(super) async fn run(actor: Actor, host: usize) {
    let (world, key) = (actor.world.clone(), Key::new(&format!("k:{JOB}")).unwrap());
    let (cadence, run_on_start) = (actor.cadence(host), world.dice.percent(50));
    let (replica, is_loop) =
        (Replica { actor, key, cadence, run_on_start }, world.dice.percent(50));
    while !world.is_calm() {
        replica.actor.intend(Intent::Other);
        match world.dice.below(40) {
            0 => replica.forget().await,
            1 => replica.look("force").await,
            _ => replica.look(if is_loop { "loop" } else { "call" }).await,
        };
        replica.actor.nap(50..world.dice.pick(&[500, 1500, 4000])).await;
    }
}

fn record_of(entry: &Entry) -> Json {
    let parse = |value: &Value| serde_json::from_slice(&value.bytes).unwrap();
    entry.value.as_ref().map_or(json!({ "format": 1 }), parse)
}

fn time(json: &Json) -> Option<Timestamp> {
    json.as_str().map(|text| text.parse().unwrap())
}

/// A field with no value is left out.
fn encode(mut record: Json) -> Bytes {
    record.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    record.to_string().into()
}

impl Replica {
    async fn call<T>(&self, call: impl Future<Output = Result<Reply<T>>>) -> Option<Reply<T>> {
        tokio::time::timeout(Duration::from_secs(1), call).await.ok()?.ok()
    }

    async fn read(&self) -> Option<(Entry, Timestamp)> {
        let mut reply =
            self.call(self.actor.link.read(&Read::Keys(vec![self.key.clone()]))).await?;
        let entry = reply.outcome.pop().unwrap_or_else(|| Entry::new(self.key.clone(), None, None));
        Some((entry, reply.time.unwrap_or_else(|| self.actor.clock.wall())))
    }

    /// Stores the record if `change` returns true.
    async fn update(
        &self,
        lease: Option<LeaseId>,
        mut change: impl FnMut(&mut Json, &Entry) -> bool,
    ) -> Option<()> {
        loop {
            let (entry, _) = self.read().await?;
            let mut record = record_of(&entry);
            if lease.is_some_and(|id| !entry.is_held_by(id)) || !change(&mut record, &entry) {
                return Some(());
            }
            let mut conditions = vec![Condition::Version(self.key.clone(), entry.version())];
            conditions.extend(lease.map(|id| Condition::Held(self.key.clone(), id)));
            let commit =
                Commit::new(conditions, vec![Write::put(self.key.clone(), encode(record))]);
            if let Committed::Applied(_) = self.call(self.actor.link.commit(&commit)).await?.outcome
            {
                return Some(());
            }
        }
    }

    fn schedule(&self) -> Json {
        match self.cadence {
            Cadence { is_cron: true, .. } => json!({ "cron": self.cadence.cron(), "tz": "UTC" }),
            Cadence { period, offset: 0, .. } => json!({ "every": format!("{period}s") }),
            Cadence { period, offset, .. } => {
                json!({ "every": format!("{period}s"), "offset": format!("{offset}s") })
            }
        }
    }

    /// The tick and the attempt to claim, with the key free.
    fn decide(&self, record: &Json, trigger: &str, now: Timestamp) -> Option<(Timestamp, u64)> {
        let (last, tick) = (&record["last"], self.cadence.at_or_before(now));
        let claimed = time(&last["tick"]).zip(last["attempt"].as_u64());
        match claimed.filter(|(claimed, _)| *claimed >= tick) {
            Some((claimed, attempt)) if trigger == "force" => Some((claimed, attempt + 1)),
            None if trigger == "force" => Some((tick, 1)),
            _ if !record["paused"].is_null() => None,
            Some((claimed, attempt)) => {
                let succeeded = last["outcome"] == "success"
                    || (last["trigger"] == "force"
                        && time(&record["last_success"]["tick"]) == Some(tick));
                let has_attempts = attempt < self.actor.world.setup.attempts.into();
                (claimed == tick && !succeeded && has_attempts).then_some((tick, attempt + 1))
            }
            None => {
                let is_before_start = !self.run_on_start
                    && last.is_null()
                    && time(&record["since"]).is_some_and(|since| tick <= since);
                (!is_before_start).then_some((tick, 1))
            }
        }
    }

    async fn look(&self, trigger: &str) -> Option<()> {
        let (entry, now) = self.read().await?;
        let mut record = record_of(&entry);
        if trigger == "loop" && record["schedule"].is_null() && !self.run_on_start {
            let note_start = |record: &mut Json, _: &Entry| {
                let is_new = record["schedule"].is_null();
                (record["schedule"], record["since"]) = (self.schedule(), json!(now));
                is_new
            };
            return self.update(None, note_start).await;
        }
        let (tick, attempt) =
            self.decide(&record, trigger, now).filter(|_| entry.holder.is_none())?;
        if trigger == "force" {
            self.actor.intend(Intent::ForceTick);
        }
        if trigger != "force" || record["schedule"].is_null() {
            record["schedule"] = self.schedule();
        }
        let (world, link) = (&self.actor.world, &self.actor.link);
        let id = LeaseId::new(world.dice.below(u64::MAX).into());
        let claim = json!({
            "tick": tick, "attempt": attempt, "trigger": trigger,
            "lease": id, "owner": link.name, "started": now,
        });
        let previous = std::mem::replace(&mut record["last"], claim.clone());
        let mut acquire = Acquire::new(id, [self.key.clone()], self.actor.ttl());
        acquire.swap = Some(Swap::new(entry.version(), encode(record)));
        let deadline = world.now() + acquire.ttl;
        match self.call(link.acquire(&acquire)).await.map(|reply| reply.outcome) {
            Some(Acquired::Refused(_)) => None,
            Some(Acquired::Granted(_)) if world.now() < deadline && !world.mischief(10) => {
                self.work(id, claim).await
            }
            _ => self.refund(id, &previous, entry.version()).await,
        }
    }

    async fn refund(&self, id: LeaseId, previous: &Json, expected: Option<Version>) -> Option<()> {
        self.actor.intend(Intent::OldRefund(id));
        self.update(None, |record, entry| {
            let has_landed = record["last"]["lease"] == json!(id);
            if has_landed {
                record["last"] = previous.clone();
            }
            has_landed || entry.version() == expected
        })
        .await?;
        self.call(self.actor.link.release(&Release::new(id, [self.key.clone()]))).await.map(drop)
    }

    /// It does not renew, so long work loses the lease.
    async fn work(&self, id: LeaseId, mut claim: Json) -> Option<()> {
        let world = &self.actor.world;
        world.note_grant(id);
        world.count("ticks granted to old replicas");
        if world.mischief(50) {
            self.actor.nap(0..world.dice.pick(&[100, 2000])).await;
            let save = |record: &mut Json, _: &Entry| {
                record["checkpoint"] = json!(BASE64_STANDARD.encode(format!("{id} old")));
                true
            };
            self.update(Some(id), save).await;
        }
        let outcome = if world.mischief(30) { Outcome::Failure } else { Outcome::Success };
        world.note_work(id, outcome);
        let (entry, now) = self.read().await?;
        (claim["outcome"], claim["ended"]) = (json!(outcome.word()), json!(now));
        self.finish(id, &claim, entry).await
    }

    async fn finish(&self, id: LeaseId, claim: &Json, mut entry: Entry) -> Option<()> {
        loop {
            let mut record = record_of(&entry);
            if record["last"]["lease"] == claim["lease"] {
                let last = record["last"].as_object_mut().unwrap();
                last.extend(claim.as_object().unwrap().clone());
            }
            if claim["outcome"] == "success" {
                record["last_success"] = claim.clone();
            }
            let mut release = Release::new(id, [self.key.clone()]);
            release.swap = Some(Swap::new(entry.version(), encode(record)));
            match self.call(self.actor.link.release(&release)).await?.outcome {
                Released::Conflict(in_the_way) => entry = in_the_way,
                _ => return Some(()),
            }
        }
    }

    async fn forget(&self) -> Option<()> {
        self.actor.intend(Intent::Forget(self.actor.world.serial()));
        let mut seen = None;
        self.update(None, |record, _| {
            let (last, since) = (record["last"].take(), record["since"].take());
            let is_first_seen = *seen.get_or_insert_with(|| last["lease"].clone()) == last["lease"];
            is_first_seen && !(last.is_null() && since.is_null())
        })
        .await
    }
}
