//! What is around every page.

use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::parts::{sentence, time};
use crate::{
    output::{distinct, printable},
    report,
    serve::{app::App, params::Params, refusal::Refusal, source::Reading},
};

const STYLE: &str = include_str!("../assets/style.css");
const ICON: &str = "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E\
    %3Crect width='16' height='16' rx='4' fill='%232458d3'/%3E\
    %3Cpath d='M4 8.5l3 3 5-7' fill='none' stroke='white' stroke-width='2'/%3E%3C/svg%3E";
const TABS: [(&str, &str); 6] = [
    ("Jobs", "./"),
    ("Leases", "leases"),
    ("Leaders", "leaders"),
    ("Semaphores", "semaphores"),
    ("Doctor", "doctor"),
    ("Actions", "actions"),
];

pub(super) fn document(title: &str, body: Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · ticklease" }
                link rel="icon" href=(ICON);
                style { (PreEscaped(STYLE)) }
            }
            body { (body) }
        }
    };
    Html(page.into_string()).into_response()
}

/// The script puts each element that has `data-live` and an id in place of its older self.
pub(super) struct Page<'a> {
    app: &'a App,
    tab: &'a str,
    title: String,
    is_live: bool,
    notice: Option<String>,
}

impl<'a> Page<'a> {
    /// A page that refreshes itself.
    pub(super) fn live(app: &'a App, tab: &'a str, title: impl Into<String>) -> Self {
        Self { app, tab, title: title.into(), is_live: true, notice: None }
    }

    pub(super) fn still(app: &'a App, tab: &'a str, title: impl Into<String>) -> Self {
        Self { is_live: false, ..Self::live(app, tab, title) }
    }

    /// Says what the action that led here has done. The address names it, and holds no text.
    pub(super) fn after_action(self, params: &Params) -> Self {
        let records = self.app.journal.records();
        let done =
            params.get("done").and_then(|at| records.iter().find(|it| it.at.to_string() == at));
        Self { notice: done.map(|record| printable(&record.text)), ..self }
    }

    pub(super) fn show(self, content: Markup) -> Response {
        let (access, source) = (&self.app.access, &self.app.source);
        let Reading { snapshot, error } = source.reading();
        let namespace = distinct(&report::namespace(&source.client));
        let body = html! {
            a.skip href="#main" { "Skip to the content" }
            header {
                a.brand href="./" { "ticklease" }
                span.namespace title="Namespace" { (namespace) }
                nav aria-label="Pages" {
                    @for (tab, address) in TABS {
                        @if tab != "Actions" || access.allows_actions {
                            a href=(address) aria-current=[(tab == self.tab).then_some("page")] { (tab) }
                        }
                    }
                }
                @if access.has_token() {
                    form method="post" action="sign-out" { button.quiet { "Sign out" } }
                }
            }
            main id="main" data-refresh=[self.is_live.then(|| source.refresh.as_millis())] {
                p.banner.bad id="offline" role="alert" hidden {
                    strong { "The dashboard's server does not answer." } " This page may be out of date."
                }
                div id="store" data-live role="alert" {
                    @if let Some(error) = error {
                        p.banner.bad {
                            strong { "The store cannot be read." } " What you see is from "
                            (time(snapshot.store_time)) ". " (sentence(&Refusal::from(error).message))
                        }
                    }
                }
                @if let Some(notice) = &self.notice { p.banner.good role="status" { (notice) } }
                @if self.is_live { div id="content" data-live { (content) } } @else { (content) }
            }
            footer id="footer" data-live {
                span { (printable(source.client.store())) }
                span { "Read " (time(snapshot.store_time)) }
                span { "Times are in " span data-zone { "UTC" } }
                @if !access.allows_actions { span { "Read-only" } }
            }
            script src="app.js" {}
        };
        document(&format!("{} · {namespace}", self.title), body)
    }
}

pub(crate) fn refused(app: &App, refusal: &Refusal) -> Response {
    let title = match refusal.status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::SERVICE_UNAVAILABLE => "The store has failed",
        _ => "That cannot be done",
    };
    let content = html! {
        section.card.narrow {
            h1 { (title) }
            p { (sentence(&refusal.message)) }
            p { a href="./" { "All jobs" } }
        }
    };
    (refusal.status, Page::still(app, "", title).show(content)).into_response()
}

pub(crate) async fn not_found() -> impl IntoResponse {
    Refusal::new(StatusCode::NOT_FOUND, "there is no such page")
}
