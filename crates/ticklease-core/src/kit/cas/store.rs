//! What a store gives to [`Cas`](super::Cas).

use std::time::Duration;

use async_trait::async_trait;

use super::Document;
use crate::{Finding, Key, Reply, Result, Wakeups, kit::Lane, limits};

/// One namespace of a store with four calls, of which [`Cas`](super::Cas) makes a coordinator.
///
/// # The contract
///
/// - **Reads are current.** `get` and `list` see every write that returned before their call, so
///   they never come from a cache or from a replica that lags.
/// - **A revision never repeats** for a key, not even after the key was deleted and made again.
///   Only a put that changes nothing may keep it.
/// - **A put with a revision never creates.** If the document is gone, it is refused.
/// - **Replies give the server's time,** with [`Reply::at`], as read at any moment of the call.
/// - **A refusal is certain.** If a write may have been made, or may yet be, return an error of
///   the kind `unavailable` or `timeout`. Such a write may land at any later time.
#[async_trait]
pub trait CasStore: Send + Sync + 'static {
    /// What tells one state of a document from every other, such as an ETag.
    type Revision: Send + Sync;

    /// Reads the key's document, if it has one.
    ///
    /// A store with connections should keep some for each `lane`, as a [`Pool`](crate::kit::Pool) does.
    async fn get(&self, key: &Key, lane: Lane) -> Result<Reply<Option<Stored<Self::Revision>>>>;

    /// Stores [`document.encode()`](Document::encode) if the key's document has the `expected`
    /// revision, or, for `None`, if the key has no document. Returns the new revision, or `None`
    /// if it refused.
    async fn put(
        &self,
        key: &Key,
        document: &Document,
        expected: Option<&Self::Revision>,
        lane: Lane,
    ) -> Result<Option<Self::Revision>>;

    /// Deletes the key's document if it has the `expected` revision, and otherwise does nothing.
    async fn delete(&self, key: &Key, expected: &Self::Revision) -> Result<()>;

    /// Reads the documents that `listing` asks for, in any order. It may return others too.
    async fn list(&self, listing: &Listing) -> Result<Reply<Listed<Self::Revision>>>;

    /// The unit to which the server rounds its time down: one second for HTTP's `Date` header.
    /// A key frees up to two units late, and never early.
    fn clock_resolution(&self) -> Duration;

    /// The largest value that fits in a document. Encoding adds up to a third to it, and a holder
    /// up to 14 KiB.
    fn value_bytes(&self) -> usize {
        limits::VALUE_BYTES
    }

    /// As [`Coordinator::wakeups`](crate::Coordinator::wakeups): hints that a document of one of
    /// `keys` was stored with no [holder](Document::holder).
    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        let _ = keys;
        Wakeups::none()
    }

    /// As [`Coordinator::diagnose`](crate::Coordinator::diagnose).
    async fn diagnose(&self) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }

    /// As [`Coordinator::close`](crate::Coordinator::close).
    async fn close(&self) {}
}

/// A document as the store has it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Stored<R> {
    /// The key that it was put under.
    pub key: Key,
    /// What [`Document::encode`] gave.
    pub text: String,
    /// Its present revision.
    pub revision: R,
}

impl<R> Stored<R> {
    /// A stored document from its parts.
    pub fn new(key: Key, text: impl Into<String>, revision: R) -> Self {
        Self { key, text: text.into(), revision }
    }
}

/// Which documents to list. The first two fields only let a store send less.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Listing {
    /// What their keys start with. It is plain text, and may be empty.
    pub prefix: String,
    /// Whether those that [have a value](Document::has_value) may be left out.
    pub only_without_value: bool,
    /// The [cursor](Listed::cursor) of the part before, or `None` for the first part.
    pub cursor: Option<String>,
}

/// The answer to a [`Listing`], or a part of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Listed<R> {
    /// The documents.
    pub documents: Vec<Stored<R>>,
    /// Set by a store that answers in parts, if another part follows.
    pub cursor: Option<String>,
}

impl<R> FromIterator<Stored<R>> for Listed<R> {
    fn from_iter<I: IntoIterator<Item = Stored<R>>>(documents: I) -> Self {
        Self { documents: documents.into_iter().collect(), cursor: None }
    }
}
