//! The Redis backend of ticklease, for Redis 6.2 and later and for Valkey: standalone, behind
//! Sentinel, or in a cluster.
//!
//! Each operation is one script call. A namespace is five keys in one hash slot, none with a TTL.

mod caller;
mod config;
mod connection;
mod coordinator;
mod diagnose;
mod error;
mod failovers;
mod login;
mod reply;
mod role;
mod script;
mod sentinel;
mod server;
mod session;
mod spellings;
mod tls;
mod wakeups;

use std::sync::Arc;

use ticklease_core::{Backend, Coordinator, Result, Target, async_trait};

use crate::{config::Config, coordinator::RedisCoordinator};

/// The backend for `redis://`, `redis+sentinel://` and `redis+cluster://` URLs, with `rediss`
/// for TLS, and `valkey` in place of `redis`.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Redis;

impl Redis {
    /// The backend.
    pub const fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Backend for Redis {
    fn schemes(&self) -> &[&str] {
        &["redis", "rediss", "valkey", "valkeys"]
    }

    fn accepts(&self, target: &Target) -> bool {
        let scheme = target.scheme().unwrap_or_default();
        spellings::SCHEMES.contains(&&*scheme)
            || scheme.split_once('+').is_some_and(|(base, _)| self.schemes().contains(&base))
    }

    fn describe(&self, target: &Target) -> Result<String> {
        Ok(Config::parse(target)?.description)
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(RedisCoordinator::open(Config::parse(target)?).await?))
    }
}
