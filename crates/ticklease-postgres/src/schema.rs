//! Checks the schema, and creates it if it is missing.

use sqlx::PgConnection;
use ticklease_core::{Error, Result};

use crate::sql;

const FORMAT: u32 = 1;

/// Serialises set-up, since concurrent `create … if not exists` statements fail. No job takes
/// this lock, and neither does a client that finds the schema there.
const SETUP_LOCK: i64 = i64::from_be_bytes(*b"tickleas");

/// The SQL that creates everything in `schema`. It can be run again.
pub(crate) fn script(schema: &str) -> String {
    concat!(
        include_str!("sql/tables.sql"),
        "\n",
        include_str!("sql/helpers.sql"),
        "\n",
        include_str!("sql/operations.sql"),
        "\n",
        include_str!("sql/merged.sql")
    )
    .replace("@schema@", &format!("\"{schema}\""))
    .replace("@schema_name@", schema)
}

pub(crate) async fn ensure(connection: &mut PgConnection, schema: &str) -> Result<()> {
    if !exists(connection, schema).await? {
        let lock = format!(
            "begin isolation level read committed; select pg_advisory_xact_lock({SETUP_LOCK})"
        );
        sql::texts(&mut *connection, lock).await?;
        if !exists(connection, schema).await? {
            let created = sql::texts(&mut *connection, script(schema)).await;
            created.map_err(|error| {
                error.context("ticklease's tables are missing and cannot be created")
            })?;
        }
        sql::texts(&mut *connection, "commit").await?;
    }
    let format =
        sql::text(connection, format!("select format from \"{schema}\".ticklease_store")).await?;
    match format.parse() {
        Ok(FORMAT) => Ok(()),
        Ok(format) => {
            Err(Error::unknown_format(format_args!("the schema {schema}"), format, FORMAT))
        }
        Err(_) => Err(Error::damaged("the table ticklease_store", "it names no format")),
    }
}

async fn exists(connection: &mut PgConnection, schema: &str) -> Result<bool> {
    let query = format!(
        "select 1 from pg_catalog.pg_tables where schemaname = '{schema}' and tablename = 'ticklease_store'"
    );
    Ok(!sql::texts(connection, query).await?.is_empty())
}
