//! Writes SQL. A pooler in transaction mode breaks bound parameters, so values go into the
//! query's text: numbers as digits, and everything that a user wrote as hex.

use std::{
    fmt::{Display, Write},
    time::Duration,
};

use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use sqlx::{AssertSqlSafe, Executor, Postgres, Row};
use ticklease_core::{Acquire, Key, LeaseId, Release, Result, Swap, kit::ttl_in};

use crate::error::convert;

/// In an `E''` string a backslash means the same whatever `standard_conforming_strings` says.
pub(crate) fn bytes(bytes: impl AsRef<[u8]>) -> String {
    format!(r"E'\\x{}'", hex::encode(bytes))
}

fn id(id: LeaseId) -> String {
    format!("'{id}'")
}

/// The arguments of the functions that acquire one lease, after the namespace.
pub(crate) fn acquire(keys: String, request: &Acquire, session: Option<i64>) -> [String; 9] {
    let [expected, value] = swap(request.swap.as_ref());
    [
        keys,
        id(request.id),
        micros(request.ttl).to_string(),
        bytes(request.owner.as_bytes()),
        bytes(request.label.as_bytes()),
        or_null(session),
        request.waiting.to_string(),
        expected,
        value,
    ]
}

/// The arguments of the functions that release one lease, after the namespace.
pub(crate) fn release(keys: String, request: &Release) -> [String; 4] {
    let [expected, value] = swap(request.swap.as_ref());
    [keys, id(request.id), expected, value]
}

fn swap(swap: Option<&Swap>) -> [String; 2] {
    [or_null(swap.and_then(|swap| swap.expected)), or_null(swap.map(|swap| bytes(&swap.bytes)))]
}

pub(crate) fn micros(ttl: Duration) -> i64 {
    ttl_in(ttl, Duration::from_micros(1))
}

/// A timeout's setting. Zero would mean none.
pub(crate) fn millis(wait: Duration) -> u128 {
    wait.as_millis().clamp(1, i32::MAX as u128)
}

/// The statement that bounds the transaction's waits for locks.
pub(crate) fn lock_timeout(wait: Duration) -> String {
    format!("set local lock_timeout = {}", millis(wait))
}

/// Begins a transaction that the server ends, with its locks, if the client stalls for `idle`.
pub(crate) fn begin(lock_wait: Duration, idle: Duration) -> String {
    format!(
        "begin isolation level read committed; {}; set local idle_in_transaction_session_timeout = {}",
        lock_timeout(lock_wait),
        millis(idle)
    )
}

pub(crate) fn or_null(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "null".into(), |value| value.to_string())
}

/// For numbers, flags and ids, whose text needs no quoting.
pub(crate) fn array(
    element_type: &str,
    elements: impl Iterator<Item = Option<impl Display>>,
) -> String {
    let mut array = String::new();
    for element in elements {
        let _ = match element {
            Some(element) => write!(array, "{element},"),
            None => array.write_str("null,"),
        };
    }
    format!("E'{{{}}}'::{element_type}[]", array.trim_end_matches(','))
}

pub(crate) fn byte_array(elements: impl Iterator<Item = Option<impl AsRef<[u8]>>>) -> String {
    array("bytea", elements.map(|bytes| Some([r"\\\\x", &hex::encode(bytes?)].concat())))
}

pub(crate) fn keys<'a>(keys: impl IntoIterator<Item = &'a Key>) -> String {
    byte_array(keys.into_iter().map(|key| Some(key.as_bytes())))
}

/// Sends statements as one simple query, and yields the text in the first column of its rows.
pub(crate) fn stream<'c>(
    connection: impl Executor<'c, Database = Postgres>,
    statements: String,
) -> BoxStream<'c, Result<String>> {
    let rows = connection.fetch(sqlx::raw_sql(AssertSqlSafe(statements)));
    rows.map(|row| row.and_then(|row| row.try_get_unchecked(0)).map_err(convert)).boxed()
}

/// All of a [`stream`].
pub(crate) async fn texts<'c>(
    connection: impl Executor<'c, Database = Postgres>,
    statements: impl Into<String>,
) -> Result<Vec<String>> {
    stream(connection, statements.into()).try_collect().await
}

/// Like [`texts`], for a query with one row. No row gives empty text.
pub(crate) async fn text<'c>(
    connection: impl Executor<'c, Database = Postgres>,
    statements: impl Into<String>,
) -> Result<String> {
    Ok(texts(connection, statements).await?.pop().unwrap_or_default())
}
