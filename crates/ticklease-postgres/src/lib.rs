//! The PostgreSQL backend of ticklease, for PostgreSQL 13 and later.
//!
//! Each operation is one call of a stored function, sent as a simple query, so it takes one
//! round trip and works behind a transaction pooler. Calls that are waiting share one.

mod address;
mod config;
mod conninfo;
mod coordinator;
mod database;
mod diagnose;
mod endpoint;
mod error;
mod login;
mod merged;
mod other_drivers;
mod own_authority;
mod reply;
mod schema;
mod server;
mod service_file;
mod service_pool;
mod session;
mod settings;
mod sql;
mod sqlx_pool;
mod standby;
mod tls;
mod wakeups;
mod wire;

use std::sync::Arc;

pub use sqlx::PgPool;
pub use sqlx_pool::SqlxPool;
use ticklease_core::{Backend, Coordinator, PoolTarget, Result, Target, async_trait};

use crate::{config::Config, coordinator::PostgresCoordinator};

/// The backend for `postgres://` URLs and libpq's `host=… dbname=…` strings.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Postgres;

impl Postgres {
    /// The backend.
    pub const fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Backend for Postgres {
    fn schemes(&self) -> &[&str] {
        &["postgres", "postgresql"]
    }

    fn accepts(&self, target: &Target) -> bool {
        match target.scheme() {
            Some(_) => other_drivers::is_for_postgres(target.url()),
            None => conninfo::looks_like(target.url()),
        }
    }

    fn describe(&self, target: &Target) -> Result<String> {
        Ok(Config::parse(target)?.description)
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(PostgresCoordinator::open(Config::parse(target)?).await?))
    }

    fn accepts_pool(&self, version: &str) -> bool {
        version.starts_with("PostgreSQL")
    }

    async fn open_pool(&self, target: &PoolTarget) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(PostgresCoordinator::open_pool(target).await?))
    }

    fn schema(&self, target: &Target) -> Result<Option<String>> {
        Ok(Some(schema::script(&Config::parse(target)?.schema)))
    }
}
