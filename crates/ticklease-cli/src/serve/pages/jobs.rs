//! The first page: is anything wrong?

use axum::{extract::State, response::Response};
use maud::{Markup, html};
use ticklease::{JobStatus, Outcome};

use super::{
    layout::Page,
    parts::{badge, empty, job_link, moment, paged, search, table, tone},
    runs::{STRIP_ENTRIES, strip},
    words,
};
use crate::{
    output::{distinct, printable},
    report::{counted, relative},
    serve::{
        app::Shared,
        params::{Params, link},
        snapshot::{Health, Listed, Snapshot},
        source::Reading,
    },
};

pub(crate) async fn jobs(State(app): Shared, params: Params) -> Response {
    let Reading { snapshot, error } = app.source.reading();
    let (text, state) =
        (params.get("q").unwrap_or_default().trim(), params.get("state").unwrap_or_default());
    let sought = text.to_lowercase();
    let is_wanted = |job: &&Listed| {
        (state.is_empty() || job.health.as_str() == state)
            && (sought.is_empty() || job.lowercase_name.contains(&sought))
    };
    let found: Vec<&Listed> = snapshot.list.iter().filter(is_wanted).collect();
    let (shown, pager) = paged(found.len(), &params, "./", &[("q", text), ("state", state)]);
    let mut histories = Vec::new();
    for listed in &found[shown] {
        let (app, job) = (app.clone(), &snapshot.jobs[listed.index]);
        let name = job.name.clone();
        let history = tokio::spawn(async move { app.source.history(&name, STRIP_ENTRIES).await });
        histories.push((listed.health, job, history));
    }
    let mut rows = Vec::new();
    for (health, job, history) in histories {
        let history = history.await.ok().and_then(Result::ok);
        rows.push([
            html! { (job_link(&job.name)) @if let Some(why) = why(job, health) { small.why { (printable(&why)) } } },
            badge(health.as_str()),
            html! { @if let Some(history) = history { (strip(&history)) } },
            html! { span title=[job.schedule.as_deref().map(printable)] { (words::schedule(job.schedule.as_deref())) } },
            html! { @if let Some(next) = job.next_at { (moment(next, job.store_time)) } },
        ]);
    }
    let (verdict, class) = verdict(&snapshot, error.is_some());
    let content = html! {
        h1 class={ "verdict " (class) } { (verdict) }
        div.tools { (filters(&snapshot, text, state)) (search("./", text)) }
        @if snapshot.jobs.is_empty() {
            (empty("No job has started in this namespace. Is it the one that the service uses?"))
        } @else if rows.is_empty() {
            (empty("No job matches."))
        } @else {
            (table("jobs", ["Job", "State", "Recent runs", "Schedule", "Next tick"], rows.into_iter()))
        }
        (pager)
    };
    Page::live(&app, "Jobs", verdict).show(content)
}

fn verdict(snapshot: &Snapshot, is_stale: bool) -> (String, &'static str) {
    let troubled = snapshot.list.partition_point(|job| job.health.is_trouble());
    match troubled {
        _ if is_stale => ("The jobs as they were last seen".into(), "plain"),
        _ if snapshot.jobs.is_empty() => ("No jobs yet".into(), "plain"),
        0 => ("Nothing needs attention".into(), "good"),
        1 => ("1 job needs attention".into(), tone(snapshot.list[0].health.as_str())),
        _ => (format!("{troubled} jobs need attention"), tone(snapshot.list[0].health.as_str())),
    }
}

fn filters(snapshot: &Snapshot, text: &str, state: &str) -> Markup {
    let states = Health::ALL.map(|health| (health.as_str(), snapshot.count(health)));
    html! {
        nav.filters aria-label="States" {
            @for (word, count) in [("", snapshot.jobs.len())].into_iter().chain(states) {
                @if count > 0 || word == state {
                    a class=(tone(word)) href=(link("./", &[("q", text), ("state", word)]))
                        aria-current=[(word == state).then_some("true")] {
                        b { (count) } " " (if word.is_empty() { "in all" } else { word })
                    }
                }
            }
        }
    }
}

/// What is the matter, in one line.
fn why(job: &JobStatus, health: Health) -> Option<String> {
    let when = |time| relative(time, job.store_time);
    Some(match health {
        Health::Failing if job.problem.is_some() => job.problem.clone()?,
        Health::Failing => match job.last_run.as_ref()? {
            run if run.outcome == Outcome::Lost => {
                format!("{} died or lost the store", distinct(&run.owner))
            }
            run => run
                .error
                .as_deref()
                .and_then(|it| it.lines().next())
                .unwrap_or("It ended with no outcome")
                .into(),
        },
        Health::Overdue if job.holder.is_some() => {
            format!("A tick waits for {}", distinct(&job.holder.as_ref()?.owner))
        }
        Health::Overdue => format!("No replica came for the tick due {}", when(job.overdue_since?)),
        Health::Missed => {
            format!("Missed {}, up to {}", counted(job.missed, "tick"), when(job.missed_until?))
        }
        Health::Paused => {
            let pause = job.paused.as_ref()?;
            pause.reason.clone().unwrap_or_else(|| format!("Paused by {}", distinct(&pause.by)))
        }
        Health::Running => {
            let run = job.current_run.as_ref()?;
            format!("Started {} on {}", when(run.started), distinct(&run.owner))
        }
        Health::Ok if job.requested > 0 => counted(job.requested, "requested run"),
        Health::Ok => return None,
    })
}
