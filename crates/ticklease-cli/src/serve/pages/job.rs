//! One job: how it stands, and its runs.

use axum::extract::State;
use maud::{Markup, html};
use ticklease::{HistoryEntry, JobStatus};

use super::{
    layout::Page,
    parts::{badge, empty, lines, moment, name, paged, sentence, table, time, tone},
    runs::timeline,
    words,
};
use crate::{
    output::{distinct, printable},
    report::{counted, has_failed, notes, relative, roughly},
    serve::{
        app::Shared,
        params::{Params, link},
        refusal::{Refusal, Served},
        snapshot::Health,
    },
};

const MOST_ENTRIES: usize = 500;

pub(crate) async fn job(State(app): Shared, params: Params) -> Served {
    let wanted = params.required("name")?;
    let job = match app.source.job(wanted).await {
        Ok(job) => job.ok_or_else(|| Refusal::unknown_job(wanted))?,
        Err(error) => app.source.reading().snapshot.job(wanted).cloned().ok_or(error)?,
    };
    let history = app.source.history(wanted, MOST_ENTRIES).await;
    let may_act = app.access.allows_actions;
    let content = html! {
        div.heading {
            h1 { (name(&job.name)) " " (badge(Health::of(&job).as_str())) }
            @if may_act { (actions(&job)) }
        }
        (failure(&job, may_act))
        (facts(&job))
        (advice(&job))
        h2 { "Runs" }
        @match &history {
            Err(error) => (empty(&sentence(&format!("the history cannot be read: {}", Refusal::from(error.clone()).message)))),
            Ok(entries) if entries.is_empty() => (empty("It has not run yet, or it keeps no history.")),
            Ok(entries) => { (timeline(entries, job.store_time)) (runs(&job, entries, &params, may_act)) }
        }
    };
    Ok(Page::live(&app, "Jobs", distinct(&job.name)).after_action(&params).show(content))
}

fn confirm(action: &str, job: &JobStatus, more: &[(&str, &str)]) -> String {
    link("confirm", &[&[("action", action), ("name", job.name.as_str())][..], more].concat())
}

fn actions(job: &JobStatus) -> Markup {
    html! {
        div.actions {
            a.button href=(confirm("trigger", job, &[])) { "Run now" }
            @if job.next_at.is_some() { a.button href=(confirm("past", job, &[])) { "Run a past tick" } }
            @if job.paused.is_some() {
                a.button href=(confirm("resume", job, &[])) { "Resume" }
            } @else {
                a.button href=(confirm("pause", job, &[])) { "Pause" }
            }
            @if let Some(holder) = &job.holder {
                @let fence = holder.fence.to_string();
                a.button href=(link("confirm", &[("action", "revoke"), ("key", &job.name), ("fence", &fence)])) { "Revoke" }
            }
        }
    }
}

fn failure(job: &JobStatus, may_act: bool) -> Markup {
    let Some(run) = job.last_run.as_ref().filter(|_| has_failed(job)) else { return html! {} };
    let is_seen_to = job.retry_at.is_some() || job.requested > 0;
    // A forced run can fail at a tick that had succeeded, which is then not offered again.
    let has_succeeded = job.last_success.as_ref().is_some_and(|success| success.tick == run.tick);
    html! {
        section.card.failure {
            div.heading {
                h2 { "The tick of " (time(run.tick)) " failed on " (name(&run.owner)) }
                @if may_act && job.next_at.is_some() && !is_seen_to && !has_succeeded {
                    a.button.primary href=(confirm("past", job, &[("at", &run.tick.to_string())])) { "Run this tick again" }
                }
            }
            (lines(run.error.as_deref().unwrap_or("The run ended with no outcome: its replica may have died.")))
        }
    }
}

fn facts(job: &JobStatus) -> Markup {
    let now = job.store_time;
    let counted_since = |count, noun, since: Option<_>| {
        html! { (counted(count, noun)) @if let Some(since) = since { small { "since " (time(since)) } } }
    };
    let schedule = html! {
        (words::schedule(job.schedule.as_deref()))
        @if let Some(text) = &job.schedule { small { code { (printable(text)) } } }
    };
    let last_success = job.last_success.as_ref().and_then(|run| run.ended);
    let facts = [
        ("Schedule", Some(schedule)),
        ("Next tick", job.next_at.map(|next| moment(next, now))),
        ("Last success", Some(last_success.map_or(html! { "Never" }, |ended| moment(ended, now)))),
        ("Held by", job.holder.as_ref().map(|it| html! { (name(&it.owner)) small { "taken " (relative(it.since, now)) } })),
        ("Paused", job.paused.as_ref().map(|pause| html! {
            (printable(pause.reason.as_deref().unwrap_or("No reason was given")))
            small { "by " (name(&pause.by)) @if let Some(until) = pause.until { ", until " (time(until)) } }
        })),
        ("Next attempt", job.retry_at.map(|retry| moment(retry, now))),
        ("Catches up", job.catch_up.as_ref().map(|window| html! { "Within " (window) })),
        ("Owed", Some(counted_since(job.owed, "tick", job.owed_since))),
        ("Requested", Some(counted_since(job.requested, "run", job.requested_since))),
        ("Missed", (job.missed > 0).then(|| counted_since(job.missed, "tick", job.missed_from))),
    ];
    html! {
        dl.card.facts {
            @for (title, fact) in facts { @if let Some(fact) = fact { div { dt { (title) } dd { (fact) } } } }
        }
    }
}

/// The notes of `status`. A failure is already shown above them, so they then start folded.
fn advice(job: &JobStatus) -> Markup {
    let notes = notes(job);
    html! {
        @if !notes.is_empty() {
            details.card id="notes" open[job.problem.is_some() || job.overdue_since.is_some()] {
                summary { "Notes, and the commands that help" }
                ul { @for note in &notes { li { (sentence(note)) } } }
            }
        }
    }
}

fn runs(job: &JobStatus, entries: &[HistoryEntry], params: &Params, may_act: bool) -> Markup {
    let (shown, pager) = paged(entries.len(), params, "job", &[("name", &job.name)]);
    let row = |index: usize| {
        let entry = &entries[index];
        let is_latest = !entries[..index]
            .iter()
            .any(|later| later.tick == entry.tick && later.count >= entry.count);
        let can_repeat =
            may_act && is_latest && !entry.extra && matches!(tone(&entry.outcome), "bad" | "warn");
        let (at, until) = (
            entry.tick.to_string(),
            if entry.count > 1 { entry.last_tick.to_string() } else { String::new() },
        );
        [
            html! {
                (time(entry.tick))
                @if entry.count > 1 { small { (counted(entry.count, "tick")) ", up to " (time(entry.last_tick)) } }
                @if entry.extra { small { "an extra run" } }
                @else if entry.cause != "schedule" { small { "by " (printable(&entry.cause).replace('_', "-")) } }
                @if entry.attempt > 1 { small { "attempt " (entry.attempt) } }
            },
            badge(&entry.outcome),
            html! { @if let Some(owner) = &entry.owner { (name(owner)) } },
            html! { @if let Some(started) = entry.started { (time(started)) } },
            html! { @if let Some(took) = entry.duration() { span.whole { (roughly(took)) } } },
            html! {
                @if let Some(error) = &entry.error { (lines(error)) }
                @if can_repeat {
                    a href=(confirm("past", job, &[("at", &at), ("until", &until)])) {
                        @if entry.attempt > 0 { "Run again" } @else { "Make up for it" }
                    }
                }
            },
        ]
    };
    html! { (table("runs", ["Tick", "Outcome", "Owner", "Started", "Took", "Detail"], shown.map(row))) (pager) }
}
