//! Asks Sentinel for the master, and follows its failovers.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use redis::Client;
use ticklease_core::{
    Error, Result,
    kit::{Host, first_to_answer},
};

use crate::{
    config::Topology,
    error::convert,
    server::{Server, open},
    wakeups::{attend, subscribe},
};

pub(crate) async fn master(sentinel: &Client, name: &str) -> Result<Host> {
    let mut ask = redis::cmd("SENTINEL");
    ask.arg("get-master-addr-by-name").arg(name);
    let address: Option<(String, u16)> =
        async { ask.query_async(&mut open(sentinel).await?).await.map_err(convert) }
            .await
            .map_err(|error| {
                error.context("asking Sentinel (see sentinel_user and sentinel_password)")
            })?;
    let unknown =
        || Error::invalid(format!("Sentinel knows no master called {name:?}; correct the URL"));
    address.map(|(host, port)| Host::new(host, Some(port))).ok_or_else(unknown)
}

/// Retires the links to a master that Sentinel has replaced. That master may go on accepting
/// writes, which are then lost, for as long as Sentinel cannot reach it.
pub(crate) async fn follow(server: Arc<Server>) {
    let Topology::Sentinel { master, login } = &server.config.topology else { return };
    let config = &server.config;
    let listen = |host: Host| async move {
        subscribe(&config.client(&host, login)?, "+switch-master").await
    };
    let retire = || _ = server.failovers.fetch_add(1, Ordering::AcqRel);
    let mut deaf = false;
    loop {
        if let Ok(subscription) = first_to_answer(server.hosts(), config.timeout, listen).await {
            if deaf {
                retire();
            }
            let heard = |message: &str| {
                message.split(' ').take(1).filter(|name| name == master).for_each(|_| retire())
            };
            attend(subscription, config.timeout, heard).await;
        }
        deaf = true;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
