use std::collections::BTreeMap;

use bytes::Bytes;
use jiff::Timestamp;

use super::later;
use crate::{
    Acquire, Acquired, Commit, Committed, Entry, Error, Fence, Grant, Holder, Key, Release,
    Released, Renewal, Result, Value, Version,
};

/// The contract's five writing operations as plain functions, for a store that can lock
/// entries, read them and write them back.
///
/// Lock the operation's keys, read the clock and the entries, draw a number, call one method,
/// then store [`into_changes`](Self::into_changes) and unlock.
#[derive(Debug)]
pub struct Step {
    now: Timestamp,
    number: i64,
    written: Option<Version>,
    /// Each entry, and whether it was changed.
    entries: BTreeMap<Key, (Entry, bool)>,
}

impl Step {
    /// A step at the store's time `now` over the `stored` entries, expired or not. `number`
    /// becomes the fence or version, if one is needed: it must be greater than any that these
    /// keys ever had.
    pub fn new(now: Timestamp, number: i64, stored: impl IntoIterator<Item = Entry>) -> Self {
        let entries = stored.into_iter().map(|entry| (entry.key.clone(), (entry.at(now), false)));
        Self { now, number, written: None, entries: entries.collect() }
    }

    /// Does [`Coordinator::acquire`](crate::Coordinator::acquire).
    pub fn acquire(&mut self, request: &Acquire) -> Result<Acquired> {
        let first = self.entry(first(&request.keys)?);
        if let Some(holder) = &first.holder
            && request.keys.iter().all(|key| self.holder(key).is_some_and(|h| h.id == request.id))
        {
            return Ok(Acquired::Granted(Grant::new(holder.fence, first.value)));
        }
        if let Some(taken) = request.keys.iter().find(|key| self.holder(key).is_some()) {
            return Ok(Acquired::Refused(self.entry(taken)));
        }
        let mut value = first.value.clone();
        if let Some(swap) = &request.swap {
            if swap.expected != first.version() {
                return Ok(Acquired::Refused(first));
            }
            value = Some(self.put(&first.key, &swap.bytes)?);
        }
        let fence = Fence::new(self.number)?;
        let mut holder = Holder::new(request.id, fence, self.now, later(self.now, request.ttl));
        (holder.owner, holder.label) =
            (request.owner.as_ref().into(), request.label.as_ref().into());
        for key in request.keys.iter() {
            self.change(key).holder = Some(holder.clone());
        }
        Ok(Acquired::Granted(Grant::new(fence, value)))
    }

    /// Does [`Coordinator::renew`](crate::Coordinator::renew).
    pub fn renew(&mut self, batch: &[Renewal]) -> Vec<bool> {
        batch.iter().map(|renewal| self.renew_one(renewal)).collect()
    }

    fn renew_one(&mut self, renewal: &Renewal) -> bool {
        let renewable = |holder: &Holder| holder.id == renewal.id && !holder.revoked;
        if !renewal.keys.iter().all(|key| self.holder(key).is_some_and(renewable)) {
            return false;
        }
        let until = later(self.now, renewal.ttl);
        for key in renewal.keys.iter() {
            if let Some(holder) = &mut self.change(key).holder {
                holder.until = until;
            }
        }
        true
    }

    /// Does [`Coordinator::release`](crate::Coordinator::release).
    pub fn release(&mut self, request: &Release) -> Result<Released> {
        let ours = |key: &&Key| self.holder(key).is_some_and(|holder| holder.id == request.id);
        let held: Vec<&Key> = request.keys.iter().filter(ours).collect();
        let whole = held.len() == request.keys.len();
        if let Some(swap) = request.swap.as_ref().filter(|_| whole) {
            let first = self.entry(first(&request.keys)?);
            if swap.expected != first.version() {
                return Ok(Released::Conflict(first));
            }
            self.written = Some(self.put(&first.key, &swap.bytes)?.version);
        }
        for key in held {
            self.change(key).holder = None;
        }
        Ok(if whole { Released::Freed } else { Released::NotHeld })
    }

    /// Does [`Coordinator::revoke`](crate::Coordinator::revoke).
    pub fn revoke(&mut self, key: &Key) -> Option<Holder> {
        self.holder(key)?;
        let holder = self.change(key).holder.as_mut()?;
        holder.revoked = true;
        Some(holder.clone())
    }

    /// Does [`Coordinator::commit`](crate::Coordinator::commit).
    pub fn commit(&mut self, commit: &Commit) -> Result<Committed> {
        let in_the_way = self.in_the_way(commit);
        if !in_the_way.is_empty() {
            return Ok(Committed::Refused(in_the_way));
        }
        let mut version = None;
        for write in &commit.writes {
            match &write.bytes {
                Some(bytes) => version = Some(self.put(&write.key, bytes)?.version),
                None => self.change(&write.key).value = None,
            }
        }
        Ok(Committed::Applied(version))
    }

    /// The entries that fail one of the commit's conditions, as [`Committed::Refused`] lists them.
    pub fn in_the_way(&self, commit: &Commit) -> Vec<Entry> {
        let failed = commit.conditions.iter().filter(|c| !c.holds(&self.entry(c.key())));
        super::sorted(failed.map(|condition| condition.key()))
            .iter()
            .map(|key| self.entry(key))
            .collect()
    }

    /// What a [`release`](Self::release) has to tell in [`Reply::written`](crate::Reply::written).
    pub fn written(&self) -> Option<Version> {
        self.written
    }

    /// The entries to store, in byte order. Delete those that are [empty](Entry::is_empty).
    pub fn into_changes(self) -> impl Iterator<Item = Entry> {
        self.entries.into_values().filter_map(|(entry, changed)| changed.then_some(entry))
    }

    fn holder(&self, key: &Key) -> Option<&Holder> {
        self.entries.get(key)?.0.holder.as_ref()
    }

    fn entry(&self, key: &Key) -> Entry {
        self.entries.get(key).map_or_else(|| Entry::new(key.clone(), None, None), |e| e.0.clone())
    }

    fn change(&mut self, key: &Key) -> &mut Entry {
        let empty = || (Entry::new(key.clone(), None, None), false);
        let (entry, changed) = self.entries.entry(key.clone()).or_insert_with(empty);
        *changed = true;
        entry
    }

    fn put(&mut self, key: &Key, bytes: &Bytes) -> Result<Value> {
        let value = Value::new(bytes.clone(), Version::new(self.number)?);
        self.change(key).value = Some(value.clone());
        Ok(value)
    }
}

fn first(keys: &[Key]) -> Result<&Key> {
    keys.first().ok_or_else(|| Error::invalid("a lease needs at least one key"))
}
