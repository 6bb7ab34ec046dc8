//! What the scripts answer. `lua/start.lua` has the layout.

use serde::{Deserialize, Serialize};
use ticklease_core::{
    Bytes, Entry, Error, Fence, Holder, Key, Page, Result, Timestamp, Value, Version,
    kit::from_micros,
};

pub(crate) struct Answer {
    pub(crate) time: Timestamp,
    pub(crate) numbers: Vec<i64>,
    /// Decoded one by one, so that a damaged entry fails only its own request.
    pub(crate) entries: Vec<Option<Stored>>,
}

/// An entry's key, holder and value.
pub(crate) struct Stored((Vec<u8>, Option<Vec<u8>>, Option<Vec<u8>>));

impl Answer {
    pub(crate) fn new(reply: redis::Value) -> Result<Self> {
        let (time, numbers, entries): (i64, Vec<i64>, Vec<redis::Value>) = match reply {
            redis::Value::Int(time) => (time, Vec::new(), Vec::new()),
            _ => redis::from_redis_value(reply).map_err(|_| unexpected())?,
        };
        let entry = |stored| match stored {
            redis::Value::Nil => Ok(None),
            _ => Ok(Some(Stored(redis::from_redis_value(stored).map_err(|_| unexpected())?))),
        };
        let entries = entries.into_iter().map(entry).collect::<Result<_>>()?;
        Ok(Self { time: from_micros(time)?, numbers, entries })
    }

    /// For an acquire or a release: the number that it may have drawn, if it was of the usual kind.
    pub(crate) fn usual(&self) -> Option<i64> {
        self.numbers.is_empty().then(|| self.time.as_microsecond())
    }

    pub(crate) fn into_entries(self) -> Result<Vec<Entry>> {
        self.entries.into_iter().flatten().map(Stored::decode).collect()
    }

    pub(crate) fn into_page(self, page: &Page) -> Result<Vec<Entry>> {
        let listed = |stored: Stored| page.listed(Key::from_stored(&stored.0.0)?, stored.decode());
        self.entries.into_iter().flatten().map(listed).collect()
    }
}

pub(crate) fn unexpected() -> Error {
    Error::internal("a script's answer does not fit the request")
}

/// The end of a stored holder. The scripts read only its first field, so it can gain more.
#[derive(Serialize, Deserialize)]
pub(crate) struct About<T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) session: Option<T>,
    pub(crate) owner: T,
    pub(crate) label: T,
}

impl Stored {
    pub(crate) fn decode(self) -> Result<Entry> {
        let (key, holder, value) = self.0;
        let key = Key::from_stored(&key)?;
        let damaged = |part: &str| {
            Error::damaged(format_args!("entry {key:?}"), format_args!("its {part} cannot be read"))
        };
        let holder = holder
            .map(|stored| decode_holder(&stored).ok_or_else(|| damaged("holder")))
            .transpose()?;
        let value = value
            .map(|stored| decode_value(stored.into()).ok_or_else(|| damaged("value")))
            .transpose()?;
        Ok(Entry::new(key, holder, value))
    }
}

fn decode_holder(stored: &[u8]) -> Option<Holder> {
    let fields: Vec<&str> = str::from_utf8(stored).ok()?.splitn(7, ' ').collect();
    let [id, fence, since, until, revoked, _watched, about] = fields[..] else { return None };
    let time = |digits: &str| from_micros(digits.parse().ok()?).ok();
    let mut holder = Holder::new(
        id.parse().ok()?,
        Fence::new(fence.parse().ok()?).ok()?,
        time(since)?,
        time(until)?,
    );
    let session;
    About { session, owner: holder.owner, label: holder.label } =
        serde_json::from_str(about).ok()?;
    (holder.revoked, holder.tethered) = (revoked == "1", session.is_some());
    Some(holder)
}

fn decode_value(stored: Bytes) -> Option<Value> {
    let version = str::from_utf8(stored.get(..17)?).ok()?.strip_suffix(' ')?.parse().ok()?;
    Some(Value::new(stored.slice(17..), Version::new(version).ok()?))
}
