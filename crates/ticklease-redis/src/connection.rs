//! The driver's two kinds of connection: for commands, and for a subscription.

use std::time::Duration;

use futures_util::StreamExt;
use redis::{
    AsyncConnectionConfig, Client,
    aio::{MultiplexedConnection, PubSub},
};
use ticklease_core::Result;

use crate::error::convert;

/// Opens a connection without the driver's timeouts, as the client has its own.
pub(crate) async fn open(client: &Client) -> Result<MultiplexedConnection> {
    let config =
        AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
    client.get_multiplexed_async_connection_with_config(&config).await.map_err(convert)
}

pub(crate) async fn subscribe(client: &Client, channel: &str) -> Result<PubSub> {
    let mut subscription = client.get_async_pubsub().await.map_err(convert)?;
    subscription.subscribe(channel).await.map_err(convert)?;
    Ok(subscription)
}

/// Passes messages to `heard` until the connection ends or goes silent.
pub(crate) async fn forward_messages(
    subscription: PubSub,
    timeout: Duration,
    heard: impl Fn(&str),
) {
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
