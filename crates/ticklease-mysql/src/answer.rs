//! What the procedure answers. Entries have `;` between them and `,` between their fields. Bytes
//! are hex, and times are microseconds.

use ticklease_core::{
    Acquire, Entry, Error, ErrorKind, Fence, Grant, Holder, Key, Page, Reply, Result, Timestamp,
    Value, Version, kit::from_micros,
};

pub(crate) struct Answer {
    time: Timestamp,
    pub(crate) status: String,
    pub(crate) detail: String,
}

impl Answer {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut parts = text.splitn(3, ' ');
        let time = parts.next().and_then(|time| time.parse().ok()).ok_or_else(unexpected)?;
        match parts.next().ok_or_else(unexpected)? {
            "locked" => Err(locked()),
            status => Ok(Self {
                time: from_micros(time)?,
                status: status.into(),
                detail: parts.next().unwrap_or_default().into(),
            }),
        }
    }

    pub(crate) fn reply<T>(&self, outcome: T) -> Reply<T> {
        Reply::at(self.time, outcome)
    }

    /// The grant of `single.sql`, whose fence and version are the time.
    pub(crate) fn usual_grant(&self, request: &Acquire) -> Result<Grant> {
        let number = self.time.as_microsecond();
        let (fence, version) = (Fence::new(number)?, Version::new(number)?);
        Ok(Grant::new(fence, request.swap.as_ref().map(|it| Value::new(it.bytes.clone(), version))))
    }

    /// The error for a status that the operation does not have.
    pub(crate) fn misfit(&self) -> Error {
        match self.status.as_str() {
            "large" => Error::new(
                ErrorKind::Unsupported,
                "the entries in the answer have over 12 MB as hex, or more than max_allowed_packet; \
                 raise that setting, or name fewer keys",
            ),
            _ => unexpected(),
        }
    }

    pub(crate) fn entry(&self) -> Result<Entry> {
        entry(&self.detail)
    }

    /// Each once, in byte order.
    pub(crate) fn entries(&self) -> Result<Vec<Entry>> {
        self.rows().into_iter().map(entry).collect()
    }

    pub(crate) fn listed(&self, page: &Page) -> Result<Vec<Entry>> {
        self.rows().into_iter().map(|row| page.listed(key(row)?, entry(row))).collect()
    }

    /// Hex sorts as its bytes do, and the comma after a key sorts before any digit.
    fn rows(&self) -> Vec<&str> {
        let mut rows: Vec<&str> = self.detail.split_terminator(';').collect();
        rows.sort_unstable();
        rows.dedup_by_key(|row| row.split(',').next());
        rows
    }
}

/// The server gave up a wait, so nothing was applied. No other error of the backend has this kind.
pub(crate) fn locked() -> Error {
    Error::new(
        ErrorKind::Timeout,
        "another session holds a lock on ticklease's rows or tables; look in `show processlist` \
         and information_schema.innodb_trx for it",
    )
}

pub(crate) fn unexpected() -> Error {
    Error::damaged("ticklease's procedure", "its answer does not fit the request")
}

fn key(row: &str) -> Result<Key> {
    Key::from_stored(&bytes(row.split(',').next().unwrap_or_default())?)
}

fn entry(row: &str) -> Result<Entry> {
    let (key, fields) = (key(row)?, row.split(',').collect::<Vec<_>>());
    let [_, version, value, held @ ..] = &fields[..] else { return Err(unexpected()) };
    let named = |error: Error| error.context(format_args!("entry {key:?}"));
    let holder = (!held.is_empty()).then(|| holder(held)).transpose().map_err(named)?;
    let decode = || Ok(Value::new(bytes(value)?, Version::new(number(version)?)?));
    let value = (!version.is_empty()).then(decode).transpose().map_err(named)?;
    Ok(Entry::new(key, holder, value))
}

fn holder(fields: &[&str]) -> Result<Holder> {
    let [lease, fence, since, until, revoked, tethered, owner, label] = fields else {
        return Err(Error::damaged("its holder", "a column is null"));
    };
    let (since, until) = (from_micros(number(since)?)?, from_micros(number(until)?)?);
    let mut holder = Holder::new(lease.parse()?, Fence::new(number(fence)?)?, since, until);
    holder.owner = String::from_utf8_lossy(&bytes(owner)?).into();
    holder.label = String::from_utf8_lossy(&bytes(label)?).into();
    (holder.revoked, holder.tethered) = (*revoked != "0", *tethered != "0");
    Ok(holder)
}

pub(crate) fn number(digits: &str) -> Result<i64> {
    digits.parse().map_err(|_| unexpected())
}

fn bytes(hex: &str) -> Result<Vec<u8>> {
    hex::decode(hex).map_err(|_| unexpected())
}
