//! The tables of `status`, and the notes that say why a job has not run.

use std::io::{self, BufWriter, Write};

use ticklease::{Client, Holder, JobState, JobStatus, Outcome, Timestamp};

use super::{Table, heading, relative, roughly};
use crate::{
    echo,
    output::{distinct, printable},
};

pub(crate) struct Tables {
    jobs: Table,
    notes: Table,
    leases: Table,
}

impl Tables {
    pub(crate) fn new() -> Self {
        Self {
            jobs: Table::titled(&[
                "JOB",
                "SCHEDULE",
                "STATE",
                "LAST RUN",
                "OWNER",
                "TOOK",
                "OUTCOME",
                "LAST SUCCESS",
                "NEXT TICK",
            ]),
            notes: Table::default(),
            leases: Table::titled(&["KEY", "HOLDER", "FENCE", "SINCE", "EXPIRES", "LABEL"]),
        }
    }

    pub(crate) fn add_job(&mut self, job: &JobStatus) {
        let (run, when) = (job.last_run.as_ref(), |time| relative(time, job.store_time));
        let name = distinct(&job.name);
        notes(job).into_iter().for_each(|note| self.notes.row([format!("{name}:"), note]));
        let cells = [
            Some(name),
            job.schedule.clone(),
            Some(job.state.as_str().into()),
            run.map(|run| when(run.started)),
            run.map(|run| distinct(&run.owner)),
            run.and_then(|run| run.duration()).map(roughly),
            run.map(|run| run.outcome.as_str().into()),
            job.last_success.as_ref().and_then(|run| run.ended).map(when),
            job.next_at.map(when),
        ];
        self.jobs.row(cells.map(|cell| cell.unwrap_or_else(|| "-".into())));
    }

    pub(crate) fn add_lease(&mut self, lease: &Holder, now: Timestamp) {
        self.leases.row([
            distinct(&lease.key),
            distinct(&lease.owner),
            lease.fence.to_string(),
            relative(lease.since, now),
            relative(lease.until, now) + if lease.revoked { " (revoked)" } else { "" },
            distinct(&lease.label),
        ]);
    }

    pub(crate) fn print(self, client: &Client, prefix: &str, now: Timestamp) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        let mut heading = heading(client);
        heading.row(["Time", &format!("{now:.0}")]);
        heading.write(&mut out)?;
        if self.jobs.is_empty() {
            let which = if prefix.is_empty() {
                String::new()
            } else {
                format!(" whose name starts with {:?}", echo::hide(prefix))
            };
            writeln!(
                out,
                "\nNo job{} has started in this namespace. Is it the one that the service uses?",
                printable(&which)
            )?;
        }
        for table in [self.jobs, self.notes, self.leases] {
            if !table.is_empty() {
                writeln!(out)?;
                table.write(&mut out)?;
            }
        }
        out.flush()
    }
}

/// Whatever keeps the job from running or succeeding, each with what to do about it.
pub(crate) fn notes(job: &JobStatus) -> Vec<String> {
    let when = |time| relative(time, job.store_time);
    let mut notes: Vec<String> =
        job.problem.iter().map(|problem| format!("cannot run: {problem}")).collect();
    notes.extend(job.paused.iter().map(|pause| {
        format!(
            "paused by {} {}; `ticklease resume` lifts that",
            distinct(&pause.by),
            when(pause.at)
        )
    }));
    match (&job.holder, job.overdue_since) {
        (Some(holder), Some(due)) if job.state == JobState::Running => notes.push(format!(
            "the tick of {due:.0} waits for the run that {} began {}; `ticklease revoke` ends that run",
            distinct(&holder.owner), when(holder.since),
        )),
        (Some(holder), _) if job.state != JobState::Running => notes.push(format!(
            "no tick starts while {} holds a plain lease on this name (or a forgotten run), taken {}; `ticklease revoke` ends it",
            distinct(&holder.owner), when(holder.since),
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
            Outcome::Lost => Some(format!(
                "{attempt} never finished: {} died or lost the store",
                distinct(&run.owner)
            )),
            Outcome::Running | Outcome::Success => None,
            _ => Some(format!("{attempt} has an outcome that only a later ticklease can show")),
        });
    }
    notes
}
