//! Ends another client's permit.

use ticklease_core::{Error, Release, Result};

use super::{
    handle::pass_on,
    queue::{Live, Queue},
    status::{Permit, holder_of},
};
use crate::{
    Client, Holder,
    space::{name_of, semaphore_key},
    store::Store,
};

/// The name and the fence in a [`Permit::key`], if `key` has that form.
pub(crate) fn split_permit_key(key: &str) -> Option<(&str, u64)> {
    let (name, fence) = key.rsplit_once('#')?;
    semaphore_key(name).ok().and(Some((name, fence.parse().ok()?)))
}

/// The ticket that `key` names: a permit's own key, or the name of a semaphore with one holder.
async fn find(store: &Store, key: &str) -> Result<Option<Live>> {
    if let Some((name, fence)) = split_permit_key(key) {
        let tickets = Queue::read_whole(store, &semaphore_key(name)?).await?.tickets;
        if let Some(live) = tickets.into_iter().find(|live| live.ticket.number == fence) {
            return Ok(Some(live));
        }
    }
    let Ok(semaphore) = semaphore_key(key) else { return Ok(None) };
    let queue = Queue::read_whole(store, &semaphore).await?;
    let (holders, first) = (queue.admitted(), queue.tickets.into_iter().next());
    match first {
        Some(first) if holders > 1 => Err(Error::invalid(format!(
            "the semaphore {key:?} has {holders} holders; give the key of one, which its status \
             shows, such as {:?}",
            Permit::of(first).key
        ))),
        first => Ok(first),
    }
}

/// Revokes the permit that `key` names, and with `force` frees it too.
pub(crate) async fn revoke_permit(
    client: &Client,
    key: &str,
    force: bool,
) -> Result<Option<Holder>> {
    let store = &client.0.store;
    let Some(live) = find(store, key).await? else { return Ok(None) };
    let revoked = store.call("revoke", |store| store.revoke(&live.key)).await.result?;
    let Some(holder) = revoked else { return Ok(None) };
    let semaphore = semaphore_key(name_of(&live.key))?;
    let mut ticket = live.ticket;
    if holder.id != live.holder.id {
        // The semaphore's own key has just changed hands, and the caller must know who was hit.
        let mut tickets = Queue::read_whole(store, &semaphore).await?.tickets.into_iter();
        ticket = tickets.find(|it| it.holder.id == holder.id).map_or(ticket, |it| it.ticket);
    }
    if force {
        let release = Release::new(holder.id, [live.key.clone()]);
        store.call("release", |store| store.release(&release)).await.result?;
        pass_on(client, &semaphore).await;
    }
    Ok(Some(holder_of(&live.key, ticket, holder)))
}
