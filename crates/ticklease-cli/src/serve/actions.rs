//! What an operator can do from the dashboard or the API, and the record of it.

use std::{collections::VecDeque, net::IpAddr};

use axum::http::StatusCode;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use ticklease::{
    Client, Clock, JobStatus, PauseOptions, SystemClock, Timestamp, TriggerOptions,
    format_duration, parse_duration,
};

use super::{
    params::Params,
    refusal::{Refusal, Served},
    source::Source,
};
use crate::{
    report::counted,
    time::{Calendar, TypedTime},
};

const MOST_RECORDS: usize = 200;

#[derive(Clone)]
pub(super) struct Record {
    pub(super) at: Timestamp,
    pub(super) from: IpAddr,
    /// The job or the key.
    pub(super) name: String,
    pub(super) text: String,
}

/// This server's latest actions, newest first.
#[derive(Default)]
pub(super) struct Journal(Mutex<VecDeque<Record>>);

impl Journal {
    pub(super) fn records(&self) -> MutexGuard<'_, VecDeque<Record>> {
        self.0.lock()
    }

    /// Does the action, and gives its record and its answer for the API.
    pub(super) async fn perform(
        &self,
        source: &Source,
        action: &str,
        params: &Params,
        from: IpAddr,
    ) -> Served<(Record, Value)> {
        let client = &source.client;
        let (text, answer) = match action {
            "trigger" => trigger(client, params).await?,
            "pause" => (pause(client, params).await?, json!({})),
            "resume" => (resume(client, params).await?, json!({})),
            "revoke" => revoke(client, params).await?,
            _ => return Err(unknown_action(action)),
        };
        let name = params.required(if action == "revoke" { "key" } else { "name" })?;
        source.note_change(name);
        tracing::info!(action, name, %from, "{text}");
        let record = Record { at: SystemClock::new().wall(), from, name: name.into(), text };
        let mut records = self.records();
        records.push_front(record.clone());
        records.truncate(MOST_RECORDS);
        Ok((record, answer))
    }
}

pub(super) fn unknown_action(action: &str) -> Refusal {
    let message =
        format!("{action:?} is not an action; they are trigger, pause, resume and revoke");
    Refusal::new(StatusCode::NOT_FOUND, message)
}

pub(super) async fn known_job(client: &Client, params: &Params) -> Served<JobStatus> {
    let name = params.required("name")?;
    client.job_status(name).await?.ok_or_else(|| Refusal::unknown_job(name))
}

/// Times are read as `ticklease trigger` reads them.
pub(super) async fn trigger_options(
    client: &Client,
    job: &JobStatus,
    params: &Params,
) -> Served<TriggerOptions> {
    let options = TriggerOptions::new().again(params.parsed("again")?.unwrap_or(false));
    let options = params.get("id").into_iter().fold(options, TriggerOptions::id);
    let until = params.parsed::<TypedTime>("until")?;
    let Some(at) = params.parsed::<TypedTime>("at")? else {
        return until.map_or(Ok(options), |_| {
            Err(Refusal::invalid("until needs at, which names the first tick"))
        });
    };
    let schedule = client.job_schedule(&job.name).await?;
    let schedule =
        schedule.ok_or_else(|| Refusal::invalid("the store has no schedule for this job"))?;
    let range = Calendar::new(&schedule, job.store_time).range(at, until);
    let (at, until) = range
        .map_err(|exit| Refusal::invalid(exit.message.unwrap_or_default().replace("--", "")))?;
    Ok(options.at(at).until(until))
}

async fn trigger(client: &Client, params: &Params) -> Served<(String, Value)> {
    params.only(&["name", "at", "until", "again", "id"])?;
    let job = known_job(client, params).await?;
    let triggered =
        client.trigger(&job.name, &trigger_options(client, &job, params).await?).await?;
    let text = match &triggered.requested[..] {
        [] if triggered.id.is_some() => "That request was already made.".into(),
        [] => "Nothing was left to request.".into(),
        _ if params.get("at").is_none() => "Requested an extra run.".into(),
        [tick] => format!("Requested the tick of {tick}."),
        all @ [first, .., last] => {
            format!("Requested {} from {first} to {last}.", counted(all.len() as u64, "tick"))
        }
    };
    Ok((text, json!(triggered)))
}

async fn pause(client: &Client, params: &Params) -> Served<String> {
    params.only(&["name", "reason", "for"])?;
    let (reason, duration) =
        (params.get("reason"), params.get("for").map(parse_duration).transpose()?);
    let options = reason.into_iter().fold(PauseOptions::new(), PauseOptions::reason);
    let options = duration.into_iter().fold(options, PauseOptions::duration);
    client.pause_with(&known_job(client, params).await?.name, &options).await?;
    let length = duration.map(|duration| format!(" for {}", format_duration(duration)));
    let reason = reason.map(|reason| format!(", because of {reason:?}"));
    Ok(format!("Paused{}{}.", length.unwrap_or_default(), reason.unwrap_or_default()))
}

async fn resume(client: &Client, params: &Params) -> Served<String> {
    params.only(&["name", "skip"])?;
    let job = known_job(client, params).await?;
    if params.parsed("skip")?.unwrap_or(false) {
        client.resume_skipping(&job.name).await?;
        return Ok(format!("Resumed, and gave up {}.", counted(job.owed, "owed tick")));
    }
    client.resume(&job.name).await?;
    Ok(if job.paused.is_some() { "Resumed." } else { "It was not paused." }.into())
}

async fn revoke(client: &Client, params: &Params) -> Served<(String, Value)> {
    params.only(&["key", "fence"])?;
    let key = params.required("key")?;
    // The page that the operator confirmed may be of a holder that has gone since.
    if let Some(fence) = params.get("fence") {
        let first = client.holders_page(key, None, 1).await?.items.pop();
        if first.is_none_or(|holder| holder.key != key || holder.fence.to_string() != fence) {
            return Err(Refusal::new(
                StatusCode::CONFLICT,
                "that lease has ended, so nothing was revoked",
            ));
        }
    }
    let holder = client.revoke(key).await?;
    let text = holder.as_ref().map_or("Nobody held it.".into(), |holder| {
        format!("Revoked the lease of {:?}. The key frees by {:.0}.", holder.owner, holder.until)
    });
    Ok((text, json!({ "holder": holder })))
}
