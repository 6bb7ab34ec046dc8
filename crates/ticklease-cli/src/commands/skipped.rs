//! What `tick` says when it has run nothing.

use ticklease::{Job, Skip, SkipReason};

use crate::{
    exit::{self, Exit, Result},
    time::zone_name,
};

pub(super) fn explain(job: &Job, skip: &Skip, catches_up: bool) -> Result {
    let (name, schedule, now) = (job.name(), job.schedule(), skip.store_time);
    if let Some(retry) = skip.retry_at {
        let message = format!(
            "a tick of {name:?} has failed, and its next attempt may start at {retry:.0}; \
             the store's time is {now:.0}"
        );
        return Err(Exit::new(exit::NOT_DUE, message));
    }
    // A job with no ticks is asked for its requests, and mostly has none.
    let Some(next) = skip.next_at.filter(|_| skip.reason == SkipReason::NotDue) else {
        match &skip.hint {
            Some(hint) => tracing::warn!(job = name, %schedule, "{hint}"),
            None => tracing::info!(job = name, "skipped: {skip}"),
        }
        return Ok(exit::OK);
    };
    let cure = match skip.hint.as_deref() {
        // The hint of a late call opens with the times, which the message has too.
        Some(hint) if hint.starts_with("no tick is due") => format!(
            "{}, or raise {}; --force runs the last tick now",
            hint.split_once("; ").map_or(hint, |(_, cure)| cure),
            if catches_up { "--catch-up" } else { "--late" },
        ),
        Some(hint) => hint.into(),
        None => {
            "the last tick came before the job's start, or was given up; --force runs it now".into()
        }
    };
    let message = format!(
        "no tick of {name:?} ({schedule}) is due: the store's time is {now:.0}, the zone is {}, and the next \
         tick is at {next}; {cure}",
        zone_name(schedule),
    );
    Err(Exit::new(exit::NOT_DUE, message))
}
