//! Entries to rows and back.

use futures_util::TryStreamExt;
use sqlx::{Decode, Row, Sqlite, SqliteConnection, Type, sqlite::SqliteRow};
use ticklease_core::{
    Entry, Error, Fence, Holder, Key, Namespace, Page, Result, Timestamp, Value, Version,
    kit::{PurgeTimer, from_micros},
};

use crate::error::convert;

const FORMAT: u32 = 1;

/// One namespace's rows, on one connection.
pub(crate) struct Rows<'a> {
    pub(crate) connection: &'a mut SqliteConnection,
    pub(crate) namespace: &'a Namespace,
}

impl Rows<'_> {
    pub(crate) async fn run(&mut self, statement: &'static str) -> Result<()> {
        sqlx::query(statement).execute(&mut *self.connection).await.map(drop).map_err(convert)
    }

    /// The greatest number drawn so far. Fails if the file is in another format.
    pub(crate) async fn last_number(&mut self) -> Result<i64> {
        let query = sqlx::query("select * from ticklease_store");
        let row = query.fetch_optional(&mut *self.connection).await.map_err(convert)?;
        let row = row.ok_or_else(|| Error::damaged("the table ticklease_store", "it is empty"))?;
        match column::<i64>(&row, "format")? {
            format if format == i64::from(FORMAT) => column(&row, "last_number"),
            format => Err(Error::unknown_format("the file", format, FORMAT)),
        }
    }

    pub(crate) async fn set_last_number(&mut self, number: i64) -> Result<()> {
        let query = sqlx::query("update ticklease_store set last_number = ?1").bind(number);
        query.execute(&mut *self.connection).await.map(drop).map_err(convert)
    }

    /// The stored entries with these keys, expired or not, in byte order.
    pub(crate) async fn get(&mut self, keys: &[Key]) -> Result<Vec<Entry>> {
        let keys: serde_json::Value = keys.iter().map(Key::as_str).collect();
        let query = sqlx::query(
            "select * from ticklease_entries
             where namespace = ?1 and key in (select value from json_each(?2)) order by key",
        );
        let query = query.bind(self.namespace.as_str()).bind(keys.to_string());
        let rows = query.fetch_all(&mut *self.connection).await.map_err(convert)?;
        rows.iter().map(|row| decode(key(row)?, row)).collect()
    }

    pub(crate) async fn page(&mut self, page: &Page, now: Timestamp) -> Result<Vec<Entry>> {
        let query = sqlx::query(
            "select * from ticklease_entries
             where namespace = ?1 and key >= ?2 and key < ?3 and (version is not null or until > ?4)
             order by key limit ?5",
        );
        let query = query.bind(self.namespace.as_str()).bind(page.start()).bind(page.end());
        let query = query.bind(now.as_microsecond()).bind(page.limit as i64);
        let (mut rows, mut entries, mut bytes) =
            (query.fetch(&mut *self.connection), Vec::new(), 0);
        while bytes < page.max_bytes
            && let Some(row) = rows.try_next().await.map_err(convert)?
        {
            let key = key(&row)?;
            let entry = page.listed(key.clone(), decode(key, &row))?;
            bytes += entry.value_bytes();
            entries.push(entry);
        }
        Ok(entries)
    }

    pub(crate) async fn store(&mut self, entry: &Entry) -> Result<()> {
        let (holder, value) = (entry.holder.as_ref(), entry.value.as_ref());
        let query = if entry.is_empty() {
            sqlx::query("delete from ticklease_entries where namespace = ?1 and key = ?2")
                .bind(self.namespace.as_str())
                .bind(entry.key.as_str())
        } else {
            // Not `replace`, which would clear the columns that a later release adds.
            sqlx::query(
                "insert into ticklease_entries
                     (namespace, key, lease, fence, owner, label, since, until, revoked, value, version)
                 values (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
                 on conflict (namespace, key) do update set
                     lease = ?3, fence = ?4, owner = ?5, label = ?6, since = ?7, until = ?8,
                     revoked = ?9, value = ?10, version = ?11",
            )
            .bind(self.namespace.as_str())
            .bind(entry.key.as_str())
            .bind(holder.map(|holder| holder.id.to_string()))
            .bind(holder.map(|holder| holder.fence.as_i64()))
            .bind(holder.map(|holder| holder.owner.as_str()))
            .bind(holder.map(|holder| holder.label.as_str()))
            .bind(holder.map(|holder| holder.since.as_microsecond()))
            .bind(holder.map(|holder| holder.until.as_microsecond()))
            .bind(holder.map(|holder| holder.revoked))
            .bind(value.map(|value| value.bytes.as_ref()))
            .bind(value.map(|value| value.version.as_i64()))
        };
        query.execute(&mut *self.connection).await.map(drop).map_err(convert)
    }

    /// Deletes a batch of abandoned entries, of any namespace, and returns their number.
    pub(crate) async fn purge(&mut self, now: Timestamp) -> Result<usize> {
        let query = sqlx::query(
            "delete from ticklease_entries where rowid in
                 (select rowid from ticklease_entries where version is null and until <= ?1 limit ?2)",
        );
        let query = query.bind(now.as_microsecond()).bind(PurgeTimer::BATCH as i64);
        Ok(query.execute(&mut *self.connection).await.map_err(convert)?.rows_affected() as usize)
    }
}

fn key(row: &SqliteRow) -> Result<Key> {
    Key::from_stored(column::<&str>(row, "key")?.as_bytes())
}

fn decode(key: Key, row: &SqliteRow) -> Result<Entry> {
    let parts = decode_holder(row).and_then(|holder| Ok((holder, decode_value(row)?)));
    let (holder, value) = parts.map_err(|error| error.context(format_args!("entry {key:?}")))?;
    Ok(Entry::new(key, holder, value))
}

fn decode_holder(row: &SqliteRow) -> Result<Option<Holder>> {
    let Some(id) = column::<Option<&str>>(row, "lease")? else { return Ok(None) };
    let mut holder = Holder::new(
        id.parse().map_err(|cause| Error::damaged("its holder", cause))?,
        Fence::new(column(row, "fence")?)?,
        from_micros(column(row, "since")?)?,
        from_micros(column(row, "until")?)?,
    );
    holder.owner = column(row, "owner")?;
    holder.label = column(row, "label")?;
    holder.revoked = column(row, "revoked")?;
    Ok(Some(holder))
}

fn decode_value(row: &SqliteRow) -> Result<Option<Value>> {
    let Some(version) = column::<Option<i64>>(row, "version")? else { return Ok(None) };
    Ok(Some(Value::new(column::<Vec<u8>>(row, "value")?, Version::new(version)?)))
}

fn column<'r, T: Decode<'r, Sqlite> + Type<Sqlite>>(row: &'r SqliteRow, name: &str) -> Result<T> {
    row.try_get(name).map_err(convert)
}
