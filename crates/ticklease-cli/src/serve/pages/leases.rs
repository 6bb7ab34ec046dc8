//! Who holds what: leases, leaders and semaphores.

use axum::{extract::State, response::Response};
use maud::{Markup, html};
use ticklease::{Holder, Member, Permit};

use super::{
    layout::Page,
    parts::{badge, empty, job_link, moment, name, paged, search, sentence, table, time},
};
use crate::{
    report::relative,
    serve::{
        app::{App, Shared},
        params::{Params, link},
        refusal::Refusal,
    },
};

fn label(text: &str) -> Markup {
    html! { @if !text.is_empty() { (name(text)) } }
}

fn revocation(app: &App, key: &str, fence: &str, is_revoked: bool) -> Markup {
    html! {
        @if is_revoked {
            (badge("revoked"))
        } @else if app.access.allows_actions {
            a href=(link("confirm", &[("action", "revoke"), ("key", key), ("fence", fence)])) { "Revoke" }
        }
    }
}

pub(crate) async fn leases(State(app): Shared, params: Params) -> Response {
    let snapshot = app.source.reading().snapshot;
    let (text, now) = (params.get("q").unwrap_or_default().trim(), snapshot.store_time);
    let sought = text.to_lowercase();
    let is_wanted =
        |lease: &&Holder| sought.is_empty() || lease.key.to_lowercase().contains(&sought);
    let found: Vec<&Holder> = snapshot.leases.iter().filter(is_wanted).collect();
    let (shown, pager) = paged(found.len(), &params, "leases", &[("q", text)]);
    let rows = found[shown].iter().map(|lease| {
        [
            if snapshot.job(&lease.key).is_some() {
                job_link(&lease.key)
            } else {
                html! { b { (name(&lease.key)) } }
            },
            name(&lease.owner),
            label(&lease.label),
            html! { span.whole { (lease.fence) } },
            moment(lease.since, now),
            html! { span.whole { (relative(lease.until, now)) } },
            revocation(&app, &lease.key, &lease.fence.to_string(), lease.revoked),
        ]
    });
    let content = html! {
        div.heading { h1 { "Leases" } (search("leases", text)) }
        @if found.is_empty() {
            (empty(if text.is_empty() { "No key is held." } else { "No held key matches." }))
        } @else {
            (table("leases", ["Key", "Holder", "Label", "Fence", "Since", "Expires", ""], rows))
        }
        (pager)
    };
    Page::live(&app, "Leases", "Leases").after_action(&params).show(content)
}

pub(crate) async fn leaders(State(app): Shared, params: Params) -> Response {
    let elections = app.source.elections().await;
    let row = |member: &Member| {
        let role = badge(if member.is_leader { "leader" } else { "candidate" });
        [name(&member.owner), role, label(&member.label), time(member.since)]
    };
    let content = html! {
        h1 { "Leaders" }
        @match &elections {
            Err(error) => (empty(&sentence(&Refusal::from(error.clone()).message))),
            Ok(elections) if elections.is_empty() => (empty("No election has a candidate.")),
            Ok(elections) => {
                @let (shown, pager) = paged(elections.len(), &params, "leaders", &[]);
                @for (election, members) in &elections[shown] {
                    h2 { (name(election)) @if !members.iter().any(|it| it.is_leader) { " has no leader" } }
                    (table("members", ["Member", "Role", "Label", "Since"], members.iter().map(row)))
                }
                (pager)
            }
        }
    };
    Page::live(&app, "Leaders", "Leaders").show(content)
}

pub(crate) async fn semaphores(State(app): Shared, params: Params) -> Response {
    let snapshot = app.source.reading().snapshot;
    let (shown, pager) = paged(snapshot.semaphores.len(), &params, "semaphores", &[]);
    let row = |state, permit: &Permit| {
        [
            name(&permit.owner),
            badge(state),
            label(&permit.label),
            html! { (permit.take) },
            moment(permit.since, snapshot.store_time),
            // A permit's key has its fence in it.
            revocation(&app, &permit.key, "", permit.revoked),
        ]
    };
    let content = html! {
        h1 { "Semaphores" }
        @if snapshot.semaphores.is_empty() { (empty("No permit is held or waited for.")) }
        @for semaphore in &snapshot.semaphores[shown] {
            div.heading {
                h2 { (name(&semaphore.name)) }
                span.muted { (semaphore.taken) " of " (semaphore.permits) " taken, " (semaphore.waiters.len()) " waiting" }
            }
            @let holders = semaphore.holders.iter().map(|permit| row("held", permit));
            @let waiters = semaphore.waiters.iter().map(|permit| row("waiting", permit));
            (table("members", ["Owner", "State", "Label", "Permits", "Since", ""], holders.chain(waiters)))
        }
        (pager)
    };
    Page::live(&app, "Semaphores", "Semaphores").show(content)
}
