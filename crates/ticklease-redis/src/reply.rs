//! What the scripts answer. `lua/common.lua` has the layout.

use serde::{Deserialize, Serialize};
use ticklease_core::{
    Bytes, Entry, Error, Fence, Holder, Key, Result, Timestamp, Value, Version, kit::from_micros,
};

type StoredEntry = (Vec<u8>, Option<Vec<u8>>, Option<Vec<u8>>);

pub(crate) struct Answer {
    pub(crate) time: Timestamp,
    pub(crate) numbers: Vec<i64>,
    /// Read one by one, so that a damaged entry fails only its own request.
    pub(crate) entries: Vec<Result<Option<Entry>>>,
}

impl Answer {
    pub(crate) fn new(
        (time, numbers, entries): (i64, Vec<i64>, Vec<redis::Value>),
    ) -> Result<Self> {
        let entry = |stored| match stored {
            redis::Value::Nil => Ok(None),
            _ => decode(redis::from_redis_value(stored).map_err(|_| unexpected())?).map(Some),
        };
        Ok(Self {
            time: from_micros(time)?,
            numbers,
            entries: entries.into_iter().map(entry).collect(),
        })
    }

    pub(crate) fn into_entries(self) -> Result<Vec<Entry>> {
        self.entries.into_iter().filter_map(Result::transpose).collect()
    }
}

pub(crate) fn unexpected() -> Error {
    Error::internal("a script's answer does not fit the request")
}

/// The end of a stored holder. The scripts carry it along unread, so it can gain fields.
#[derive(Serialize, Deserialize)]
pub(crate) struct About<T> {
    pub(crate) owner: T,
    pub(crate) label: T,
}

fn decode((key, holder, value): StoredEntry) -> Result<Entry> {
    let key = Key::from_stored(&key)?;
    let damaged = |part: &str| {
        Error::damaged(format_args!("entry {key:?}"), format_args!("its {part} cannot be read"))
    };
    let holder =
        holder.map(|stored| decode_holder(&stored).ok_or_else(|| damaged("holder"))).transpose()?;
    let value = value
        .map(|stored| decode_value(stored.into()).ok_or_else(|| damaged("value")))
        .transpose()?;
    Ok(Entry::new(key, holder, value))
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
    About { owner: holder.owner, label: holder.label } = serde_json::from_str(about).ok()?;
    holder.revoked = revoked == "1";
    Some(holder)
}

fn decode_value(stored: Bytes) -> Option<Value> {
    let version = str::from_utf8(stored.get(..17)?).ok()?.strip_suffix(' ')?.parse().ok()?;
    Some(Value::new(stored.slice(17..), Version::new(version).ok()?))
}
