//! Asking for a run, which whichever replica comes first serves.

use std::time::Duration;

use serde::Serialize;
use ticklease_core::{
    Commit, Committed, Condition, Error, Key, Result, Timestamp, kit::check_name,
};

use super::{Job, account::View, control::update_record, history::HistoryReader};
use crate::{
    Client, Outcome, bell,
    codec::cut,
    env::whole_micros,
    record::requests::{self, Request, Ticks},
    space::{name_of, user_key},
    update::Conflicts,
};

/// What [`Client::trigger`] asks for. By default that is one extra run.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct TriggerOptions {
    at: Option<Timestamp>,
    until: Option<Timestamp>,
    again: bool,
    dry_run: bool,
    id: Option<String>,
}

impl TriggerOptions {
    /// One extra run, whose tick is the time of the request.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks for the schedule's tick at or before this time, which must not be in the future.
    pub fn at(mut self, at: Timestamp) -> Self {
        self.at = Some(at);
        self
    }

    /// With [`at`](Self::at), asks for each tick up to this time, at most 1,000.
    pub fn until(mut self, until: Timestamp) -> Self {
        self.until = Some(until);
        self
    }

    /// Also runs the ticks that the history does not show as failed or missed, **even those that
    /// succeeded**.
    pub fn again(mut self, again: bool) -> Self {
        self.again = again;
        self
    }

    /// Only says what would be requested.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.dry_run = dry_run;
        self
    }

    /// Names the request, in up to 128 bytes, so that repeating the call adds nothing. A job
    /// remembers its last 20 requests, each for at least a day. The default is a random id.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }
}

/// What a trigger has asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Triggered {
    /// The request's id. There is none if nothing was left to request, or in a dry run.
    pub id: Option<String>,
    /// The ticks that will run, in order. It is empty if a request had that id already.
    pub requested: Vec<Timestamp>,
    /// The ticks that will not run for this request.
    pub left_out: Vec<LeftOut>,
}

/// A tick that a trigger named and did not request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// The tick.
    pub tick: Timestamp,
    /// `owed` or `requested` if it will run anyway, `running`, `succeeded`, or `unknown` if the
    /// history does not show that it failed or was missed. Later releases may add words.
    pub reason: String,
}

impl Client {
    /// Asks for a run of the job called `name`. Any replica's loop serves the request under the
    /// job's lease, within a second and also while the job is paused. So does
    /// [`run_owed`](Job::run_owed). It stays until it succeeds or is out of attempts.
    ///
    /// A tick of the schedule is requested only if the history shows that it failed or was missed,
    /// unless it is asked for [`again`](TriggerOptions::again).
    pub async fn trigger(&self, name: &str, options: &TriggerOptions) -> Result<Triggered> {
        let key = user_key(name)?;
        self.0.check_open()?;
        if options.at.is_none() && options.until.is_some() {
            return Err(Error::invalid("until needs at, which names the first tick"));
        }
        if options.at.is_none() && options.again {
            return Err(Error::invalid("again needs at, which names the tick to run again"));
        }
        options.id.iter().try_for_each(|id| check_name("id", id, 128))?;
        let triggered = self.add_request(&key, options).await?;
        if triggered.id.is_some() {
            bell::ring(&self.0.store, &key).await;
        }
        Ok(triggered)
    }

    async fn add_request(&self, key: &Key, options: &TriggerOptions) -> Result<Triggered> {
        let store = &self.0.store;
        let id =
            options.id.clone().map_or_else(|| store.env.lease_id().map(|id| id.to_string()), Ok)?;
        let (mut entry, mut conflicts) = (store.entry(key).await?, Conflicts::default());
        let (mut history, mut sent) = (HistoryReader::default(), None);
        loop {
            let (now, view) = (store.time(), View::reconciled(&entry, store.time())?);
            // The replica that finds a tick missed is to log and count it, so that is not stored.
            let mut record = view.record.clone();
            // A refusal can be of a repeat, whose first try has landed.
            if record.requests.outcome(&id).is_some() {
                let repeated =
                    Triggered { id: Some(id), requested: Vec::new(), left_out: Vec::new() };
                return Ok(sent.map_or(repeated, |(triggered, _)| triggered));
            }
            if sent.is_some_and(|(_, made): (_, u64)| {
                record.requests.made.saturating_sub(made) > requests::MOST as u64
            }) {
                return Err(Error::unavailable(
                    "too many other requests came meanwhile to tell whether this one did",
                ));
            }
            let mut triggered = self.choose_ticks(key, view, &mut history, options, now).await?;
            if triggered.requested.is_empty() || options.dry_run {
                return Ok(triggered);
            }
            let made = record.requests.made;
            record.requests.add(Request {
                id: id.clone(),
                by: cut(self.owner(), 256).into(),
                at: whole_micros(now),
                ticks: Ticks(triggered.requested.clone().into()),
                extra: options.at.is_none(),
                again: options.again,
                ..Request::default()
            })?;
            triggered.id = Some(id.clone());
            let unchanged = Condition::Version(key.clone(), entry.version());
            match store.commit(&Commit::new(vec![unchanged], vec![record.write(key)?])).await? {
                Committed::Applied(_) => return Ok(triggered),
                Committed::Refused(mut entries) => {
                    conflicts.back_off(&store.env, key).await?;
                    entry = if let Some(entry) = entries.pop() {
                        entry
                    } else {
                        store.entry(key).await?
                    };
                    sent = Some((triggered, made));
                }
            }
        }
    }

    async fn choose_ticks(
        &self,
        key: &Key,
        mut view: View,
        history: &mut HistoryReader,
        options: &TriggerOptions,
        now: Timestamp,
    ) -> Result<Triggered> {
        let mut triggered = Triggered { id: None, requested: Vec::new(), left_out: Vec::new() };
        let name = name_of(key);
        // One of this client's own may not have got to its first look.
        let is_known = view.record.schedule.is_some() || self.0.job_names.lock().contains_key(key);
        view.pass_missed();
        match (options.at, &view.rules) {
            (None, _) if is_known => triggered.requested.push(whole_micros(now)),
            (Some(at), Some((rules, moment))) => {
                let history = rules
                    .known(history.newest(&self.0.store, key, &view.record, usize::MAX).await?);
                let ticks = rules
                    .named_ticks((&view.record, &history), at, options.until, now)
                    .map_err(|error| error.context(format_args!("job {name:?}")))?;
                for tick in ticks {
                    match rules.reason_against(
                        (&view.record, &history),
                        tick,
                        options.again,
                        *moment,
                    ) {
                        Some(reason) => {
                            triggered.left_out.push(LeftOut { tick, reason: reason.into() })
                        }
                        None => triggered.requested.push(tick),
                    }
                }
            }
            _ => {
                return Err(Error::invalid(format!(
                    "the store has no schedule for a job called {name:?}; \
                     check the name and the namespace, and that a replica has started it"
                )));
            }
        }
        Ok(triggered)
    }

    /// Withdraws the job's requests, and returns how many runs they had left. One that is running
    /// goes on.
    pub async fn cancel_triggers(&self, name: &str) -> Result<u64> {
        let (store, key) = (&self.0.store, user_key(name)?);
        // Only those first seen, so that a retry neither takes later ones nor counts none.
        let mut seen: Option<(Vec<String>, usize)> = None;
        update_record(store, &key, |record| {
            let requests = &mut record.requests;
            let (ids, _) = seen.get_or_insert_with(|| {
                (requests.pending.iter().map(|it| it.id.clone()).collect(), requests.ticks())
            });
            requests.cancel(|request| ids.contains(&request.id), store.time());
        })
        .await?;
        Ok(seen.map_or(0, |(_, runs)| runs as u64))
    }

    /// Waits until the request with this `id` has ended, through store errors that may pass.
    ///
    /// It gives `Success` if all its ticks succeeded, `Failure` if any is out of attempts,
    /// `Abandoned` if it was cancelled, and `Unknown` if the job no longer remembers it.
    pub async fn wait_for_trigger(&self, name: &str, id: &str) -> Result<Outcome> {
        let (store, key, env) = (&self.0.store, user_key(name)?, self.0.store.env.moving());
        let mut polls = 0;
        loop {
            match store.entry(&key).await.and_then(|entry| View::reconciled(&entry, store.time())) {
                Ok(view) => match view.record.requests.outcome(id) {
                    Some(Outcome::Running) => {}
                    outcome => return Ok(outcome.unwrap_or(Outcome::Unknown)),
                },
                Err(error) if error.is_transient() => {
                    tracing::warn!(job = name, "still waiting after an error: {error}")
                }
                Err(error) => return Err(error),
            }
            let pause = env.backoff(polls, Duration::from_millis(20), Duration::from_millis(500));
            self.0.while_open(env.sleep(pause)).await?;
            polls = polls.saturating_add(1);
        }
    }
}

impl Job {
    /// Does [`Client::trigger`] for this job.
    pub async fn trigger(&self, options: &TriggerOptions) -> Result<Triggered> {
        self.0.client.trigger(self.name(), options).await
    }

    /// Does [`Client::cancel_triggers`] for this job.
    pub async fn cancel_triggers(&self) -> Result<u64> {
        self.0.client.cancel_triggers(self.name()).await
    }
}
