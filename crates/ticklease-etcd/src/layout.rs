//! Entries as etcd keys.
//!
//! ```text
//! PREFIX/NAMESPACE/format       1
//! PREFIX/NAMESPACE/e/KEY␀h      the holder, as JSON, on its etcd lease
//! PREFIX/NAMESPACE/e/KEY␀v      the value
//! ```
//!
//! Keys hold no NUL, so an entry's two parts are neighbours and entries keep their byte order.

use etcd_client::{Compare, CompareOp, GetOptions, KeyValue, TxnOp};
use serde::{Deserialize, Serialize};
use ticklease_core::{
    Entry, Error, Fence, Holder, Key, LeaseId, Namespace, Result, Timestamp, Value, Version,
};

pub(crate) const FORMAT: u32 = 1;

pub(crate) struct Layout {
    pub(crate) format: String,
    /// What every entry's etcd keys start with.
    pub(crate) entries: String,
}

/// The JSON of a holder. `id` must come first: [`Layout::is_held_by`] compares the text's start.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredHolder {
    pub(crate) id: String,
    pub(crate) owner: String,
    pub(crate) label: String,
    /// By the holder's clock.
    pub(crate) since: Timestamp,
    /// The etcd lease's TTL, in seconds.
    pub(crate) ttl: i64,
    pub(crate) revoked: bool,
    #[serde(flatten)]
    pub(crate) other: serde_json::Map<String, serde_json::Value>,
}

impl StoredHolder {
    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(|cause| Error::internal(cause.to_string()))
    }
}

/// An entry with what it takes to change its holder. Its `until` is not known yet.
pub(crate) struct Found {
    pub(crate) entry: Entry,
    pub(crate) held: Option<Held>,
}

pub(crate) struct Held {
    pub(crate) stored: StoredHolder,
    pub(crate) etcd_lease: i64,
    pub(crate) revision: i64,
}

impl Found {
    pub(crate) fn empty(key: &Key) -> Self {
        Self { entry: Entry::new(key.clone(), None, None), held: None }
    }

    pub(crate) fn held_by(&self, id: LeaseId) -> Option<&Held> {
        self.held.as_ref().filter(|_| self.entry.is_held_by(id))
    }
}

impl Layout {
    pub(crate) fn new(prefix: &str, namespace: &Namespace) -> Self {
        let base = format!("{}/{}", prefix.trim_end_matches('/'), namespace.encoded());
        Self { format: format!("{base}/format"), entries: format!("{base}/e/") }
    }

    fn part(&self, key: &Key, part: &str) -> String {
        [&self.entries, key.as_str(), part].concat()
    }

    pub(crate) fn holder(&self, key: &Key) -> String {
        self.part(key, "\0h")
    }

    pub(crate) fn value(&self, key: &Key) -> String {
        self.part(key, "\0v")
    }

    pub(crate) fn get(&self, key: &Key) -> TxnOp {
        TxnOp::get(
            self.part(key, "\0"),
            Some(GetOptions::new().with_range(self.part(key, "\u{1}"))),
        )
    }

    /// That the key's holder was last written at `revision`, or, for 0, that it has none.
    pub(crate) fn holder_is(&self, key: &Key, revision: i64) -> Compare {
        Compare::mod_revision(self.holder(key), CompareOp::Equal, revision)
    }

    pub(crate) fn version_is(&self, key: &Key, version: Option<Version>) -> Compare {
        Compare::mod_revision(self.value(key), CompareOp::Equal, version.map_or(0, Version::as_i64))
    }

    pub(crate) fn is_held_by(&self, key: &Key, id: LeaseId) -> [Compare; 2] {
        [
            Compare::value(self.holder(key), CompareOp::Greater, format!("{{\"id\":\"{id}\"")),
            Compare::value(self.holder(key), CompareOp::Less, format!("{{\"id\":\"{id}#")),
        ]
    }

    /// The entry's key and the part's letter.
    pub(crate) fn split<'a>(&self, etcd_key: &'a [u8]) -> Option<(&'a [u8], u8)> {
        match etcd_key.strip_prefix(self.entries.as_bytes())? {
            [key @ .., 0, part] => Some((key, *part)),
            _ => None,
        }
    }

    /// The pairs of a range, entry by entry.
    pub(crate) fn by_entry<'a>(
        &self,
        pairs: &'a [KeyValue],
    ) -> impl Iterator<Item = &'a [KeyValue]> {
        pairs.chunk_by(|a, b| {
            self.split(a.key()).map(|it| it.0) == self.split(b.key()).map(|it| it.0)
        })
    }

    /// The key of the entry that `pair` is a part of.
    pub(crate) fn key(&self, pair: &KeyValue) -> Result<Key> {
        Key::from_stored(self.split(pair.key()).ok_or_else(|| foreign(pair))?.0)
    }

    /// The entry of `key`, from its pairs.
    pub(crate) fn decode(&self, key: &Key, pairs: &[KeyValue]) -> Result<Found> {
        let mut found = Found::empty(key);
        for pair in pairs {
            match self.split(pair.key()) {
                Some((_, b'h')) => {
                    decode_holder(pair, &mut found).map_err(|cause| damaged(pair, cause))?
                }
                Some((_, b'v')) => {
                    let version = Version::new(pair.mod_revision())?;
                    found.entry.value = Some(Value::new(pair.value().to_vec(), version));
                }
                _ => return Err(foreign(pair)),
            }
        }
        Ok(found)
    }
}

fn damaged(pair: &KeyValue, cause: impl std::fmt::Display) -> Error {
    Error::damaged(format_args!("the etcd key {:?}", String::from_utf8_lossy(pair.key())), cause)
}

fn foreign(pair: &KeyValue) -> Error {
    damaged(pair, "it is not ticklease's")
}

fn decode_holder(pair: &KeyValue, found: &mut Found) -> Result<(), Box<dyn std::error::Error>> {
    let stored: StoredHolder = serde_json::from_slice(pair.value())?;
    let mut holder = Holder::new(
        stored.id.parse()?,
        Fence::new(pair.create_revision())?,
        stored.since,
        Timestamp::MAX,
    );
    (holder.owner, holder.label, holder.revoked) =
        (stored.owner.clone(), stored.label.clone(), stored.revoked);
    found.entry.holder = Some(holder);
    found.held = Some(Held { stored, etcd_lease: pair.lease(), revision: pair.mod_revision() });
    Ok(())
}
