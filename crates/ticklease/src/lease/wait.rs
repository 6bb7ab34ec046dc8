//! Waits for keys: woken by the store where it can notify, polling as the safety net.

use std::{sync::Arc, time::Duration};

use ticklease_core::{Entry, Error, ErrorKind, Key, Result, Wakeups, format_duration};

use super::{Answer, Lease, LeaseOptions, Shared, busy, try_keys};
use crate::{env::between, space::name_of};

/// The longest pause between looks at a holder whose lease ends with its connection. No store
/// tells of that end.
pub(crate) const TETHERED_POLL: Duration = Duration::from_millis(100);

pub(crate) async fn acquire(
    shared: &Arc<Shared>,
    keys: &Arc<[Key]>,
    wait: Option<Duration>,
    options: &LeaseOptions,
) -> Result<Lease> {
    let env = shared.store.env.moving();
    let end = wait.map_or(Duration::MAX, |wait| env.after(wait));
    let mut obstacle = match try_keys(shared, keys, options, false).await {
        Ok(Answer::Granted(lease)) => return Ok(lease),
        Ok(Answer::Refused(entry)) => Ok(entry),
        Err(error) if error.is_transient() => Err(error),
        Err(error) => return Err(error),
    };
    if env.now() < end {
        let waiting = env.before(
            end,
            shared.store.env.track(wait_in_turn(shared, keys, options, &mut obstacle)),
        );
        if let Some(result) = shared.while_open(waiting).await? {
            return result;
        }
    }
    let skip = busy(shared, &obstacle?);
    let holder = skip.holder.map_or_else(|| "the key is held".into(), |holder| holder.to_string());
    let waited = format_duration(wait.unwrap_or_default());
    Err(Error::new(ErrorKind::Busy, format!("{holder}; gave up after {waited}")))
}

/// Tries until it has the lease, keeping what was last in the way in `obstacle`.
async fn wait_in_turn(
    shared: &Arc<Shared>,
    keys: &Arc<[Key]>,
    options: &LeaseOptions,
    obstacle: &mut Result<Entry>,
) -> Result<Lease> {
    let (store, env) = (&shared.store, &shared.store.env);
    let _turn = shared.turnstiles.turn(keys).await;
    let wakeups = store.wakeups(keys);
    let mut failures = 0;
    loop {
        let waited = match try_keys(shared, keys, options, true).await {
            Ok(Answer::Granted(lease)) => return Ok(lease),
            Ok(Answer::Refused(entry)) => {
                (failures, *obstacle) = (0, Ok(entry.clone()));
                wait_for_holder(shared, entry, &wakeups).await
            }
            Err(error) => Err(error),
        };
        match waited {
            Ok(()) => {}
            Err(error) if error.is_transient() => {
                tracing::warn!(key = name_of(&keys[0]), "still waiting after an error: {error}");
                *obstacle = Err(error);
                env.sleep(env.backoff(
                    failures,
                    Duration::from_millis(100),
                    Duration::from_secs(2),
                ))
                .await;
                failures += 1;
            }
            Err(error) => return Err(error),
        }
    }
}

/// Waits for a hint, or until the entry's holder is gone. Polling only reads, so that waiting
/// on a steady holder writes nothing.
async fn wait_for_holder(shared: &Shared, mut entry: Entry, wakeups: &Wakeups) -> Result<()> {
    let (store, env) = (&shared.store, &shared.store.env);
    let Some(id) = entry.holder.as_ref().map(|holder| holder.id) else { return Ok(()) };
    let mut polls = 0;
    while let Some(holder) = entry.holder.as_ref().filter(|holder| holder.id == id) {
        let poll = match wakeups.is_listening() {
            _ if holder.tethered => env.backoff(polls, Duration::from_millis(10), TETHERED_POLL),
            true => env.backoff(0, Duration::from_secs(2), Duration::MAX),
            false => env.backoff(polls, Duration::from_millis(10), Duration::from_millis(500)),
        };
        // No store tells of an expiry at its very moment. One that counts coarsely is late.
        let expiry = between(store.time(), holder.until).max(Duration::from_millis(20));
        if env.before(env.after(poll.min(expiry)), wakeups.woken()).await.is_some() {
            break;
        }
        entry = store.entry(&entry.key).await?;
        polls += 1;
    }
    Ok(())
}
