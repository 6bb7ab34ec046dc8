//! The MongoDB backend of ticklease, for MongoDB 5.0 and later.
//!
//! An entry is one document. An operation on one key is one conditional update, and works on a
//! standalone server. One that spans keys is a transaction, and needs a replica set.

mod caller;
mod config;
mod coordinator;
mod diagnose;
mod document;
mod error;
mod link;
mod single;
mod stale;
mod transaction;
mod url;

use std::sync::Arc;

use ticklease_core::{Backend, Coordinator, Result, Target, async_trait};

use crate::{config::Config, coordinator::MongoCoordinator, url::MongoUrl};

/// The backend for `mongodb://` and `mongodb+srv://` URLs.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct MongoDb;

impl MongoDb {
    /// The backend.
    pub const fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Backend for MongoDb {
    fn schemes(&self) -> &[&str] {
        &["mongodb", "mongodb+srv"]
    }

    fn describe(&self, target: &Target) -> Result<String> {
        Ok(MongoUrl::parse(target)?.description)
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(MongoCoordinator::open(Config::parse(target).await?).await?))
    }
}
