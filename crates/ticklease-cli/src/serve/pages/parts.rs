//! Pieces that several pages have.

use std::ops::Range;

use maud::{Markup, html};
use ticklease::Timestamp;

use crate::{
    output::{distinct, printable},
    report::relative,
    serve::params::{Params, link},
};

const ROWS_PER_PAGE: usize = 50;

/// In UTC, until the script has put it in the reader's zone.
pub(super) fn time(time: Timestamp) -> Markup {
    html! { time datetime=(format!("{time:.3}")) title=(time) { (time.strftime("%F %T UTC")) } }
}

/// With how far off it is below.
pub(super) fn moment(at: Timestamp, now: Timestamp) -> Markup {
    html! { (time(at)) small { (relative(at, now)) } }
}

/// A name, an owner or a label, in which no character is hidden or reorders what is around it.
pub(super) fn name(name: &str) -> Markup {
    html! { bdi { (distinct(name)) } }
}

pub(super) fn job_link(job: &str) -> Markup {
    html! { a.name href=(link("job", &[("name", job)])) { (name(job)) } }
}

/// Stored text of several lines, such as a stack trace.
pub(super) fn lines(text: &str) -> Markup {
    let lines: Vec<_> = text.lines().map(|line| printable(&line.replace('\t', "    "))).collect();
    html! { pre { (lines.join("\n")) } }
}

/// One of the library's messages, as a sentence.
pub(super) fn sentence(message: &str) -> String {
    let mut text = printable(message.trim_end_matches('.')) + ".";
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    text
}

/// The class that gives a state or an outcome its colour.
pub(super) fn tone(word: &str) -> &'static str {
    match word {
        "ok" | "success" | "leader" | "held" => "good",
        "failing" | "failure" | "abandoned" | "lost" | "error" | "revoked" => "bad",
        "overdue" | "missed" | "warning" => "warn",
        "running" | "handed_over" => "busy",
        _ => "plain",
    }
}

pub(super) fn badge(word: &str) -> Markup {
    html! { span class={ "badge " (tone(word)) } { (printable(word).replace('_', " ")) } }
}

pub(super) fn empty(text: &str) -> Markup {
    html! { p.card.empty { (text) } }
}

/// On a narrow screen each row becomes a card, and each cell gets its column's title.
pub(super) fn table<const N: usize>(
    class: &str,
    titles: [&str; N],
    rows: impl Iterator<Item = [Markup; N]>,
) -> Markup {
    html! {
        table class=(class) {
            thead { tr { @for title in titles { th scope="col" { (title) } } } }
            tbody {
                @for row in rows {
                    tr {
                        @for (title, cell) in titles.into_iter().zip(row) {
                            td data-title=(title) { @if !cell.0.is_empty() { div { (cell) } } }
                        }
                    }
                }
            }
        }
    }
}

/// The rows that the request asks for, and links to the others, which keep the parameters `kept`.
pub(super) fn paged(
    total: usize,
    params: &Params,
    page: &str,
    kept: &[(&str, &str)],
) -> (Range<usize>, Markup) {
    let last = total.div_ceil(ROWS_PER_PAGE).max(1);
    let number = params.get("page").and_then(|it| it.parse().ok()).unwrap_or(1).clamp(1, last);
    let rows = (number - 1) * ROWS_PER_PAGE..total.min(number * ROWS_PER_PAGE);
    let to = |number: usize| link(page, &[kept, &[("page", number.to_string().as_str())]].concat());
    let links = html! {
        @if last > 1 {
            nav.pager aria-label="More rows" {
                @if number > 1 { a.button href=(to(number - 1)) rel="prev" { "Previous" } }
                span { (rows.start + 1) " to " (rows.end) " of " (total) }
                @if number < last { a.button href=(to(number + 1)) rel="next" { "Next" } }
            }
        }
    };
    (rows, links)
}

pub(super) fn search(page: &str, text: &str) -> Markup {
    html! {
        form.search role="search" action=(page) {
            input id="search" type="search" name="q" value=(text) placeholder="Search by name" aria-label="Search by name";
            button { "Search" }
        }
    }
}
