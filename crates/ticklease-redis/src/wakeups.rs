//! Wakes waiters by pub/sub. A user without the right to the channel polls.

use std::sync::Arc;

use ticklease_core::WakeupHub;

use crate::{
    connection::{forward_messages, subscribe},
    server::Server,
};

pub(crate) async fn listen(server: Arc<Server>, hub: Arc<WakeupHub>) {
    let config = &server.config;
    let (channel, timeout) = (format!("{}freed", config.prefix), config.timeout);
    let connect = async {
        let primary = server.connect().await?.host;
        subscribe(config, &primary, &config.login, &channel).await
    };
    if let Ok(Ok(mut subscription)) = tokio::time::timeout(timeout, connect).await {
        hub.set_listening(true);
        forward_messages(&mut subscription, timeout, |key| hub.wake(key)).await;
    }
}
