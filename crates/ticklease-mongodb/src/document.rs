//! Entries as documents.
//!
//! ```text
//! { _id: "NAMESPACE:KEY",
//!   holder: { id, fence, owner, label, since, until, revoked, renewed } or null,
//!   value, version,   or both null
//!   number,           the last fence or version drawn for the key
//!   op, touched,      the last operation that changed it, and when
//!   purge_at }        for the TTL index, while there is no value
//! ```

use std::time::Duration;

use mongodb::bson::{Binary, Bson, DateTime, Document, doc, oid::ObjectId, spec::BinarySubtype};
use ticklease_core::{
    Bytes, Entry, Error, Fence, Holder, Key, Result, Timestamp, Value, Version,
    kit::{from_micros, ttl_in},
};

use crate::config::Config;

/// A document as read, with the server's time.
pub(crate) struct Found {
    /// Without a holder that has expired.
    pub(crate) entry: Entry,
    pub(crate) number: i64,
    pub(crate) now: Timestamp,
}

impl Config {
    pub(crate) fn id(&self, key: &Key) -> String {
        [&self.prefix, key.as_str()].concat()
    }

    /// The last stage of every update.
    pub(crate) fn set_purge_time(&self) -> Document {
        let idle_from = doc! { "$max": ["$holder.until", { "$ifNull": ["$touched", "$$NOW"] }] };
        let purge_at = doc! { "$add": [idle_from, millis(self.purge_after)] };
        doc! { "$set": { "purge_at": { "$cond": [{ "$gt": ["$version", 0] }, "$$REMOVE", purge_at] } } }
    }

    pub(crate) fn key(&self, document: &Document) -> Result<Key> {
        let id = document.get_str("_id").unwrap_or_default();
        Key::from_stored(id.strip_prefix(&self.prefix).unwrap_or_default().as_bytes())
    }

    pub(crate) fn decode(&self, document: &Document) -> Result<Found> {
        let id = document.get_str("_id").unwrap_or_default();
        decode(self.key(document)?, document)
            .map_err(|cause| Error::damaged(format_args!("the document {id:?}"), cause))
    }
}

/// An id for one operation. The driver's own come from a counter, which forked processes share.
#[expect(clippy::disallowed_methods, reason = "a backend has no injected entropy")]
pub(crate) fn unique_id() -> Result<ObjectId> {
    let mut bytes = [0; 12];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::internal(format!("the system gives no random bytes: {cause}")))?;
    Ok(ObjectId::from_bytes(bytes))
}

/// The fields that reads return.
pub(crate) fn projection() -> Document {
    doc! { "holder": 1, "value": 1, "version": 1, "number": 1, "op": 1, "format": 1, "now": "$$NOW" }
}

fn millis(duration: Duration) -> i64 {
    ttl_in(duration, Duration::from_millis(1))
}

/// The expression for `ttl` from now. `$$NOW` is rounded down, hence the extra millisecond.
pub(crate) fn expiry(ttl: Duration) -> Document {
    doc! { "$add": ["$$NOW", millis(ttl) + 1] }
}

pub(crate) fn binary(bytes: &Bytes) -> Binary {
    Binary { subtype: BinarySubtype::Generic, bytes: bytes.to_vec() }
}

/// The expression for a holder with this `id`, fence and times. Text is quoted, as a leading `$`
/// would make it a field's name.
pub(crate) fn holder(
    id: String,
    fence: Bson,
    [owner, label]: [&str; 2],
    since: Bson,
    until: Bson,
) -> Document {
    doc! {
        "id": id, "fence": fence, "owner": { "$literal": owner }, "label": { "$literal": label },
        "since": since, "until": until, "revoked": false,
    }
}

pub(crate) fn date(time: Timestamp) -> DateTime {
    DateTime::from_millis((time.as_microsecond() + 999).div_euclid(1000))
}

pub(crate) fn time(document: &Document, field: &str) -> Result<Timestamp> {
    let date =
        document.get_datetime(field).map_err(|cause| Error::damaged("a stored time", cause))?;
    from_micros(date.timestamp_millis().saturating_mul(1000))
}

fn decode(key: Key, document: &Document) -> Result<Found, Box<dyn std::error::Error>> {
    let has = |field| !matches!(document.get(field), None | Some(Bson::Null));
    let mut entry = Entry::new(key, None, None);
    if has("holder") {
        let stored = document.get_document("holder")?;
        let (id, fence) = (stored.get_str("id")?.parse()?, Fence::new(stored.get_i64("fence")?)?);
        let holder = entry.holder.insert(Holder::new(
            id,
            fence,
            time(stored, "since")?,
            time(stored, "until")?,
        ));
        (holder.owner, holder.label) =
            (stored.get_str("owner")?.into(), stored.get_str("label")?.into());
        holder.revoked = stored.get_bool("revoked")?;
    }
    if has("version") {
        let bytes = document.get_binary_generic("value")?.clone();
        entry.value = Some(Value::new(bytes, Version::new(document.get_i64("version")?)?));
    }
    let (now, number) =
        (time(document, "now")?, if has("number") { document.get_i64("number")? } else { 0 });
    Ok(Found { entry: entry.at(now), number, now })
}
