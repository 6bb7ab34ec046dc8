//! Asks before an action, does it, and lists those that were done.

use std::net::SocketAddr;

use axum::{
    extract::{ConnectInfo, State},
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use ticklease::{Client, Clock, JobStatus, SystemClock, Triggered};

use super::{
    layout::Page,
    parts::{empty, name, sentence, table, time},
};
use crate::{
    output::printable,
    report::counted,
    serve::{
        actions::{known_job, trigger_options, unknown_action},
        app::Shared,
        params::{Params, link},
        refusal::Served,
    },
    time::zone_name,
};

/// A form that does `action`. What names its subject is in its address, because a browser would
/// change a line break in a field.
fn question(
    action: &str,
    subject: &[(&str, &str)],
    fields: Markup,
    yes: &str,
    back: &str,
) -> Markup {
    html! {
        form method="post" action=(link("act", &[&[("action", action)][..], subject].concat())) {
            (fields)
            div.actions { button.primary { (yes) } a.button href=(back) { "Cancel" } }
        }
    }
}

/// So that sending one form twice makes one request.
fn request_id() -> String {
    format!("serve-{}-{}", std::process::id(), SystemClock::new().wall().as_nanosecond())
}

fn page_of(job: &JobStatus) -> String {
    link("job", &[("name", &job.name)])
}

pub(crate) async fn confirm(State(app): Shared, mut params: Params) -> Served {
    app.access.check_actions()?;
    params.0.retain(|_, value| !value.is_empty());
    let client = &app.source.client;
    let content = match params.required("action")? {
        "revoke" => revoke(params.required("key")?, params.get("fence").unwrap_or_default()),
        "trigger" => run_now(&known_job(client, &params).await?),
        "past" => past(client, &known_job(client, &params).await?, &params).await?,
        "pause" => pause(&known_job(client, &params).await?),
        "resume" => resume(&known_job(client, &params).await?),
        other => return Err(unknown_action(other)),
    };
    Ok(Page::still(&app, "", "Confirm").show(html! { section.card.narrow { (content) } }))
}

fn run_now(job: &JobStatus) -> Markup {
    html! {
        h1 { "Run " (name(&job.name)) " now?" }
        p { "A replica does one extra run, also if the job is paused. Its ticks come as usual." }
        (question("trigger", &[("name", &job.name), ("id", &request_id())], html! {}, "Run now", &page_of(job)))
    }
}

fn pause(job: &JobStatus) -> Markup {
    let fields = html! {
        label { "Reason" input name="reason" maxlength="250" placeholder="Optional"; }
        label { "For how long" input name="for" placeholder="Such as 2h. Empty for no end"; }
    };
    html! {
        h1 { "Pause " (name(&job.name)) "?" }
        p { "No replica starts its ticks until the pause ends. A run that has started goes on." }
        (question("pause", &[("name", &job.name)], fields, "Pause", &page_of(job)))
    }
}

fn resume(job: &JobStatus) -> Markup {
    let fields = html! {
        @if job.owed > 0 {
            label.choice { input type="checkbox" name="skip" value="true"; "Give up " (counted(job.owed, "owed tick")) }
        }
    };
    html! {
        h1 { "Resume " (name(&job.name)) "?" }
        p { "It owes " (counted(job.owed, "tick")) ". What it owes runs at once, and later ticks come as usual." }
        (question("resume", &[("name", &job.name)], fields, "Resume", &page_of(job)))
    }
}

fn revoke(key: &str, fence: &str) -> Markup {
    html! {
        h1 { "Revoke the lease on " (name(key)) "?" }
        p { "Its holder is told at its next renewal, and its work is cancelled. The key then frees." }
        (question("revoke", &[("key", key), ("fence", fence)], html! {}, "Revoke", "leases"))
    }
}

/// Shows which ticks the times stand for, before it offers to run them.
async fn past(client: &Client, job: &JobStatus, params: &Params) -> Served<Markup> {
    let preview: Option<Served<Triggered>> = match params.get("at") {
        None => None,
        Some(_) => Some(match trigger_options(client, job, params).await {
            Ok(options) => {
                client.trigger(&job.name, &options.dry_run(true)).await.map_err(Into::into)
            }
            Err(refusal) => Err(refusal),
        }),
    };
    let schedule = client.job_schedule(&job.name).await?;
    let (zone, again) =
        (schedule.as_ref().map_or("UTC", zone_name), params.get("again").unwrap_or_default());
    let is_ready = matches!(&preview, Some(Ok(triggered)) if !triggered.requested.is_empty());
    Ok(html! {
        h1 { "Run a past tick of " (name(&job.name)) "?" }
        @match &preview {
            None => {}
            Some(Err(refusal)) => { p.banner.bad role="alert" { (sentence(&refusal.message)) } }
            Some(Ok(triggered)) => (offer(job, triggered, again)),
        }
        details open[!is_ready] {
            summary { "Choose the ticks" }
            form method="post" action=(link("confirm", &[("action", "past"), ("name", &job.name)])) {
                label { "Tick or day" input name="at" value=[params.get("at")] placeholder="yesterday, or 2027-01-05T03:00" required; }
                label { "Up to" input name="until" value=[params.get("until")] placeholder="Optional"; }
                p.muted { "A time with no offset is read in the job's zone, " (zone) "." }
                label.choice {
                    input type="checkbox" name="again" value="true" checked[again == "true"];
                    "Also run ticks that did not fail, even those that succeeded"
                }
                div.actions { button { "Show the ticks" } @if !is_ready { a.button href=(page_of(job)) { "Cancel" } } }
            }
        }
    })
}

fn offer(job: &JobStatus, triggered: &Triggered, again: &str) -> Markup {
    let why = |reason| match reason {
        "succeeded" => "already succeeded",
        "running" => "running now",
        "owed" => "still owed, so a replica will come to it",
        "requested" => "already requested",
        _ => "the history shows no failure and no miss",
    };
    let ticks = |count: usize, first, last| {
        html! {
            @if count == 1 { "the tick of " (time(first)) }
            @else { (count) " ticks from " (time(first)) " to " (time(last)) }
        }
    };
    let requested = &triggered.requested;
    html! {
        @for alike in triggered.left_out.chunk_by(|a, b| a.reason == b.reason) {
            p.muted { "Left out " (ticks(alike.len(), alike[0].tick, alike[alike.len() - 1].tick)) ": " (why(alike[0].reason.as_str())) "." }
        }
        @if let (Some(first), Some(last)) = (requested.first(), requested.last()) {
            p { "A replica will run " (ticks(requested.len(), *first, *last)) "." }
            @let (at, until, id) = (first.to_string(), last.to_string(), request_id());
            @let subject = [("name", job.name.as_str()), ("at", at.as_str()), ("until", until.as_str()), ("again", again), ("id", id.as_str())];
            (question("trigger", &subject, html! {}, &format!("Run {}", counted(requested.len() as u64, "tick")), &page_of(job)))
        }
    }
}

pub(crate) async fn act(
    State(app): Shared,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    mut params: Params,
) -> Served {
    app.access.check_actions()?;
    let action = params.0.remove("action").unwrap_or_default();
    let (record, _) = app.journal.perform(&app.source, &action, &params, from.ip()).await?;
    let done = record.at.to_string();
    let is_of_job = action != "revoke" || app.source.reading().snapshot.job(&record.name).is_some();
    let next = if is_of_job {
        link("job", &[("name", &record.name), ("done", &done)])
    } else {
        link("leases", &[("done", &done)])
    };
    Ok(Redirect::to(&next).into_response())
}

pub(crate) async fn journal(State(app): Shared) -> Response {
    let records = app.journal.records().clone();
    let rows = records.iter().map(|record| {
        [
            time(record.at),
            name(&record.name),
            html! { (printable(&record.text)) },
            html! { (record.from) },
        ]
    });
    let content = html! {
        h1 { "Actions" }
        p.muted { "What was done through this server since it started. Its log has them too." }
        @if records.is_empty() { (empty("None yet.")) } @else { (table("journal", ["When", "Name", "Action", "From"], rows)) }
    };
    Page::live(&app, "Actions", "Actions").show(content)
}
