//! Follows the failovers that Sentinel announces.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use ticklease_core::kit::{Host, first_to_answer};

use crate::{
    config::Topology,
    connection::{forward_messages, subscribe},
    server::Server,
};

/// Retires the links to a master that Sentinel has replaced. That master may go on accepting
/// writes, which are then lost, for as long as Sentinel cannot reach it.
pub(crate) async fn follow(server: Arc<Server>) {
    let Topology::Sentinel { master, login } = &server.config.topology else { return };
    let config = &server.config;
    let listen =
        |host: Host| async move { subscribe(config, &host, login, "+switch-master").await };
    let retire = || _ = server.failovers.fetch_add(1, Ordering::AcqRel);
    let mut may_have_missed_one = false;
    loop {
        if let Ok(mut subscription) = first_to_answer(server.hosts(), config.timeout, listen).await
        {
            if may_have_missed_one {
                retire();
            }
            let heard = |message: &str| {
                message.split(' ').take(1).filter(|name| name == master).for_each(|_| retire())
            };
            forward_messages(&mut subscription, config.timeout, heard).await;
        }
        may_have_missed_one = true;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
