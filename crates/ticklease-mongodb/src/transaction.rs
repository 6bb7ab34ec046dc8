//! Operations that span keys: lock, read, decide and write, in a transaction.

use std::time::Duration;

use futures_util::TryStreamExt;
use mongodb::{
    ClientSession,
    bson::{Bson, Document, doc},
    error::TRANSIENT_TRANSACTION_ERROR,
};
use ticklease_core::{
    Acquire, Acquired, Capabilities, Entry, Error, Key, Reply, Result, kit::Step,
};
use tokio::time::Instant;

use crate::{
    document::{Found, binary, date, holder, projection, unique_id},
    error::{convert, locked},
    link::{Link, matched},
};

/// What is left for a standalone server.
pub(crate) fn without_transactions() -> Capabilities {
    let mut capabilities = Capabilities::single_key();
    capabilities.cure = Some(
        "that needs transactions, which a standalone MongoDB server lacks; \
         a one-node replica set is enough (mongod --replSet rs0, then rs.initiate())",
    );
    capabilities
}

enum Failure {
    /// Another operation had one of the documents. Nothing was written.
    Conflict,
    Other(Error),
}

impl From<mongodb::error::Error> for Failure {
    fn from(error: mongodb::error::Error) -> Self {
        let is_conflict = error.contains_label(TRANSIENT_TRANSACTION_ERROR)
            && matches!(*error.kind, mongodb::error::ErrorKind::Command(_));
        if is_conflict { Self::Conflict } else { Self::Other(convert(error)) }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Link {
    /// Looks before it locks. A contender that dies inside a transaction keeps its documents
    /// locked for a minute, and must not do that to a key that has a holder.
    pub(crate) async fn acquire_many(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let mut seen = self.get(&request.keys).await?;
        let held = |key: &Key| {
            seen.outcome.iter().position(|entry| entry.key == *key && entry.holder.is_some())
        };
        match (request.keys.iter().find_map(held), seen.time) {
            (Some(first), Some(time))
                if self.has_transactions && !seen.outcome[first].is_held_by(request.id) =>
            {
                Ok(Reply::at(time, Acquired::Refused(seen.outcome.swap_remove(first))))
            }
            _ => self.transact(&request.keys, |step| step.acquire(request)).await,
        }
    }

    /// Runs `operation` over `keys`, which are distinct, again after each conflict.
    pub(crate) async fn transact<T>(
        &self,
        keys: &[Key],
        operation: impl Fn(&mut Step) -> Result<T>,
    ) -> Result<Reply<T>> {
        self.transact_within(self.config.max_time(), keys, operation).await
    }

    /// Like [`transact`](Self::transact), but tries again only for `lock_wait`.
    pub(crate) async fn transact_within<T>(
        &self,
        lock_wait: Duration,
        keys: &[Key],
        operation: impl Fn(&mut Step) -> Result<T>,
    ) -> Result<Reply<T>> {
        if !self.has_transactions {
            return Err(without_transactions().refusal("operations on several keys"));
        }
        let mut session = self.client.start_session().await.map_err(convert)?;
        let (mut longest_pause_micros, end) = (1000, Instant::now() + lock_wait);
        loop {
            session.start_transaction().await.map_err(convert)?;
            let failure = match self.attempt(&mut session, keys, &operation).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let _ = session.abort_transaction().await;
            if let Failure::Other(error) = failure {
                return Err(error);
            }
            let pause = Duration::from_micros(fastrand::u64(..longest_pause_micros));
            if Instant::now() + pause >= end {
                return Err(locked());
            }
            tokio::time::sleep(pause).await;
            longest_pause_micros = (longest_pause_micros * 2).min(100_000);
        }
    }

    async fn attempt<T>(
        &self,
        session: &mut ClientSession,
        keys: &[Key],
        operation: impl Fn(&mut Step) -> Result<T>,
    ) -> Result<Reply<T>, Failure> {
        // Only a real write locks a document, so each gets a new `op`, also if it is only read.
        let ids: Vec<String> = keys.iter().map(|key| self.config.id(key)).collect();
        let lock = doc! { "op": unique_id()?, "touched": "$$NOW" };
        self.set(session, ids.iter().map(|id| (id.clone(), lock.clone())).collect()).await?;

        let find = self.collection.find(doc! { "_id": { "$in": &ids } }).projection(projection());
        let mut cursor = find.batch_size(ids.len() as u32 + 1).session(&mut *session).await?;
        let documents: Vec<Document> = cursor.stream(session).try_collect().await?;
        let found = documents
            .iter()
            .map(|document| self.config.decode(document))
            .collect::<Result<Vec<Found>>>()?;
        let now = found
            .first()
            .ok_or_else(|| Error::internal("a transaction did not find its own writes"))?
            .now;
        let number = found
            .iter()
            .map(|found| found.number.saturating_add(1))
            .fold(now.as_microsecond(), i64::max);

        let mut step = Step::new(now, number, found.iter().map(|found| found.entry.clone()));
        let outcome = operation(&mut step)?;
        let before =
            |key: &Key| found.iter().map(|found| &found.entry).find(|entry| entry.key == *key);
        let changes = step.into_changes().map(|entry| {
            (self.config.id(&entry.key), difference(before(&entry.key), &entry, number))
        });
        let changes: Vec<_> = changes.collect();
        // Even with no change this commits, so that the answer rests on what a majority has.
        if !changes.is_empty() {
            self.set(session, changes).await?;
        }
        session.commit_transaction().await?;
        Ok(Reply::at(now, outcome))
    }

    /// Sets fields of the documents with these ids, creating those that are missing.
    async fn set(
        &self,
        session: &mut ClientSession,
        changes: Vec<(String, Document)>,
    ) -> Result<(), Failure> {
        const DUPLICATE_KEY: &str = "(code 11000)";
        let updates = changes.into_iter().map(|(id, fields)| {
            let merged = doc! { "$replaceWith": { "$mergeObjects": ["$$ROOT", fields] } };
            doc! { "q": { "_id": id }, "u": [merged, self.config.set_purge_time()], "upsert": true }
        });
        let command = self.update_command(updates, self.config.max_time())?;
        match matched(&self.database.run_raw_command(command).session(session).await?) {
            Err(error) if error.message().contains(DUPLICATE_KEY) => Err(Failure::Conflict),
            result => Ok(result.map(drop)?),
        }
    }
}

/// The fields that turn `before` into `after`.
fn difference(before: Option<&Entry>, after: &Entry, number: i64) -> Document {
    let stored: Bson = match &after.holder {
        // Merged, to keep the fields that a later release adds.
        Some(new) if before.is_some_and(|before| before.is_held_by(new.id)) => {
            doc! { "$mergeObjects": ["$holder", { "until": date(new.until) }] }.into()
        }
        Some(new) => {
            let (since, until) = (date(new.since).into(), date(new.until).into());
            holder(
                new.id.to_string(),
                new.fence.as_i64().into(),
                [&new.owner, &new.label],
                since,
                until,
            )
            .into()
        }
        None => Bson::Null,
    };
    let mut fields = doc! { "holder": stored, "number": number };
    if before.and_then(Entry::version) != after.version() {
        let value = after.value.as_ref();
        fields.insert("value", doc! { "$literal": value.map(|value| binary(&value.bytes)) });
        fields.insert("version", value.map(|value| value.version.as_i64()));
    }
    fields
}
