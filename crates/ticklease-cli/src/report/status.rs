//! The table of `status`, and the notes that say why a job has not run.

use std::fmt::Write;

use ticklease::{Client, Holder, JobState, JobStatus, Outcome, Timestamp};

use super::{Table, heading, relative, roughly};
use crate::output::printable;

pub(crate) fn status(
    client: &Client,
    prefix: &str,
    now: Timestamp,
    jobs: &[JobStatus],
    leases: &[Holder],
) -> String {
    let mut heading = heading(client);
    heading.row(["Time", &format!("{now:.0}")]);
    let mut text = heading.to_string();
    if jobs.is_empty() {
        let which = if prefix.is_empty() {
            String::new()
        } else {
            format!(" whose name starts with {prefix:?}")
        };
        let _ = writeln!(
            text,
            "\nNo job{} has started in this namespace. Is it the one that the service uses?",
            printable(&which)
        );
    } else {
        let _ = write!(text, "\n{}", job_table(jobs));
    }
    let mut explained = Table::default();
    for job in jobs {
        notes(job).into_iter().for_each(|note| explained.row([format!("{}:", job.name), note]));
    }
    for section in [explained.to_string(), lease_table(leases, now)] {
        if !section.is_empty() {
            let _ = write!(text, "\n{section}");
        }
    }
    text
}

fn job_table(jobs: &[JobStatus]) -> Table {
    let mut table = Table::default();
    table.row([
        "JOB",
        "SCHEDULE",
        "STATE",
        "LAST RUN",
        "OWNER",
        "TOOK",
        "OUTCOME",
        "LAST SUCCESS",
        "NEXT TICK",
    ]);
    for job in jobs {
        let (run, when) = (job.last_run.as_ref(), |time| relative(time, job.store_time));
        let cells = [
            Some(job.name.clone()),
            job.schedule.clone(),
            Some(job.state.as_str().into()),
            run.map(|run| when(run.started)),
            run.map(|run| run.owner.clone()),
            run.and_then(|run| run.duration()).map(roughly),
            run.map(|run| run.outcome.as_str().into()),
            job.last_success.as_ref().and_then(|run| run.ended).map(when),
            job.next_at.map(when),
        ];
        table.row(cells.map(|cell| cell.unwrap_or_else(|| "-".into())));
    }
    table
}

fn lease_table(leases: &[Holder], now: Timestamp) -> String {
    let mut table = Table::default();
    table.row(["KEY", "HOLDER", "FENCE", "SINCE", "EXPIRES", "LABEL"]);
    for lease in leases {
        let expires = relative(lease.until, now) + if lease.revoked { " (revoked)" } else { "" };
        table.row([
            &lease.key,
            &lease.owner,
            &lease.fence.to_string(),
            &relative(lease.since, now),
            &expires,
            &lease.label,
        ]);
    }
    if leases.is_empty() { String::new() } else { table.to_string() }
}

/// Whatever keeps the job from running or succeeding, each with what to do about it.
pub(crate) fn notes(job: &JobStatus) -> Vec<String> {
    let when = |time| relative(time, job.store_time);
    let mut notes: Vec<String> =
        job.problem.iter().map(|problem| format!("cannot run: {problem}")).collect();
    notes.extend(job.paused.iter().map(|pause| {
        format!("paused by {} {}; `ticklease resume` lifts that", pause.by, when(pause.at))
    }));
    match (&job.holder, job.overdue_since) {
        (Some(holder), Some(due)) if job.state == JobState::Running => notes.push(format!(
            "the tick of {due:.0} waits for the run that {} began {}; `ticklease revoke` ends that run",
            holder.owner, when(holder.since),
        )),
        (Some(holder), _) if job.state != JobState::Running => notes.push(format!(
            "no tick starts while {} holds a plain lease on this name (or a forgotten run), taken {}; `ticklease revoke` ends it",
            holder.owner, when(holder.since),
        )),
        (_, Some(due)) if job.problem.is_none() => notes.push(format!(
            "no replica has asked for the tick of {due:.0} ({}); check that one is up, on this store and namespace",
            when(due),
        )),
        _ => {}
    }
    if let Some(run) = &job.last_run {
        let attempt = format!("attempt {} at the tick of {:.0}", run.attempt, run.tick);
        notes.extend(match run.outcome {
            Outcome::Failure => Some(format!(
                "{attempt} failed: {}",
                run.error.as_deref().unwrap_or("no reason was given")
            )),
            Outcome::Abandoned => Some(format!("{attempt} was given back with no outcome")),
            Outcome::Lost => {
                Some(format!("{attempt} never finished: {} died or lost the store", run.owner))
            }
            _ => None,
        });
    }
    notes
}
