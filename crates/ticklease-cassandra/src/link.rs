//! A node with the table's statements prepared on it.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::try_join_all;
use scylla::{
    deserialize::row::DeserializeRow,
    serialize::row::SerializeRow,
    statement::{
        batch::{Batch as DriverBatch, BatchType},
        prepared::PreparedStatement,
    },
    value::{CqlValue, Row as AnyRow},
};
use ticklease_core::{Key, Page, Result, Timestamp};

use crate::{
    batch::{Batch, Write},
    config::Config,
    error,
    node::{self, Node},
    row::{COUNTER, Row},
};

const COLUMNS: &str = "key, format, holder, until, version, value";

pub(crate) struct Link {
    pub(crate) node: Node,
    config: Arc<Config>,
    clock: PreparedStatement,
    rows: PreparedStatement,
    holders: PreparedStatement,
    range: PreparedStatement,
    previous: PreparedStatement,
    next: PreparedStatement,
    writes: BTreeMap<Write, PreparedStatement>,
}

impl Link {
    pub(crate) async fn prepare(node: Node, config: Arc<Config>) -> Result<Self> {
        let table = config.qualified_table();
        let prepare =
            async |text: String| node.session.prepare(text).await.map_err(error::of_preparing);
        // A plain read could miss a transaction that was agreed and not yet applied.
        let read = async |columns: &'static str, keys: &'static str| {
            let text = format!("SELECT {columns} FROM {table} WHERE namespace = ? AND {keys}");
            let mut statement = prepare(text).await?;
            statement.set_consistency(config.read_consistency());
            Result::Ok(statement)
        };
        let (clock, rows, holders, range, previous, next, writes) = tokio::try_join!(
            prepare(node::CLOCK.into()),
            read(COLUMNS, "key IN ?"),
            read("key, format, holder, until", "key IN ?"),
            read(COLUMNS, "key >= ? AND key < ? LIMIT ?"),
            read("key", "key <= ? ORDER BY key DESC LIMIT 1"),
            read("key", "key > ? LIMIT 1"),
            try_join_all(Write::ALL.map(|write| prepare(write.statement(&table)))),
        )?;
        let writes = Write::ALL.into_iter().zip(writes).collect();
        Ok(Self { node, config, clock, rows, holders, range, previous, next, writes })
    }

    /// The node's time, rounded down to a millisecond.
    pub(crate) async fn time(&self) -> Result<Timestamp> {
        node::time(self.select(&self.clock, ()).await?)
    }

    /// The rows of `keys` and the counter's, as they were at one moment.
    pub(crate) async fn rows(&self, keys: &[Key]) -> Result<Vec<(String, Row)>> {
        let found = self.select(&self.rows, self.with_counter(keys)).await?;
        Ok(found.into_iter().map(Row::keyed).collect())
    }

    /// Like `rows`, as if no row had a value.
    pub(crate) async fn holders(&self, keys: &[Key]) -> Result<Vec<(String, Row)>> {
        let found = self.select(&self.holders, self.with_counter(keys)).await?;
        let row =
            |(key, format, holder, until)| Row::keyed((key, format, holder, until, None, None));
        Ok(found.into_iter().map(row).collect())
    }

    /// The first `limit` rows from `start` up to `end`.
    pub(crate) async fn range(
        &self,
        start: &str,
        end: &str,
        limit: usize,
    ) -> Result<Vec<(String, Row)>> {
        let limit = i32::try_from(limit).unwrap_or(i32::MAX);
        let values = (self.config.namespace.as_str(), start, end, limit);
        Ok(self.select(&self.range, values).await?.into_iter().map(Row::keyed).collect())
    }

    /// The keys of the rows on either side of `key`, or of the table's ends.
    pub(crate) async fn neighbours(&self, key: &Key) -> Result<(String, String)> {
        let values = (self.config.namespace.as_str(), key.as_str());
        let previous = self.select::<(String,)>(&self.previous, values).await?.pop();
        let next = self.select::<(String,)>(&self.next, values).await?.pop();
        let end = || Page::new("", None, 1).end();
        Ok((
            previous.map_or_else(|| COUNTER.into(), |row| row.0),
            next.map_or_else(end, |row| row.0),
        ))
    }

    /// Whether the batch was applied. After a transient error that is unknown.
    pub(crate) async fn write(&self, batch: &Batch) -> Result<bool> {
        let statements = batch.writes.iter().filter_map(|write| self.writes.get(write));
        let statements = statements.map(|statement| statement.clone().into()).collect();
        let mut transaction = DriverBatch::new_with_statements(BatchType::Logged, statements);
        let (agreed, applied) = self.config.write_consistency();
        transaction.set_serial_consistency(Some(agreed));
        transaction.set_consistency(applied);
        let result = self.node.session.batch(&transaction, &batch.values).await;
        let rows: Vec<AnyRow> = node::rows(result.map_err(error::of_execution)?)?;
        match rows.first().and_then(|row| row.columns.first()) {
            Some(Some(CqlValue::Boolean(is_applied))) => Ok(*is_applied),
            _ => Err(error::of_network("the node did not say whether a write was applied")),
        }
    }

    fn with_counter<'a>(&'a self, keys: &'a [Key]) -> (&'a str, Vec<&'a str>) {
        let keys = std::iter::once(COUNTER).chain(keys.iter().map(Key::as_str));
        (self.config.namespace.as_str(), keys.collect())
    }

    /// Unpaged, since each page would have a moment of its own.
    async fn select<R: for<'a> DeserializeRow<'a, 'a>>(
        &self,
        statement: &PreparedStatement,
        values: impl SerializeRow,
    ) -> Result<Vec<R>> {
        let result = self.node.session.execute_unpaged(statement, values).await;
        node::rows(result.map_err(error::of_execution)?)
    }
}
