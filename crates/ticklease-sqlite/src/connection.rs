//! Opens the file and makes sure that it has the tables.

use std::{fs, path::Path, time::Duration};

use sqlx::{
    ConnectOptions, Connection, SqliteConnection,
    sqlite::{SqliteConnectOptions, SqliteSynchronous},
};
use ticklease_core::{Error, ErrorKind, Result};

use crate::error::convert;

pub(crate) const SCHEMA: &str = include_str!("schema.sql");

/// How long a statement waits for another writer. Its call then lets others in, and tries again.
const BUSY_WAIT: Duration = Duration::from_millis(50);

pub(crate) struct Open {
    pub(crate) connection: SqliteConnection,
    inode: Option<u64>,
}

impl Open {
    pub(crate) async fn new(path: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(BUSY_WAIT)
            .disable_statement_logging();
        let options = vfs().into_iter().fold(options, SqliteConnectOptions::vfs);
        let mut open =
            Self { connection: options.connect().await.map_err(convert)?, inode: inode(path) };
        match open.prepare().await {
            Ok(()) => Ok(open),
            Err(error) => {
                open.close(path).await;
                Err(error)
            }
        }
    }

    async fn prepare(&mut self) -> Result<()> {
        self.keep_log(true).await?;
        let tables = sqlx::query_scalar("select name from sqlite_master where type = 'table'");
        let tables: Vec<String> = tables.fetch_all(&mut self.connection).await.map_err(convert)?;
        let is_new = !tables.iter().any(|name| name == "ticklease_store");
        if is_new && !tables.is_empty() && vfs().is_none() {
            return Err(Error::new(
                ErrorKind::Unsupported,
                "the file has an application's tables, and on this platform sharing it could corrupt them; \
                 give ticklease a separate file, such as ticklease.db beside it",
            ));
        }
        let set_up = ["begin immediate", SCHEMA, "commit"].into_iter().filter(|_| is_new);
        for statements in ["pragma journal_mode = wal"].into_iter().chain(set_up) {
            sqlx::raw_sql(statements).execute(&mut self.connection).await.map_err(convert)?;
        }
        Ok(())
    }

    /// Whether `path` still leads to this connection's file. Once that is deleted or replaced,
    /// other processes open another, and each file would grant the same key.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        inode(path) == self.inode
    }

    /// The last connection to close deletes the write-ahead log. But an application that has
    /// copied its file has lost its locks, and cannot be seen. So where the file has its tables,
    /// the log is only emptied, in the way that allows for other users.
    pub(crate) async fn close(mut self, path: &Path) {
        let others = "select exists (select 1 from sqlite_master where type = 'table' \
                      and name not like 'ticklease%' and name not like 'sqlite%')";
        match sqlx::query_scalar(others).fetch_one(&mut self.connection).await {
            Ok(false) => _ = self.keep_log(false).await,
            Ok(true) if self.is_at(path) => {
                let empty = sqlx::raw_sql("pragma wal_checkpoint(truncate)");
                let _ = empty.execute(&mut self.connection).await;
            }
            _ => {}
        }
        let _ = self.connection.close().await;
    }

    async fn keep_log(&mut self, _keeps: bool) -> Result<()> {
        #[cfg(all(target_os = "linux", target_pointer_width = "64"))]
        crate::isolation::keep_log(&mut self.connection, _keeps).await.map_err(convert)?;
        Ok(())
    }
}

/// The file system that keeps ticklease's locks apart from the host's, where there is one.
pub(crate) fn vfs() -> Option<&'static str> {
    cfg_select! {
        all(target_os = "linux", target_pointer_width = "64") => crate::isolation::vfs(),
        _ => None,
    }
}

fn inode(path: &Path) -> Option<u64> {
    cfg_select! {
        unix => fs::metadata(path).ok().map(|file| std::os::unix::fs::MetadataExt::ino(&file)),
        _ => fs::metadata(path).ok().map(|_| 0),
    }
}
