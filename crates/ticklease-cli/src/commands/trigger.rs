//! `trigger`: asks the replicas for a run.

use std::time::Duration;

use serde_json::json;
use ticklease::{Client, Outcome, Timestamp, TriggerOptions, Triggered, format_duration};

use super::control::known_job;
use crate::{
    advice::command,
    args::TriggerArgs,
    exit::{self, Exit, Result},
    output::{self, print, say},
    report::{self, counted},
    time::{Calendar, TypedTime, zone_name},
};

pub(super) async fn trigger(client: &Client, args: &TriggerArgs) -> Result {
    let (name, now) = (&args.name, known_job(client, &args.name).await?.store_time);
    if args.cancel {
        return cancel(client, args).await;
    }
    let schedule = client.job_schedule(name).await?.ok_or_else(|| {
        let message = format!(
            "the store has no schedule for {name:?} that this ticklease can read; has a replica started the job?"
        );
        Exit::new(exit::NO, message)
    })?;
    let calendar = Calendar::new(&schedule, now);
    let mut options = TriggerOptions::new().again(args.again).dry_run(args.dry_run);
    if let Some(at) = args.at {
        let (at, until) = calendar.range(at, args.until)?;
        options = options.at(at).until(until);
    }
    let triggered = client.trigger(name, &options).await?;
    if !args.json {
        if args.at.into_iter().chain(args.until).any(TypedTime::depends_on_zone) {
            say(format_args!("Days and times are read in {}.", zone_name(&schedule)))?;
        }
        report::print_triggered(&triggered, &calendar, args)?;
    }
    let outcome = match (&triggered.id, args.wait) {
        (Some(id), Some(wait)) => Some(wait_for(client, name, id, wait).await?),
        _ => None,
    };
    if args.json {
        let mut report = json!(triggered);
        report["outcome"] = json!(outcome);
        print(output::json(&report, "") + "\n")?;
    }
    conclude(client, args, &triggered, outcome).await
}

/// Gives `Running` if the request has not ended in time.
async fn wait_for(client: &Client, name: &str, id: &str, wait: Duration) -> Result<Outcome> {
    let ended = tokio::time::timeout(wait, client.wait_for_trigger(name, id)).await;
    Ok(ended.unwrap_or(Ok(Outcome::Running))?)
}

async fn conclude(
    client: &Client,
    args: &TriggerArgs,
    triggered: &Triggered,
    outcome: Option<Outcome>,
) -> Result {
    let (name, history) = (&args.name, command("history", &args.name, ""));
    let (status, message) = match outcome {
        _ if triggered.requested.is_empty() => {
            (exit::NOT_DUE, format!("nothing is left to request of {name:?}"))
        }
        None => return Ok(exit::OK),
        Some(Outcome::Success) => {
            if !args.json {
                say("The request has succeeded.")?;
            }
            return Ok(exit::OK);
        }
        Some(Outcome::Running) => (
            exit::BUSY,
            format!(
                "the request has not ended within {}; it stays until a replica has served it, and {} withdraws it",
                format_duration(args.wait.unwrap_or_default()),
                command("trigger", name, "--cancel"),
            ),
        ),
        Some(Outcome::Failure) => {
            let error = last_error(client, name, &triggered.requested).await.unwrap_or_default();
            (exit::NO, format!("the request has failed{error}; {history} shows its runs"))
        }
        Some(Outcome::Abandoned) => (exit::NO, "the request was cancelled".into()),
        Some(_) => (
            exit::NO,
            format!("the request's outcome is not known; {history} shows the job's runs"),
        ),
    };
    Err(Exit::new(status, message))
}

/// The latest error of a tick that did not succeed afterwards, if the history still has one.
async fn last_error(client: &Client, name: &str, ticks: &[Timestamp]) -> Option<String> {
    let history = client.history(name, usize::MAX).await.ok()?;
    let latest = |tick: &Timestamp| history.iter().find(|run| run.tick == *tick && run.attempt > 0);
    let failed = ticks.iter().rev().filter_map(latest).find(|run| run.outcome != "success")?;
    Some(format!(" at the tick of {}: {}", failed.tick, failed.error.as_ref()?))
}

async fn cancel(client: &Client, args: &TriggerArgs) -> Result {
    let (name, runs) = (&args.name, client.cancel_triggers(&args.name).await?);
    match runs {
        _ if args.json => print(output::json(&json!({ "cancelled": runs }), "") + "\n"),
        0 => say(format_args!("No run of {name:?} was requested.")),
        _ => say(format_args!(
            "Withdrew {} of {name:?}. One that has started goes on.",
            counted(runs, "requested run")
        )),
    }?;
    Ok(exit::OK)
}
