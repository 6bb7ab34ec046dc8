//! What the backend asks of a connection, and how one of its own does that.

use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::PgConnection;
use ticklease_core::{Error, Result, async_trait};

use crate::{sql, standby};

/// The selects of one transaction. Each has one column.
#[derive(Clone)]
pub(crate) enum Query {
    /// Each calls a stored function, and names no table.
    Calls(Vec<String>),
    /// One select that may name tables, after statements that each end in `;`.
    Tables { settings: &'static str, select: String },
}

impl Query {
    pub(crate) fn call(select: String) -> Self {
        Self::Calls(vec![select])
    }
}

/// A connection of the backend's own, or one of the service's.
#[async_trait]
pub(crate) trait Wire: Send {
    /// Runs statements whose rows do not matter.
    async fn script(&mut self, statements: &str) -> Result<()>;

    /// The rows of one select, whose one column is text.
    async fn texts(&mut self, select: &str) -> Result<Vec<String>>;

    /// Like [`texts`](Self::texts), for a select with one row. No row gives empty text.
    async fn text(&mut self, select: &str) -> Result<String> {
        Ok(self.texts(select).await?.pop().unwrap_or_default())
    }

    /// Runs `query` in a transaction of its own, at read committed, and returns its rows once that
    /// has committed. `tag` is a comment to start the statements with.
    async fn transact(
        &mut self,
        tag: &str,
        lock_wait: Duration,
        query: &Query,
    ) -> Result<Vec<String>>;
}

#[async_trait]
impl Wire for PgConnection {
    async fn script(&mut self, statements: &str) -> Result<()> {
        sql::texts(self, statements).await.map(drop)
    }

    async fn texts(&mut self, select: &str) -> Result<Vec<String>> {
        sql::texts(self, select).await
    }

    /// It is one simple query, and so one round trip.
    async fn transact(
        &mut self,
        tag: &str,
        lock_wait: Duration,
        query: &Query,
    ) -> Result<Vec<String>> {
        let statements = match query {
            Query::Calls(selects) => selects.join("; "),
            Query::Tables { settings, select } => format!("{settings} {select}"),
        };
        let wait = sql::lock_timeout(lock_wait);
        let all =
            format!("{tag}set transaction isolation level read committed; {wait}; {statements}");
        committed_rows(self, all).await
    }
}

async fn committed_rows(connection: &mut PgConnection, query: String) -> Result<Vec<String>> {
    let mut rows = sql::stream(connection, query);
    // The first row is sent before the commit, so a warning that comes later is about the commit.
    let first = rows.try_next().await?;
    let (rest, was_warned) = standby::with_warning(rows.try_collect::<Vec<_>>()).await;
    let rest = rest?;
    if was_warned {
        return Err(Error::unavailable(
            "the commit ended with a warning, as when its wait for a synchronous standby is cancelled; check the standbys",
        ));
    }
    Ok(first.into_iter().chain(rest).collect())
}
