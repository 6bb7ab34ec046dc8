//! The tables of `status`.

use std::io::{self, BufWriter, Write};

use ticklease::{Client, Holder, JobStatus, SemaphoreStatus, Timestamp};

use super::{Table, heading, is_handed_over, notes, relative, roughly};
use crate::{
    echo,
    output::{distinct, printable},
};

pub(crate) struct Tables {
    jobs: Table,
    notes: Table,
    leases: Table,
    semaphores: Table,
    permits: Table,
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
            semaphores: Table::titled(&["SEMAPHORE", "PERMITS", "TAKEN", "WAITING"]),
            permits: Table::titled(&[
                "PERMIT", "STATE", "OWNER", "TAKE", "SINCE", "EXPIRES", "LABEL",
            ]),
        }
    }

    pub(crate) fn add_job(&mut self, job: &JobStatus) {
        let run = job.current_run.as_ref().or(job.last_run.as_ref());
        let when = |time| relative(time, job.store_time);
        let name = distinct(&job.name);
        notes(job).into_iter().for_each(|note| self.notes.row([format!("{name}:"), note]));
        let cells = [
            Some(name),
            job.schedule.clone(),
            Some(job.state.as_str().into()),
            run.map(|run| when(run.started)),
            run.map(|run| distinct(&run.owner)),
            run.and_then(|run| run.duration()).map(roughly),
            run.map(|run| {
                if is_handed_over(run) { &run.outcome_name } else { run.outcome.as_str() }.into()
            }),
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

    pub(crate) fn add_semaphore(&mut self, semaphore: &SemaphoreStatus, now: Timestamp) {
        self.semaphores.row([
            distinct(&semaphore.name),
            semaphore.permits.to_string(),
            semaphore.taken.to_string(),
            semaphore.waiters.len().to_string(),
        ]);
        for (state, permits) in [("held", &semaphore.holders), ("waiting", &semaphore.waiters)] {
            for permit in permits {
                self.permits.row([
                    distinct(&permit.key),
                    state.into(),
                    distinct(&permit.owner),
                    permit.take.to_string(),
                    relative(permit.since, now),
                    relative(permit.until, now) + if permit.revoked { " (revoked)" } else { "" },
                    distinct(&permit.label),
                ]);
            }
        }
    }

    pub(crate) fn print(self, client: &Client, prefix: &str, now: Timestamp) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        let mut heading = heading(client);
        heading.row(["Time", &format!("{now:.0}")]);
        heading.write(&mut out)?;
        if self.jobs.is_empty() && self.semaphores.is_empty() {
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
        for table in [self.jobs, self.notes, self.leases, self.semaphores, self.permits] {
            if !table.is_empty() {
                writeln!(out)?;
                table.write(&mut out)?;
            }
        }
        out.flush()
    }
}
