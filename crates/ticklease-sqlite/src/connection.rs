//! Opens the file and makes sure that it has the tables.

use std::time::Duration;

use sqlx::{
    ConnectOptions, SqliteConnection,
    sqlite::{SqliteConnectOptions, SqliteSynchronous},
};
use ticklease_core::Result;

use crate::{
    config::Config,
    error::{convert, is_busy},
};

pub(crate) const SCHEMA: &str = include_str!("schema.sql");

pub(crate) async fn connect(config: &Config) -> Result<SqliteConnection> {
    let options = SqliteConnectOptions::new()
        .filename(&config.path)
        .create_if_missing(true)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(config.timeout.min(Duration::from_secs(3600)))
        .disable_statement_logging();
    loop {
        // A race to switch to WAL fails at once, whatever the busy timeout. The client's
        // timeout ends this loop.
        match prepare(&options).await {
            Err(error) if is_busy(&error) => tokio::time::sleep(Duration::from_millis(5)).await,
            result => return result.map_err(convert),
        }
    }
}

async fn prepare(options: &SqliteConnectOptions) -> sqlx::Result<SqliteConnection> {
    let mut connection = options.connect().await?;
    sqlx::raw_sql("pragma journal_mode = wal").execute(&mut connection).await?;
    let find = sqlx::query("select 1 from sqlite_master where name = 'ticklease_store'");
    if find.fetch_optional(&mut connection).await?.is_none() {
        for statements in ["begin immediate", SCHEMA, "commit"] {
            sqlx::raw_sql(statements).execute(&mut connection).await?;
        }
    }
    Ok(connection)
}
