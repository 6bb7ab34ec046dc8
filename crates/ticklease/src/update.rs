//! Read, change, commit, and again if another writer was quicker.

use std::time::Duration;

use ticklease_core::{
    Commit, Committed, Condition, Entry, Error, ErrorKind, Key, LeaseId, Result, Value, Write,
};

use crate::{env::Env, space::name_of, store::Store};

/// Paces and bounds the tries of one conditional write. Every loop around such a write has one.
#[derive(Default)]
pub(crate) struct Conflicts(u32);

impl Conflicts {
    /// Each conflict is another writer's success, so it takes this many writes to one value while
    /// the caller pauses for minutes in all, or a store that refuses without a reason.
    const LIMIT: u32 = 1000;

    /// Counts a write to `key` that was refused, and returns when it is time for the next try.
    ///
    /// A refusal brings the current value, which a pause makes stale. So every other try follows
    /// at once.
    pub(crate) async fn back_off(&mut self, env: &Env, key: &Key) -> Result<()> {
        self.0 += 1;
        if self.0 == Self::LIMIT {
            return Err(Error::unavailable(format!(
                "{:?} was changed by another writer during each of {} tries to change it; \
                 try again, or have fewer callers write to it at once",
                name_of(key),
                Self::LIMIT
            )));
        }
        if self.0.is_multiple_of(2) {
            let (first, longest) = (Duration::from_millis(1), Duration::from_secs(1));
            env.moving().sleep(env.backoff(self.0 / 2, first, longest)).await;
        }
        Ok(())
    }
}

/// The entry that refused a commit on one key.
pub(crate) fn in_the_way(mut entries: Vec<Entry>) -> Result<Entry> {
    entries.pop().ok_or_else(|| Error::internal("the backend refused a commit and named no entry"))
}

/// Makes the write that `change` asks for, if any, on condition that the entry is unchanged.
///
/// `change` is called again after a conflict. That can be with its own write, whose reply was
/// lost, so it must be harmless to repeat.
pub(crate) async fn update(
    store: &Store,
    key: &Key,
    change: impl FnMut(&Entry) -> Result<Option<Write>>,
) -> Result<()> {
    update_from(store, store.entry(key).await?, None, change).await.map(drop)
}

/// Like [`update`], from the `entry` as last seen, and returns the value that it leaves. It fails
/// with `lease_lost` if a `lease` is given and does not hold the key.
pub(crate) async fn update_from(
    store: &Store,
    mut entry: Entry,
    lease: Option<LeaseId>,
    mut change: impl FnMut(&Entry) -> Result<Option<Write>>,
) -> Result<Option<Value>> {
    let (key, mut conflicts) = (entry.key.clone(), Conflicts::default());
    while let Some(write) = change(&entry)? {
        let held = lease.map(|id| Condition::Held(key.clone(), id));
        let conditions = held.into_iter().chain([Condition::Version(key.clone(), entry.version())]);
        let bytes = write.bytes.clone();
        entry = match store.commit(&Commit::new(conditions.collect(), vec![write])).await? {
            Committed::Applied(version) => {
                return Ok(bytes.zip(version).map(|(bytes, version)| Value::new(bytes, version)));
            }
            Committed::Refused(entries) => in_the_way(entries)?,
        };
        if lease.is_some_and(|id| !entry.is_held_by(id)) {
            return Err(Error::new(ErrorKind::LeaseLost, "the lease does not hold the key"));
        }
        conflicts.back_off(&store.env, &key).await?;
    }
    Ok(entry.value)
}

#[cfg(test)]
mod tests;
