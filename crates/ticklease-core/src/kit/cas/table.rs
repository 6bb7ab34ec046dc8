//! Reads and changes one key, by compare and swap.
//!
//! A key's numbers come from the counter in its document. They grow across a purge because of the
//! *floor*, one more document whose counter is raised to that of each document before it is deleted.

use jiff::Timestamp;

use super::{CasStore, Document, clock::ServerClock};
use crate::{
    Entry, Error, ErrorKind, Key, Result,
    kit::{Lane, Step},
    text::quoted,
};

/// No key of the client's starts with a colon.
pub(super) const FLOOR_KEY: &str = ":floor";
/// Each refusal is another writer's success, so this bounds only a store that refuses everything.
const TRIES: usize = 100;

pub(super) struct Table<S> {
    pub(super) store: S,
    pub(super) clock: ServerClock,
}

/// A key's document, or an empty one with no revision.
struct Loaded<R> {
    document: Document,
    revision: Option<R>,
    time: Timestamp,
}

impl<S: CasStore> Table<S> {
    async fn load(&self, key: &Key, lane: Lane) -> Result<Loaded<S::Revision>> {
        let (time, stored) = self.clock.note(self.store.get(key, lane).await?)?;
        let document = stored.as_ref().map(|it| Document::decode(key, &it.text)).transpose()?;
        let revision = stored.map(|it| it.revision);
        Ok(Loaded { document: document.unwrap_or_default(), revision, time })
    }

    /// Removes a holder that has expired, and returns false if the document has changed since.
    ///
    /// No answer may rest on an expiry before that. A renewal that is still on its way would
    /// revive a lease that somebody was told had ended, and whose permit they may have taken.
    async fn confirm(&self, key: &Key, loaded: Loaded<S::Revision>, lane: Lane) -> Result<bool> {
        let Loaded { mut document, revision, time } = loaded;
        if !document.has_expired_holder(time) {
            return Ok(true);
        }
        document.holder = None;
        match self.store.put(key, &document, revision.as_ref(), lane).await {
            // A client that may only read takes nothing either.
            Err(error) if error.kind() == ErrorKind::Auth => Ok(true),
            put => Ok(put?.is_some()),
        }
    }

    /// The key's entry, which may be empty.
    pub(super) async fn entry(&self, key: &Key) -> Result<Entry> {
        for _ in 0..TRIES {
            let loaded = self.load(key, Lane::Calls).await?;
            let entry = loaded.document.entry(key, loaded.time);
            if self.confirm(key, loaded, Lane::Calls).await? {
                return Ok(entry);
            }
        }
        Err(contended(key))
    }

    /// Runs `operation` on the key's entry and stores what it changed, again if another writer was
    /// quicker. A put may land long after its get, but only if nothing else was written meanwhile.
    pub(super) async fn change<T>(
        &self,
        key: &Key,
        lane: Lane,
        operation: impl Fn(&mut Step) -> Result<T>,
    ) -> Result<T> {
        if key.as_str() == FLOOR_KEY {
            return Err(Error::invalid(format!("the key {FLOOR_KEY:?} is reserved")));
        }
        for _ in 0..TRIES {
            let Loaded { mut document, mut revision, time } = self.load(key, lane).await?;
            let (mut outcome, mut changed) = self.apply(key, &document, time, &operation)?;
            if changed.is_some() && document.counter == 0 {
                // The document must exist before the floor is read. Otherwise the key could be
                // used and purged in between, and this writer would draw a number a second time.
                if revision.is_none() {
                    revision = self.store.put(key, &document, None, lane).await?;
                    if revision.is_none() {
                        continue;
                    }
                }
                document.counter = self.load(&Key::new(FLOOR_KEY)?, lane).await?.document.counter;
                (outcome, changed) = self.apply(key, &document, time, &operation)?;
            }
            let is_done = match changed {
                Some(changed) => {
                    self.store.put(key, &changed, revision.as_ref(), lane).await?.is_some()
                }
                None => self.confirm(key, Loaded { document, revision, time }, lane).await?,
            };
            if is_done {
                return Ok(outcome);
            }
        }
        Err(contended(key))
    }

    /// The outcome of `operation`, and the document to store if it changed the entry.
    fn apply<T>(
        &self,
        key: &Key,
        document: &Document,
        time: Timestamp,
        operation: impl Fn(&mut Step) -> Result<T>,
    ) -> Result<(T, Option<Document>)> {
        // With the time in them, numbers mostly grow even after someone deleted documents by hand.
        let number = document.counter.max(time.as_microsecond()) + 1;
        let before = document.entry(key, time);
        let mut step = Step::new(time, number, [before.clone()]);
        let outcome = operation(&mut step)?;
        let changed = step.into_changes().find(|after| *after != before).map(|mut after| {
            if let (None, Some(granted)) = (&before.holder, &mut after.holder) {
                granted.since = self.clock.estimate().unwrap_or(time);
            }
            let mut changed = document.clone();
            (changed.counter, changed.holder, changed.value) = (number, after.holder, after.value);
            changed
        });
        Ok((outcome, changed))
    }

    pub(super) async fn raise_floor(&self, counter: i64) -> Result<()> {
        let key = Key::new(FLOOR_KEY)?;
        for _ in 0..TRIES {
            let Loaded { mut document, revision, .. } = self.load(&key, Lane::Calls).await?;
            if document.counter >= counter {
                return Ok(());
            }
            document.counter = counter;
            if self.store.put(&key, &document, revision.as_ref(), Lane::Calls).await?.is_some() {
                return Ok(());
            }
        }
        Err(contended(&key))
    }
}

fn contended(key: &Key) -> Error {
    Error::unavailable(format!(
        "the key {} was changed by another writer during each of {TRIES} tries; \
         try again, or have fewer callers write to it at once",
        quoted(key.as_str())
    ))
}
