//! The SQLite backend of ticklease: one file, shared by the processes of one host.
//!
//! The URL is `sqlite:///absolute/path`. The file must be on a local disk, because SQLite's
//! write-ahead log needs shared memory.

mod config;
mod connection;
mod coordinator;
mod diagnose;
mod error;
mod file;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod isolation;
mod rows;

use std::sync::Arc;

use ticklease_core::{Backend, Coordinator, Result, Target, async_trait};

use crate::{config::Config, coordinator::SqliteCoordinator};

/// The backend for `sqlite://` URLs.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Sqlite;

impl Sqlite {
    /// The backend.
    pub const fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Backend for Sqlite {
    fn schemes(&self) -> &[&str] {
        &["sqlite", "sqlite3"]
    }

    fn accepts(&self, target: &Target) -> bool {
        target.scheme().is_some_and(|scheme| scheme.starts_with("sqlite+") || scheme == "file")
    }

    fn describe(&self, target: &Target) -> Result<String> {
        Ok(format!("sqlite://{}", Config::parse(target)?.path.display()))
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(SqliteCoordinator::open(Config::parse(target)?).await?))
    }

    fn schema(&self, _: &Target) -> Result<Option<String>> {
        Ok(Some(connection::SCHEMA.into()))
    }
}
