//! Pictures of a history. Both have the newest entry on the right.

use std::time::Duration;

use maud::{Markup, html};
use ticklease::{HistoryEntry, Timestamp};

use super::parts::{name, time, tone};
use crate::{
    output::{distinct, printable},
    report::{counted, roughly},
};

pub(super) const STRIP_ENTRIES: usize = 20;
const TIMELINE_ENTRIES: usize = 60;
/// Further owners share a lane.
const MOST_LANES: usize = 6;

fn summary(entry: &HistoryEntry) -> String {
    let facts = [
        Some(format!("{:.0}", entry.tick)),
        Some(printable(&entry.outcome)),
        (entry.count > 1).then(|| counted(entry.count, "tick")),
        entry.duration().map(roughly),
        entry.owner.as_deref().map(distinct),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// For a reader who does not see the picture.
fn tally(entries: &[HistoryEntry]) -> String {
    let mut counts = std::collections::BTreeMap::<&str, u64>::new();
    entries.iter().for_each(|entry| *counts.entry(&entry.outcome).or_default() += entry.count);
    let counts: Vec<_> =
        counts.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
    format!(
        "Recent runs: {}",
        if counts.is_empty() { "none".into() } else { printable(&counts.join(", ")) }
    )
}

pub(super) fn strip(entries: &[HistoryEntry]) -> Markup {
    html! {
        span.strip role="img" aria-label=(tally(entries)) {
            @for _ in entries.len()..STRIP_ENTRIES { i {} }
            @for entry in entries.iter().rev() { i class=(tone(&entry.outcome)) title=(summary(entry)) {} }
        }
    }
}

/// The owner without its process id, which changes with each call from a timer.
fn host(entry: &HistoryEntry) -> Option<&str> {
    let owner = entry.owner.as_deref()?;
    Some(
        owner
            .rsplit_once(':')
            .filter(|(_, pid)| pid.parse::<u32>().is_ok())
            .map_or(owner, |it| it.0),
    )
}

fn length(entry: &HistoryEntry, now: Timestamp) -> Option<Duration> {
    let so_far = || now.duration_since(entry.started?).try_into().ok();
    if entry.outcome == "running" { so_far() } else { entry.duration() }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
enum Lane<'a> {
    Host(&'a str),
    Others,
    Nobody,
}

/// A lane for each host, and in it a bar for each run, as high as the run was long.
pub(super) fn timeline(entries: &[HistoryEntry], now: Timestamp) -> Markup {
    let entries = &entries[..entries.len().min(TIMELINE_ENTRIES)];
    let (Some(newest), Some(oldest)) = (entries.first(), entries.last()) else { return html! {} };
    let mut lanes = Vec::new();
    let place = |entry| {
        let own = host(entry).map_or(Lane::Nobody, Lane::Host);
        let has_room = own == Lane::Nobody || lanes.contains(&own) || lanes.len() < MOST_LANES;
        let lane = if has_room { own } else { Lane::Others };
        if !lanes.contains(&lane) {
            lanes.push(lane);
        }
        (lane, entry)
    };
    let placed: Vec<(Lane<'_>, &HistoryEntry)> = entries.iter().map(place).collect();
    lanes.sort();
    let longest = entries.iter().filter_map(|entry| length(entry, now)).max().unwrap_or_default();
    let height = |entry| {
        let share = length(entry, now)
            .map_or(1.0, |it| it.as_secs_f64() / longest.as_secs_f64().max(0.001));
        format!("height:{:.0}%", 100.0 * share)
    };
    html! {
        figure.card.timeline {
            div.lanes role="img" aria-label=(tally(entries)) {
                @for lane in lanes {
                    span.owner {
                        @match lane {
                            Lane::Host(host) => (name(host)),
                            Lane::Others => "other hosts",
                            Lane::Nobody => "no run",
                        }
                    }
                    span.lane {
                        @for _ in entries.len()..STRIP_ENTRIES { span {} }
                        @for (own, entry) in placed.iter().rev() {
                            span {
                                @if *own == lane { i class=(tone(&entry.outcome)) style=(height(entry)) title=(summary(entry)) {} }
                            }
                        }
                    }
                }
            }
            figcaption {
                span { (time(oldest.started.unwrap_or(oldest.tick))) " to " (time(newest.started.unwrap_or(newest.last_tick))) }
                span { "A full bar is " (roughly(longest)) }
                span.legend {
                    @for word in ["success", "failure", "missed", "running"] { span { i class=(tone(word)) {} (word) } }
                }
            }
        }
    }
}
