//! The JSON that the stored functions return. Bytes are hex, and times are microseconds.

use serde::{Deserialize, Deserializer};
use ticklease_core::{
    Acquired, Entry, Error, Fence, Grant, Holder, Key, Page, Released, Result, Timestamp, Value,
    Version, kit::from_micros,
};

#[derive(Deserialize)]
#[serde(tag = "status", content = "detail", rename_all = "lowercase")]
pub(crate) enum Answer {
    Granted(StoredGrant),
    Refused(StoredEntry),
    Lost(Vec<String>),
    Released(bool),
    Entries(Vec<StoredEntry>),
    Applied(Option<i64>),
}

impl Answer {
    pub(crate) fn acquired(self) -> Result<Acquired> {
        match self {
            Self::Granted(grant) => grant.decode().map(Acquired::Granted),
            Self::Refused(entry) => entry.decode().map(Acquired::Refused),
            _ => Err(unexpected()),
        }
    }

    pub(crate) fn released(self) -> Result<Released> {
        match self {
            Self::Released(true) => Ok(Released::Freed),
            Self::Released(false) => Ok(Released::NotHeld),
            Self::Refused(entry) => entry.decode().map(Released::Conflict),
            _ => Err(unexpected()),
        }
    }

    pub(crate) fn entries(self) -> Result<Vec<Entry>> {
        let Self::Entries(stored) = self else { return Err(unexpected()) };
        stored.into_iter().map(StoredEntry::decode).collect()
    }

    pub(crate) fn page(self, page: &Page) -> Result<Vec<Entry>> {
        let Self::Entries(stored) = self else { return Err(unexpected()) };
        stored.into_iter().map(|entry| page.listed(entry.key()?, entry.decode())).collect()
    }
}

pub(crate) fn parse_row(rows: &[String]) -> Result<(Timestamp, Answer)> {
    parse(&mut serde_json::Deserializer::from_str(rows.first().ok_or_else(unexpected)?))
}

pub(crate) fn parse<'de>(json: impl Deserializer<'de>) -> Result<(Timestamp, Answer)> {
    #[derive(Deserialize)]
    struct Timed {
        time: i64,
        #[serde(flatten)]
        answer: Answer,
    }
    let reply =
        Timed::deserialize(json).map_err(|e| Error::damaged("a row of ticklease_entries", e))?;
    Ok((from_micros(reply.time)?, reply.answer))
}

pub(crate) fn unexpected() -> Error {
    Error::damaged("a stored function", "its answer does not fit the request")
}

#[derive(Deserialize)]
pub(crate) struct StoredGrant {
    fence: i64,
    value: Option<String>,
    version: Option<i64>,
}

impl StoredGrant {
    pub(crate) fn decode(self) -> Result<Grant> {
        Ok(Grant::new(Fence::new(self.fence)?, value(self.value, self.version)?))
    }
}

#[derive(Deserialize)]
pub(crate) struct StoredEntry {
    key: String,
    value: Option<String>,
    version: Option<i64>,
    /// Read later, so that damage fails only this entry.
    holder: Option<serde_json::Value>,
}

impl StoredEntry {
    fn key(&self) -> Result<Key> {
        Key::from_stored(&bytes(&self.key)?)
    }

    pub(crate) fn decode(self) -> Result<Entry> {
        let key = self.key()?;
        let named = |error: Error| error.context(format_args!("entry {key:?}"));
        let holder = self.holder.map(holder).transpose().map_err(named)?;
        let value = value(self.value, self.version).map_err(named)?;
        Ok(Entry::new(key, holder, value))
    }
}

#[derive(Deserialize)]
struct StoredHolder {
    lease: String,
    fence: i64,
    owner: String,
    label: String,
    since: i64,
    until: i64,
    revoked: bool,
    tethered: bool,
}

fn holder(json: serde_json::Value) -> Result<Holder> {
    StoredHolder::deserialize(json).map_err(|cause| Error::damaged("its holder", cause))?.decode()
}

impl StoredHolder {
    fn decode(self) -> Result<Holder> {
        let (since, until) = (from_micros(self.since)?, from_micros(self.until)?);
        let mut holder = Holder::new(self.lease.parse()?, Fence::new(self.fence)?, since, until);
        holder.owner = String::from_utf8_lossy(&bytes(&self.owner)?).into();
        holder.label = String::from_utf8_lossy(&bytes(&self.label)?).into();
        (holder.revoked, holder.tethered) = (self.revoked, self.tethered);
        Ok(holder)
    }
}

pub(crate) fn value(hex: Option<String>, version: Option<i64>) -> Result<Option<Value>> {
    let decode = |version| Ok(Value::new(bytes(&hex.unwrap_or_default())?, Version::new(version)?));
    version.map(decode).transpose()
}

fn bytes(hex: &str) -> Result<Vec<u8>> {
    hex::decode(hex).map_err(|_| unexpected())
}
