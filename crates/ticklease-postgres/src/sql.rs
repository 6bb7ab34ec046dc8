//! Writes SQL. A pooler in transaction mode breaks bound parameters, so values go into the
//! query's text: numbers as digits, and everything that a user wrote as hex.

use sqlx::{AssertSqlSafe, Executor, Postgres, Row};
use ticklease_core::{Key, Result};

use crate::error::convert;

pub(crate) fn bytes(bytes: impl AsRef<[u8]>) -> String {
    format!("decode('{}','hex')", hex::encode(bytes))
}

pub(crate) fn or_null(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "null".into(), |value| value.to_string())
}

pub(crate) fn array(element_type: &str, elements: impl Iterator<Item = String>) -> String {
    format!("array[{}]::{element_type}[]", elements.collect::<Vec<_>>().join(","))
}

pub(crate) fn keys<'a>(keys: impl IntoIterator<Item = &'a Key>) -> String {
    array("bytea", keys.into_iter().map(|key| bytes(key.as_bytes())))
}

/// Sends statements as one simple query, and returns the text in the first column of its rows.
pub(crate) async fn texts<'c>(
    connection: impl Executor<'c, Database = Postgres>,
    statements: impl Into<String>,
) -> Result<Vec<String>> {
    let rows = connection
        .fetch_all(sqlx::raw_sql(AssertSqlSafe(statements.into())))
        .await
        .map_err(convert)?;
    rows.iter().map(|row| row.try_get_unchecked(0).map_err(convert)).collect()
}

/// Like [`texts`], for a query with one row. No row gives empty text.
pub(crate) async fn text<'c>(
    connection: impl Executor<'c, Database = Postgres>,
    statements: impl Into<String>,
) -> Result<String> {
    Ok(texts(connection, statements).await?.pop().unwrap_or_default())
}
