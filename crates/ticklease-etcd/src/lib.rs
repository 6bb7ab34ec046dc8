//! The etcd backend of ticklease, for etcd 3.4 and later.
//!
//! Each lease has an etcd lease of its own, fences are creation revisions, and versions are
//! modification revisions. etcd has no clock, so ticks follow each client's.
//!
//! Building this crate needs `protoc`, on the `PATH` or named by `PROTOC`.

mod config;
mod coordinator;
mod diagnose;
mod error;
mod keep_alive;
mod layout;
mod link;
mod operations;
mod page;
mod renew;
mod reuse;
mod wakeups;

use std::sync::Arc;

use ticklease_core::{Backend, Coordinator, Result, Target, async_trait, kit::Url};

use crate::{config::Config, coordinator::EtcdCoordinator};

/// The backend for `etcd://` URLs, and `etcds://` for TLS.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Etcd;

impl Etcd {
    /// The backend.
    pub const fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Backend for Etcd {
    fn schemes(&self) -> &[&str] {
        &["etcd", "etcds"]
    }

    fn describe(&self, target: &Target) -> Result<String> {
        Config::parse(target)?;
        Ok(Url::parse(target.url())?.to_string())
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(EtcdCoordinator::open(Config::parse(target)?).await?))
    }
}
