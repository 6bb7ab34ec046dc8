//! The notes that say why a job has not run, each with the command that helps.

use ticklease::{JobState, JobStatus, Outcome, Run};

use super::{counted, is_handed_over, relative};
use crate::{advice::command, output::distinct};

/// The most ticks that one trigger takes.
const TICKS_PER_TRIGGER: u64 = 1000;

pub(crate) fn notes(job: &JobStatus) -> Vec<String> {
    let problem = job.problem.as_ref().map(|problem| format!("cannot run: {problem}"));
    let notes = [paused, held_up, last_run, retry, owed, requested, missed].map(|note| note(job));
    problem.into_iter().chain(notes.into_iter().flatten()).collect()
}

fn paused(job: &JobStatus) -> Option<String> {
    let pause = job.paused.as_ref()?;
    let until =
        pause.until.map(|end| format!(", until {end:.0} ({})", relative(end, job.store_time)));
    let reason = pause.reason.as_ref().map(|reason| format!(", for the reason {reason:?}"));
    Some(format!(
        "paused by {} {}{}{}; {} lifts that",
        distinct(&pause.by),
        relative(pause.at, job.store_time),
        until.unwrap_or_default(),
        reason.unwrap_or_default(),
        command("resume", &job.name, ""),
    ))
}

fn held_up(job: &JobStatus) -> Option<String> {
    let when = |time| relative(time, job.store_time);
    let revoke = || command("revoke", &job.name, "");
    // With catch-up, the first tick that nobody claimed may have left the window.
    let oldest_owed = job.owed_since.filter(|_| job.catch_up.is_some());
    let due = job.overdue_since.map(|due| oldest_owed.unwrap_or(due));
    match (&job.holder, due) {
        (Some(holder), Some(due)) if job.state == JobState::Running => Some(format!(
            "the tick of {due:.0} waits for the run that {} began {}; {} ends that run",
            distinct(&holder.owner),
            when(holder.since),
            revoke(),
        )),
        (Some(holder), _) if job.state != JobState::Running => Some(format!(
            "no tick starts while {} holds a plain lease on this name (or a forgotten run), taken {}; {} ends it",
            distinct(&holder.owner),
            when(holder.since),
            revoke(),
        )),
        (_, Some(_)) if job.problem.is_some() => None,
        (_, Some(_)) if job.last_run.as_ref().is_some_and(is_handed_over) => Some(
            "no replica has taken over the run; check that one is up, on this store and namespace"
                .into(),
        ),
        (_, Some(due)) if job.owed > 0 => Some(format!(
            "no replica has asked for the tick of {due:.0} ({}); check that one is up, on this store and namespace",
            when(due),
        )),
        // A replica that is up would have nothing to take, so the store cannot tell if one is.
        (_, Some(due)) if job.missed == 0 => Some(format!(
            "no replica asked for the tick of {due:.0} in time; {} runs it",
            command("trigger", &job.name, &format!("--at {due} --again")),
        )),
        _ => None,
    }
}

fn last_run(job: &JobStatus) -> Option<String> {
    let run = job.last_run.as_ref()?;
    let (attempt, owner) =
        (format!("attempt {} at the tick of {:.0}", run.attempt, run.tick), distinct(&run.owner));
    let end = match run.outcome {
        _ if is_handed_over(run) => {
            return Some(format!(
                "{attempt} was handed over by {owner}; the next replica to ask goes on with it"
            ));
        }
        Outcome::Running | Outcome::Success => return None,
        Outcome::Failure => {
            format!("failed: {}", run.error.as_deref().unwrap_or("no reason was given"))
        }
        Outcome::Abandoned => "was given back with no outcome".into(),
        Outcome::Lost => format!("never finished: {owner} died or lost the store"),
        _ => return Some(format!("{attempt} has an outcome that only a later ticklease can show")),
    };
    Some(format!("{attempt} {end}{}", how_to_repeat(job, run).unwrap_or_default()))
}

fn how_to_repeat(job: &JobStatus, run: &Run) -> Option<String> {
    let has_succeeded = job.last_success.as_ref().is_some_and(|success| success.tick == run.tick);
    let is_seen_to = has_succeeded || job.retry_at.is_some() || job.requested > 0;
    let flags = job.next_at.map(|_| format!("--at {}", run.tick)).unwrap_or_default();
    (!is_seen_to).then(|| format!("; {} runs it again", command("trigger", &job.name, &flags)))
}

fn retry(job: &JobStatus) -> Option<String> {
    let time = job.retry_at?;
    Some(format!(
        "the next attempt may start at {time:.0} ({}); {} shows the earlier ones",
        relative(time, job.store_time),
        command("history", &job.name, ""),
    ))
}

fn owed(job: &JobStatus) -> Option<String> {
    let (window, oldest) = (job.catch_up.as_ref()?, job.owed_since?);
    Some(format!(
        "owes {} since {oldest}, and catches up within {window}; {} gives up what is owed",
        counted(job.owed, "tick"),
        command("resume", &job.name, "--skip"),
    ))
}

fn requested(job: &JobStatus) -> Option<String> {
    let since = job.requested_since?;
    Some(format!(
        "has {} to finish, the oldest from {}; {} withdraws the requests",
        counted(job.requested, "requested run"),
        relative(since, job.store_time),
        command("trigger", &job.name, "--cancel"),
    ))
}

fn missed(job: &JobStatus) -> Option<String> {
    let (first, last) = job.missed_from.zip(job.missed_until).filter(|_| job.missed > 0)?;
    if first == last {
        let trigger = command("trigger", &job.name, &format!("--at {first}"));
        return Some(format!("missed the tick of {first}; {trigger} runs it"));
    }
    let in_parts = (job.missed > TICKS_PER_TRIGGER)
        .then(|| format!(", once it is split into ranges of up to {TICKS_PER_TRIGGER} ticks"));
    Some(format!(
        "missed {} from {first} to {last}; {} makes up for that{}",
        counted(job.missed, "tick"),
        command("trigger", &job.name, &format!("--at {first} --until {last}")),
        in_parts.unwrap_or_default(),
    ))
}
