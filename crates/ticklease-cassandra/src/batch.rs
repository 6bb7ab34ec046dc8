//! The statements of one lightweight transaction.
//!
//! A row's condition is that it still has what was read. A row that is gone has no version to
//! compare, but nothing is lost by that: what was decided follows from the rows' contents alone,
//! and from numbers that the counter's condition keeps above all earlier ones.

use scylla::{serialize::row::SerializeRow, value::MaybeUnset};
use ticklease_core::{Entry, Holder, Namespace, Result, Timestamp, limits};

use crate::{
    round::Round,
    row::{COUNTER, FORMAT, Row, Snapshot, holder_columns},
};

/// How long a holder's cells outlast its lease. The server counts their lives in whole seconds.
const PURGE_AFTER_SECONDS: i64 = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Write {
    /// Checks a row that has no live holder, and sets its holder or leaves that as it is.
    Free,
    /// The same for a row with a live holder, which must still be live when the write arrives.
    Held,
    /// The same, whatever the value is, so that a lease's checkpoints do not hold up its renewal.
    Renew,
    Value,
    Delete,
    FirstCount,
    Count,
    /// Deletes whatever is between two keys.
    DeleteBetween,
    /// Checks that no number has been drawn, and so that no row has been made.
    SameCount,
}

impl Write {
    pub(crate) const ALL: [Self; 9] = [
        Self::Free,
        Self::Held,
        Self::Renew,
        Self::Value,
        Self::Delete,
        Self::FirstCount,
        Self::Count,
        Self::DeleteBetween,
        Self::SameCount,
    ];

    pub(crate) fn statement(self, table: &str) -> String {
        const ROW: &str = "WHERE namespace = ? AND key = ?";
        const IS_LIVE: &str = "until > currentTimestamp()";
        let holder = format!(
            "UPDATE {table} USING TTL ? SET holder = ?, until = ? {ROW} IF holder = ? AND until = ?"
        );
        // Whatever the table's default is, these must never expire.
        let lasting = format!("UPDATE {table} USING TTL 0 SET");
        match self {
            Self::Free => format!("{holder} AND version = ?"),
            Self::Held => format!("{holder} AND version = ? AND {IS_LIVE}"),
            Self::Renew => format!("{holder} AND {IS_LIVE}"),
            Self::Value => format!("{lasting} value = ?, version = ? {ROW}"),
            Self::Delete => format!("DELETE FROM {table} {ROW}"),
            Self::FirstCount => {
                format!("{lasting} format = {FORMAT}, version = ? {ROW} IF version = null")
            }
            Self::Count => format!("{lasting} version = ? {ROW} IF version < ?"),
            Self::DeleteBetween => {
                format!("DELETE FROM {table} WHERE namespace = ? AND key > ? AND key < ?")
            }
            Self::SameCount => format!("{lasting} version = ? {ROW} IF version = ?"),
        }
    }
}

type Values = Box<dyn SerializeRow + Send + Sync>;

pub(crate) struct Batch {
    namespace: String,
    pub(crate) writes: Vec<Write>,
    pub(crate) values: Vec<Values>,
}

impl Batch {
    pub(crate) fn of_round(namespace: &Namespace, round: &Round<'_>) -> Result<Self> {
        let mut batch = Self::new(namespace);
        for entry in round.entries.values() {
            batch.add_entry(round.snapshot, entry)?;
        }
        let (numbers, namespace) = (round.numbers(), batch.namespace.clone());
        let (first, last) = (*numbers.start(), *numbers.end());
        match round.snapshot.counter() {
            _ if numbers.is_empty() => {}
            None => batch.add(Write::FirstCount, (last, namespace, COUNTER)),
            Some(_) => batch.add(Write::Count, (last, namespace, COUNTER, first)),
        }
        Ok(batch)
    }

    pub(crate) fn of_renewals(
        namespace: &Namespace,
        snapshot: &Snapshot,
        renewed: impl Iterator<Item = Entry>,
    ) -> Result<Self> {
        let mut batch = Self::new(namespace);
        for Entry { key, holder, .. } in renewed {
            let Some(holder) = holder else { continue };
            let (was, (text, until)) = (snapshot.row(key.as_str()), holder_columns(&holder)?);
            let (ttl, key) = (cells_ttl(&holder, snapshot.now), key.as_str().to_owned());
            let values = (ttl, text, until, batch.namespace.clone(), key, was.holder, was.until);
            batch.add(Write::Renew, values);
        }
        Ok(batch)
    }

    /// Puts one tombstone in place of all those between two neighbouring rows, unless a row has
    /// been made since the counter was at `count`.
    pub(crate) fn of_gap(
        namespace: &Namespace,
        (after, before): (String, String),
        count: i64,
    ) -> Self {
        let mut batch = Self::new(namespace);
        batch.add(Write::DeleteBetween, (batch.namespace.clone(), after, before));
        batch.add(Write::SameCount, (count, batch.namespace.clone(), COUNTER, count));
        batch
    }

    fn new(namespace: &Namespace) -> Self {
        Self { namespace: namespace.as_str().into(), writes: Vec::new(), values: Vec::new() }
    }

    fn add(&mut self, write: Write, values: impl SerializeRow + Send + Sync + 'static) {
        self.writes.push(write);
        self.values.push(Box::new(values));
    }

    fn add_entry(&mut self, snapshot: &Snapshot, entry: &Entry) -> Result<()> {
        let (namespace, key) = (self.namespace.clone(), entry.key.as_str().to_owned());
        let row = snapshot.row(&key);
        let stored = row.entry(&entry.key)?;
        let deletes = entry.is_empty() && !stored.is_empty();
        if deletes {
            self.add(Write::Delete, (namespace.clone(), key.clone()));
        } else if entry.version() != stored.version() {
            let value = entry.value.as_ref().map(|it| (it.bytes.clone(), it.version.as_i64()));
            let (bytes, version) = value.unzip();
            self.add(Write::Value, (bytes, version, namespace.clone(), key.clone()));
        }

        let (text, until) = match deletes || entry.holder == stored.holder {
            true => (MaybeUnset::Unset, MaybeUnset::Unset),
            false => {
                let (text, until) = entry.holder.as_ref().map(holder_columns).transpose()?.unzip();
                (MaybeUnset::Set(text), MaybeUnset::Set(until))
            }
        };
        let ttl = entry.holder.as_ref().map_or(0, |holder| cells_ttl(holder, snapshot.now));
        let write =
            if stored.at(snapshot.now).holder.is_some() { Write::Held } else { Write::Free };
        let Row { holder: was_holder, until: was_until, version: was_version, .. } = row;
        self.add(write, (ttl, text, until, namespace, key, was_holder, was_until, was_version));
        Ok(())
    }
}

/// The seconds after which the server purges a holder. 0 is never, for an expiry that the server's
/// own TTLs may not reach.
fn cells_ttl(holder: &Holder, now: Timestamp) -> i32 {
    let left = holder.until.duration_since(now).as_secs().max(0);
    match left.unsigned_abs() > limits::MAX_TTL.as_secs() {
        true => 0,
        false => i32::try_from(left + PURGE_AFTER_SECONDS).unwrap_or(0),
    }
}
