//! The driver's two kinds of connection: for commands, and for a subscription.

use std::{
    io,
    ops::{Deref, DerefMut},
    sync::Arc,
    time::Duration,
};

use futures_util::{StreamExt, future::select_ok};
use redis::{
    AsyncConnectionConfig, RedisConnectionInfo,
    aio::{MultiplexedConnection, PubSub},
};
use ticklease_core::{Result, kit::Host};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, lookup_host},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    config::Config,
    error::{convert, no_tls},
    login::Login,
};

/// The driver's connection, which is closed with its last clone, even if replies are outstanding.
#[derive(Clone)]
pub(crate) struct Connection {
    commands: MultiplexedConnection,
    _driver: Arc<AbortOnDropHandle<()>>,
}

impl Deref for Connection {
    type Target = MultiplexedConnection;

    fn deref(&self) -> &Self::Target {
        &self.commands
    }
}

impl DerefMut for Connection {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.commands
    }
}

/// Opens a connection without the driver's timeouts, as the client has its own.
pub(crate) async fn open(config: &Config, host: &Host, login: &Login) -> Result<Connection> {
    let open = |settings: RedisConnectionInfo| async move {
        let untimed =
            AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let stream = dial(config, host).await?;
        let opened = MultiplexedConnection::new_with_config(&settings, stream, untimed).await;
        let (commands, driver) = opened.map_err(convert)?;
        Ok(Connection { commands, _driver: Arc::new(AbortOnDropHandle::new(tokio::spawn(driver))) })
    };
    login.sign_in(open).await
}

pub(crate) async fn subscribe(
    config: &Config,
    host: &Host,
    login: &Login,
    channel: &str,
) -> Result<PubSub> {
    let open = |settings: RedisConnectionInfo| async move {
        let stream = dial(config, host).await?;
        PubSub::new(&settings, stream).await.map_err(convert)
    };
    let mut subscription = login.sign_in(open).await?;
    subscription.subscribe(channel).await.map_err(convert)?;
    Ok(subscription)
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// The driver takes a stream that is open, but no verifier of certificates for one that it opens.
async fn dial(config: &Config, host: &Host) -> Result<Box<dyn Stream>> {
    let failed = |error: io::Error| convert(error.into());
    #[cfg(unix)]
    if host.name.starts_with('/') {
        return Ok(Box::new(tokio::net::UnixStream::connect(&host.name).await.map_err(failed)?));
    }
    let Some(tls) = &config.tls else { return Ok(Box::new(tcp(host).await.map_err(failed)?)) };
    // A plain port leaves the greeting unanswered. This ends before the client's timeout, to say so.
    let silence = tokio::time::sleep(config.timeout / 10 * 9);
    let (connector, name) = tls.connector(host).await?;
    let stream = tcp(host).await.map_err(failed)?;
    tokio::select! {
        biased;
        secured = connector.connect(name, stream) => Ok(Box::new(secured.map_err(failed)?)),
        () = silence => Err(no_tls()),
    }
}

/// Tries all the host's addresses at once, so that a silent one holds up no other.
async fn tcp(host: &Host) -> io::Result<TcpStream> {
    let addresses = lookup_host((host.name.as_str(), host.port.unwrap_or_default())).await?;
    let tries: Vec<_> = addresses.map(|address| Box::pin(TcpStream::connect(address))).collect();
    if tries.is_empty() {
        return Err(io::Error::other("the host has no address"));
    }
    let (stream, _) = select_ok(tries).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// Passes messages to `heard` until the connection ends or goes silent.
pub(crate) async fn forward_messages(
    subscription: &mut PubSub,
    timeout: Duration,
    heard: impl Fn(&str),
) {
    const HEARTBEAT: Duration = Duration::from_secs(30);
    loop {
        let message = tokio::time::timeout(HEARTBEAT, subscription.on_message().next()).await;
        match message {
            Ok(Some(message)) => heard(&String::from_utf8_lossy(message.get_payload_bytes())),
            Ok(None) => return,
            Err(_) => {
                if tokio::time::timeout(timeout, subscription.ping::<redis::Value>()).await.is_err()
                {
                    return;
                }
            }
        }
    }
}
