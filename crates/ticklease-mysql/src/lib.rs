//! The MySQL and MariaDB backend of ticklease, for MySQL 8.0.29 and MariaDB 10.6 or later.
//!
//! Each operation is one call of a stored procedure, which has its own transaction. So it takes
//! one round trip, and a client that stalls holds no lock.

mod answer;
mod call;
mod config;
mod coordinator;
mod database;
mod diagnose;
mod error;
mod other_drivers;
mod schema;
mod server;
mod session;
mod sqlx_pool;
mod wire;

use std::sync::Arc;

pub use sqlx::MySqlPool;
pub use sqlx_pool::SqlxPool;
use ticklease_core::{Backend, Coordinator, PoolTarget, Result, Target, async_trait};

use crate::{config::Config, coordinator::MySqlCoordinator};

/// The backend for `mysql://` and `mariadb://` URLs.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct MySql;

impl MySql {
    /// The backend.
    pub const fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Backend for MySql {
    fn schemes(&self) -> &[&str] {
        &["mysql", "mariadb"]
    }

    fn accepts(&self, target: &Target) -> bool {
        other_drivers::is_for_mysql(target.url())
    }

    fn describe(&self, target: &Target) -> Result<String> {
        Ok(Config::parse(target)?.description)
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(MySqlCoordinator::open(target).await?))
    }

    /// Both servers answer with a bare number, such as `8.4.2` or `10.11.6-MariaDB`.
    fn accepts_pool(&self, version: &str) -> bool {
        version.split_once('.').is_some_and(|(major, _)| major.parse::<u16>().is_ok())
    }

    async fn open_pool(&self, target: &PoolTarget) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(MySqlCoordinator::open_pool(target).await?))
    }

    fn schema(&self, target: &Target) -> Result<Option<String>> {
        Config::parse(target).map(|_| Some(schema::script()))
    }
}
