//! The subcommands that change a job or a lease. Each says what it did.

use ticklease::{Client, JobStatus, PauseOptions};

use crate::{
    advice::command,
    exit::{self, Exit, Result},
    output::say,
    report::counted,
};

pub(super) async fn known_job(client: &Client, name: &str) -> Result<JobStatus> {
    let unknown = || {
        format!(
            "namespace {:?} has no job called {name:?}; `ticklease status` lists its jobs",
            client.namespace()
        )
    };
    client.job_status(name).await?.ok_or_else(|| Exit::new(exit::NO, unknown()))
}

pub(super) async fn pause(client: &Client, name: &str, options: &PauseOptions) -> Result {
    client.pause_with(name, options).await?;
    let status = known_job(client, name).await?;
    let until = status.paused.and_then(|pause| pause.until).map(|end| format!(" until {end:.0}"));
    let paused = format!("Paused {name:?}{}", until.unwrap_or_default());
    say(match status.holder {
        Some(holder) => {
            format!(
                "{paused}. {holder}, and that goes on; {} ends it.",
                command("revoke", name, "")
            )
        }
        None if status.schedule.is_none() => {
            format!(
                "{paused}, which has never run in namespace {:?}. Is that the right name?",
                client.namespace()
            )
        }
        None => format!("{paused}."),
    })?;
    Ok(exit::OK)
}

pub(super) async fn resume(client: &Client, name: &str, skip: bool) -> Result {
    let before = known_job(client, name).await?;
    if skip { client.resume_skipping(name).await } else { client.resume(name).await }?;
    let owed = counted(before.owed, "owed tick");
    let done = match before.paused {
        Some(_) => format!("Resumed {name:?}."),
        None => format!("{name:?} was not paused."),
    };
    say(match before.owed_since {
        Some(oldest) if skip => format!(
            "{done} Gave up {owed}, since {oldest}; {} shows what was missed.",
            command("history", name, "")
        ),
        None if skip && before.retry_at.is_some() => format!("{done} Gave up its next attempt."),
        None if skip => format!("{done} No tick was owed."),
        _ if before.paused.is_none() => done,
        Some(oldest) if before.catch_up.is_some() => {
            format!("{done} It catches up on {owed}, since {oldest}.")
        }
        _ => format!("{done} Its current tick runs, unless it has run or is too old."),
    })?;
    Ok(exit::OK)
}

pub(super) async fn forget(client: &Client, name: &str, delete: bool) -> Result {
    if let Some(holder) = known_job(client, name).await?.holder {
        say(format_args!("{holder}. That goes on, and no tick starts until it has ended."))?;
    }
    if delete {
        client.delete_job(name).await?;
        say(format_args!(
            "Deleted {name:?}. A host that still runs it starts it afresh, and `ticklease tick` can then run the current tick again."
        ))?;
    } else {
        client.forget(name).await?;
        let effect = effect_of_forgetting(client, name).await?;
        say(format_args!("Forgot the last claim of {name:?}. {effect}"))?;
    }
    Ok(exit::OK)
}

async fn effect_of_forgetting(client: &Client, name: &str) -> Result<String> {
    let (job, schedule) = (known_job(client, name).await?, client.job_schedule(name).await?);
    let current = schedule.and_then(|schedule| schedule.at_or_before(job.store_time).ok());
    let when = match (&job.paused, &job.holder) {
        (Some(_), _) => format!("after {}", command("resume", name, "")),
        (_, Some(_)) => "once the key is free".into(),
        _ => "now".into(),
    };
    Ok(match (&job.last_run, job.owed_since, current) {
        (Some(run), ..) => format!("A replica has already claimed the tick of {} again.", run.tick),
        (_, Some(owed), _) if Some(owed) == current => {
            format!("This re-arms the current tick: it can run again {when}.")
        }
        (_, Some(owed), _) => format!("The tick of {owed} is owed: it can run {when}."),
        (.., Some(current)) => format!(
            "The tick of {current} is too old to run again by itself; {} runs it.",
            command("trigger", name, &format!("--at {current} --again"))
        ),
        _ => "It has no tick that could run again.".into(),
    })
}

pub(super) async fn revoke(client: &Client, key: &str, force: bool) -> Result {
    let holder = if force { client.force_revoke(key).await? } else { client.revoke(key).await? };
    say(match holder {
        None => format!("Nobody holds {key:?} in namespace {:?}.", client.namespace()),
        Some(holder) if force => {
            format!("Freed {key:?}. {:?} may go on working until its next renewal.", holder.owner)
        }
        Some(holder) => format!(
            "Revoked the lease of {:?} on {key:?}. The key frees by {:.0}.",
            holder.owner, holder.until
        ),
    })?;
    Ok(exit::OK)
}
