//! The Cassandra backend of ticklease, for Cassandra 4.0 and later.
//!
//! A namespace is one partition, and an entry is a row of it. An operation reads a node's clock,
//! reads its rows at the serial level, decides, and writes in one lightweight transaction whose
//! condition is that those rows are unchanged. If they have changed, it starts again.

mod batch;
mod cluster;
mod config;
mod coordinator;
mod diagnose;
mod error;
mod link;
mod node;
mod nodes;
mod openings;
mod round;
mod row;
mod schema;
mod table;
mod tls;

use std::sync::Arc;

use ticklease_core::{Backend, Coordinator, Result, Target, async_trait};

use crate::{config::Config, coordinator::CassandraCoordinator};

/// The backend for `cassandra://` URLs, and for `cassandras://` ones, which use TLS.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Cassandra;

impl Cassandra {
    /// The backend.
    pub const fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Backend for Cassandra {
    fn schemes(&self) -> &[&str] {
        &["cassandra", "cassandras"]
    }

    fn describe(&self, target: &Target) -> Result<String> {
        Ok(Config::parse(target)?.description)
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(CassandraCoordinator::open(Config::parse(target)?).await?))
    }

    fn schema(&self, target: &Target) -> Result<Option<String>> {
        Ok(Some(schema::script(&Config::parse(target)?)))
    }
}
