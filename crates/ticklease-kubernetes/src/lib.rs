//! The Kubernetes backend of ticklease. Each key is a Lease object.
//!
//! The API server gives four calls, of which [`Cas`] makes a coordinator.

mod address;
mod api;
mod cluster;
mod config;
mod connection;
mod diagnose;
mod error;
mod exec;
mod kubeconfig;
mod layout;
mod login;
mod store;
mod wakeups;

use std::sync::Arc;

use ticklease_core::{Backend, Coordinator, Result, Target, async_trait, kit::Cas};

use crate::{config::Config, store::Leases};

/// The backend for `kubernetes://` URLs.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Kubernetes;

impl Kubernetes {
    /// The backend.
    pub const fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Backend for Kubernetes {
    fn schemes(&self) -> &[&str] {
        &["kubernetes"]
    }

    fn describe(&self, target: &Target) -> Result<String> {
        Ok(format!("kubernetes://{}", Config::parse(target)?.namespace.unwrap_or_default()))
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(Cas::new(Leases::open(target).await?)))
    }
}
