//! Operations on one key: each is one update whose condition the server evaluates.

use mongodb::{
    bson::{Bson, Document, bson, doc, raw::cstr, rawdoc},
    options::ReturnDocument,
};
use ticklease_core::{
    Acquire, Acquired, Bytes, Commit, Committed, Condition, Error, Grant, Holder, Key, LeaseId,
    Release, Released, Renewal, Reply, Result, Version, kit::renewal_lock_wait,
};

use crate::{
    document::{Found, binary, expiry, holder, projection, unique_id},
    error::convert,
    link::{Link, matched},
};

fn is_held() -> Document {
    doc! { "$gt": ["$holder.until", "$$NOW"] }
}

fn is_held_by(id: LeaseId) -> Document {
    doc! { "$and": [is_held(), { "$eq": ["$holder.id", id.to_string()] }] }
}

fn version_is(version: Option<Version>) -> Document {
    doc! { "$eq": [{ "$ifNull": ["$version", 0] }, version.map_or(0, Version::as_i64)] }
}

/// Following the clock keeps a key's numbers growing after its document is purged.
fn next_number() -> Bson {
    bson!({ "$max": [{ "$add": ["$number", 1_i64] }, { "$multiply": [{ "$toLong": "$$NOW" }, 1000_i64] }] })
}

fn set_value(bytes: Option<&Bytes>) -> Document {
    match bytes {
        Some(bytes) => {
            doc! { "value": { "$literal": binary(bytes) }, "version": next_number(), "number": next_number() }
        }
        None => doc! { "value": null, "version": null },
    }
}

impl Link {
    /// Makes `changes` if all `conditions` hold. Returns whether they did, and the document after.
    async fn change(
        &self,
        key: &Key,
        conditions: Vec<Document>,
        mut changes: Document,
    ) -> Result<(bool, Found)> {
        let op = unique_id()?;
        changes.extend(doc! { "op": op, "touched": "$$NOW" });
        let changed = doc! { "$cond": [{ "$and": conditions }, { "$mergeObjects": ["$$ROOT", changes] }, "$$ROOT"] };
        // The filter is the `_id` alone, for which the server itself retries a race of upserts.
        let pipeline = vec![doc! { "$replaceWith": changed }, self.config.set_purge_time()];
        let update =
            self.collection.find_one_and_update(doc! { "_id": self.config.id(key) }, pipeline);
        let after = update
            .upsert(true)
            .max_time(self.config.max_time())
            .return_document(ReturnDocument::After)
            .projection(projection())
            .await;
        let after = after
            .map_err(convert)?
            .ok_or_else(|| Error::internal("an upsert returned no document"))?;
        Ok((after.get_object_id("op").is_ok_and(|last| last == op), self.config.decode(&after)?))
    }

    pub(crate) async fn acquire_one(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let about = [&*request.owner, &*request.label];
        let holder = holder(
            request.id.to_string(),
            next_number(),
            about,
            "$$NOW".into(),
            expiry(request.ttl).into(),
        );
        let (mut conditions, mut changes) =
            (vec![doc! { "$not": is_held() }], doc! { "holder": holder, "number": next_number() });
        if let Some(swap) = &request.swap {
            conditions.push(version_is(swap.expected));
            changes.extend(set_value(Some(&swap.bytes)));
        }
        let (applied, Found { entry, number, now }) =
            self.change(&request.keys[0], conditions, changes).await?;
        let outcome = match &entry.holder {
            Some(holder) if holder.id == request.id => {
                Acquired::Granted(Grant::new(holder.fence, entry.value))
            }
            _ if applied => {
                Acquired::Granted(Grant::new(ticklease_core::Fence::new(number)?, entry.value))
            }
            _ => Acquired::Refused(entry),
        };
        Ok(Reply::at(now, outcome))
    }

    pub(crate) async fn release_one(&self, request: &Release) -> Result<Reply<Released>> {
        let (mut conditions, mut changes) = (vec![is_held_by(request.id)], doc! { "holder": null });
        if let Some(swap) = &request.swap {
            conditions.push(version_is(swap.expected));
            changes.extend(set_value(Some(&swap.bytes)));
        }
        let (applied, Found { entry, now, .. }) =
            self.change(&request.keys[0], conditions, changes).await?;
        let written = entry.version().filter(|_| applied && request.swap.is_some());
        let outcome = match entry.is_held_by(request.id) {
            true => Released::Conflict(entry),
            false if applied => Released::Freed,
            false => Released::NotHeld,
        };
        Ok(Reply::at(now, outcome).with_written(written))
    }

    pub(crate) async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        let revoked = doc! { "holder": { "$mergeObjects": ["$holder", { "revoked": true }] } };
        let (_, found) = self.change(key, vec![is_held()], revoked).await?;
        Ok(Reply::at(found.now, found.entry.holder))
    }

    /// For a commit with one write, whose conditions are all on that key.
    pub(crate) async fn commit_one(&self, commit: &Commit) -> Result<Reply<Committed>> {
        let conditions = commit.conditions.iter().map(|condition| match condition {
            Condition::Version(_, version) => version_is(*version),
            Condition::Held(_, id) => is_held_by(*id),
        });
        let write = &commit.writes[0];
        let (applied, found) =
            self.change(&write.key, conditions.collect(), set_value(write.bytes.as_ref())).await?;
        let outcome = if applied {
            Committed::Applied(found.entry.version())
        } else {
            Committed::Refused(vec![found.entry])
        };
        Ok(Reply::at(found.now, outcome))
    }

    /// Renews leases of one key each, in one command.
    pub(crate) async fn renew_each(&self, batch: &[Renewal]) -> Result<Vec<bool>> {
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        let updates = batch.iter().map(|renewal| {
            let filter = doc! { "_id": self.config.id(&renewal.keys[0]), "holder.revoked": false, "$expr": is_held_by(renewal.id) };
            // `$$NOW` is from before any wait, so one that was overtaken must not shorten the lease.
            let overtaken = doc! { "$lt": ["$$NOW", "$holder.renewed"] };
            let until = doc! { "$max": [expiry(renewal.ttl), { "$cond": [overtaken, "$holder.until", null] }] };
            let set = doc! { "holder.until": until, "holder.renewed": { "$max": ["$$NOW", "$holder.renewed"] } };
            doc! { "q": filter, "u": [{ "$set": set }, self.config.set_purge_time()] }
        });
        let send = |max_time| {
            let command = self.update_command(updates.clone(), max_time);
            async move {
                let mut command = command?;
                command.append(cstr!("writeConcern"), rawdoc! { "w": "majority" });
                self.database.run_raw_command(command).await.map_err(convert)
            }
        };
        // A locked document must fail the batch soon. If only the replication was too slow for
        // that, none is locked, and the batch may take its time.
        let mut reply = send(renewal_lock_wait(batch, self.config.timeout)).await?;
        if reply.contains_key("writeConcernError") && !reply.contains_key("writeErrors") {
            reply = send(self.config.max_time()).await?;
        }
        if matched(&reply)? == batch.len() {
            return Ok(vec![true; batch.len()]);
        }
        // The reply only counts. A lease that can be renewed now could be then, and so was.
        let keys: Vec<Key> = batch.iter().map(|renewal| renewal.keys[0].clone()).collect();
        let entries = self.get(&keys).await?.outcome;
        let live: Vec<LeaseId> = entries
            .iter()
            .filter_map(|e| e.holder.as_ref())
            .filter(|h| !h.revoked)
            .map(|h| h.id)
            .collect();
        Ok(batch.iter().map(|renewal| live.contains(&renewal.id)).collect())
    }
}
