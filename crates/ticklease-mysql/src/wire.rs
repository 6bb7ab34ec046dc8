//! What the backend asks of a connection: one statement at a time, with at most one value.

use sqlx::{AssertSqlSafe, Executor, MySqlConnection, Row};
use ticklease_core::{Result, SqlConnection};

use crate::error::{convert, convert_lent};

pub(crate) enum Wire<'a> {
    Own(&'a mut MySqlConnection),
    Lent(&'a mut dyn SqlConnection),
}

impl Wire<'_> {
    pub(crate) async fn text(&mut self, statement: &str) -> Result<String> {
        match self {
            Self::Own(connection) => text(connection, statement).await.map_err(convert),
            Self::Lent(connection) => connection.query(statement).await.map_err(convert_lent),
        }
    }

    pub(crate) async fn execute(&mut self, statement: &str) -> Result<()> {
        match self {
            Self::Own(_) => self.text(statement).await.map(drop),
            Self::Lent(connection) => connection.execute(statement).await.map_err(convert_lent),
        }
    }
}

/// Runs a statement without preparing it. No row gives empty text.
pub(crate) async fn text(
    connection: &mut MySqlConnection,
    statement: &str,
) -> sqlx::Result<String> {
    let rows = connection.fetch_all(sqlx::raw_sql(AssertSqlSafe(statement))).await?;
    rows.first().map_or_else(|| Ok(String::new()), |row| row.try_get_unchecked(0))
}
