//! Wakes waiters by pub/sub. A user without the right to the channel polls.

use std::{sync::Arc, time::Duration};

use futures_util::StreamExt;
use redis::{Client, aio::PubSub};
use ticklease_core::{Result, WakeupHub};

use crate::{error::convert, server::Server};

pub(crate) async fn listen(server: Arc<Server>, hub: Arc<WakeupHub>) {
    let (channel, timeout) = (format!("{}freed", server.config.prefix), server.config.timeout);
    let connect = async { subscribe(&server.connect().await?.client, &channel).await };
    if let Ok(Ok(subscription)) = tokio::time::timeout(timeout, connect).await {
        hub.set_listening(true);
        attend(subscription, timeout, |key| hub.wake(key)).await;
    }
}

pub(crate) async fn subscribe(client: &Client, channel: &str) -> Result<PubSub> {
    let mut subscription = client.get_async_pubsub().await.map_err(convert)?;
    subscription.subscribe(channel).await.map_err(convert)?;
    Ok(subscription)
}

/// Passes messages to `heard` until the connection ends or goes silent.
pub(crate) async fn attend(subscription: PubSub, timeout: Duration, heard: impl Fn(&str)) {
    let (mut requests, mut messages) = subscription.split();
    loop {
        match tokio::time::timeout(Duration::from_secs(30), messages.next()).await {
            Ok(Some(message)) => heard(&String::from_utf8_lossy(message.get_payload_bytes())),
            Ok(None) => return,
            Err(_) => {
                if tokio::time::timeout(timeout, requests.ping::<redis::Value>()).await.is_err() {
                    return;
                }
            }
        }
    }
}
