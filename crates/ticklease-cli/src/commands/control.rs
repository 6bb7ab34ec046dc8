//! The subcommands that change a job or a lease. Each says what it did.

use ticklease::{Client, JobStatus};

use crate::{
    exit::{self, Exit, Result},
    output::say,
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

pub(super) async fn pause(client: &Client, name: &str) -> Result {
    client.pause(name).await?;
    let status = known_job(client, name).await?;
    say(match status.holder {
        Some(holder) => {
            format!("Paused {name:?}. {holder}, and that goes on; `ticklease revoke` ends it.")
        }
        None if status.schedule.is_none() => {
            format!(
                "Paused {name:?}, which has never run in namespace {:?}. Is that the right name?",
                client.namespace()
            )
        }
        None => format!("Paused {name:?}."),
    })?;
    Ok(exit::OK)
}

pub(super) async fn resume(client: &Client, name: &str) -> Result {
    let was_paused = known_job(client, name).await?.paused.is_some();
    client.resume(name).await?;
    say(match was_paused {
        true => {
            format!("Resumed {name:?}. Its current tick runs, unless it has run or is too old.")
        }
        false => format!("{name:?} was not paused."),
    })?;
    Ok(exit::OK)
}

pub(super) async fn forget(client: &Client, name: &str, delete: bool) -> Result {
    if let Some(holder) = known_job(client, name).await?.holder {
        say(format_args!("{holder}. That goes on, and the tick can run again once it has ended."))?;
    }
    if delete {
        client.delete_job(name).await?;
        say(format_args!(
            "Deleted {name:?}. A host that still runs it starts it afresh, which re-arms the current tick."
        ))?;
    } else {
        client.forget(name).await?;
        say(format_args!(
            "Forgot the last claim of {name:?}. This re-arms the current tick: it can run again now."
        ))?;
    }
    Ok(exit::OK)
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
