//! Asks Sentinel for the master, and follows its failovers.

use std::{
    collections::HashMap,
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

/// The master called `name`, and the other sentinels that watch it, if this user may ask for those.
pub(crate) async fn ask(sentinel: &Client, name: &str) -> Result<(Host, Vec<Host>)> {
    let explain =
        |error: Error| error.context("asking Sentinel (see sentinel_user and sentinel_password)");
    let mut connection = open(sentinel).await.map_err(explain)?;
    let question = |what: &str| redis::cmd("SENTINEL").arg(what).arg(name).take();
    let address: Option<(String, u16)> = question("get-master-addr-by-name")
        .query_async(&mut connection)
        .await
        .map_err(convert)
        .map_err(explain)?;
    let (host, port) = address.ok_or_else(|| {
        Error::invalid(format!("Sentinel knows no master called {name:?}; correct the URL"))
    })?;
    let others: Vec<HashMap<String, String>> =
        question("sentinels").query_async(&mut connection).await.unwrap_or_default();
    let other =
        |it: &HashMap<String, String>| Some(Host::new(it.get("ip")?, it.get("port")?.parse().ok()));
    Ok((Host::new(host, Some(port)), others.iter().filter_map(other).collect()))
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
