//! Finds the primary among the URL's hosts.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use futures_util::TryStreamExt;
use sqlx::{
    Connection, PgConnection,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};
use ticklease_core::{Error, Finding, Result, kit::first_to_answer};

use crate::{config::Config, endpoint::Endpoint, error::convert, sql};

pub(crate) struct Server {
    pub(crate) config: Arc<Config>,
    /// The host that last answered as the primary.
    primary: AtomicUsize,
}

/// A connection to the primary.
pub(crate) struct Link {
    pub(crate) connection: PgConnection,
    /// A comment that starts each of its calls, by which to find them in `pg_stat_activity`. Behind
    /// a pooler the process id would not do.
    pub(crate) tag: String,
}

/// What connecting gives.
pub(crate) struct Primary {
    pub(crate) link: Link,
    /// They open another connection like it.
    options: PgConnectOptions,
    /// The outcome of the caller's statements.
    pub(crate) rows: Result<Vec<String>>,
}

impl Server {
    pub(crate) fn new(config: Arc<Config>) -> Self {
        for Finding { message, cure, .. } in &config.warnings {
            tracing::warn!("{message}; {}", cure.as_deref().unwrap_or_default());
        }
        Self { config, primary: AtomicUsize::new(0) }
    }

    /// What `doctor` says of the URL.
    pub(crate) fn findings(&self) -> impl Iterator<Item = Finding> {
        let tls = self.config.servers.iter().find_map(|endpoint| endpoint.tls.finding());
        self.config.warnings.iter().cloned().chain(tls)
    }

    pub(crate) async fn connect(&self) -> Result<Link> {
        Ok(self.find_primary("").await?.link)
    }

    /// Connects, and runs `statements` in the round trip that checks the server.
    pub(crate) async fn find_primary(&self, statements: &str) -> Result<Primary> {
        let servers = &self.config.servers;
        let hosts = servers.iter().enumerate().cycle().skip(self.primary.load(Ordering::Relaxed));
        let connect = |(index, endpoint)| async move {
            let connected = connect_writable(endpoint, statements).await?;
            self.primary.store(index, Ordering::Relaxed);
            Ok(connected)
        };
        first_to_answer(hosts.take(servers.len()).collect(), self.config.timeout, connect).await
    }

    /// A connection that is a server session of its own, as `LISTEN` and session locks need.
    /// `None` behind a transaction pooler, where both appear to succeed and do nothing.
    pub(crate) async fn own_session(&self) -> Result<Option<PgListener>> {
        let Primary { link, options, .. } = self.find_primary("").await?;
        let mut other = link.connection;
        let pool = PgPoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
        let pool = pool.acquire_timeout(self.config.timeout).connect_lazy_with(options);
        let mut own = PgListener::connect_with(&pool).await.map_err(convert)?;
        own.eager_reconnect(false);

        // A pooler gives itself away by lending one server process to both connections, or
        // several to one. The uneven turns defeat a pooler that lends them in rotation.
        const PID: &str = "select pg_backend_pid()";
        let pid = sql::text(&mut own, PID).await?;
        let mut pooled = false;
        for _ in 0..4 {
            pooled = pooled || sql::text(&mut own, PID).await? != pid;
            pooled = pooled || sql::text(&mut other, PID).await? == pid;
            pooled = pooled || sql::text(&mut own, PID).await? != pid;
        }
        let _ = other.close().await;
        Ok((!pooled).then_some(own))
    }

    /// Passes a session's notifications to `notified` until its connection ends or goes silent.
    pub(crate) async fn forward_notifications(
        &self,
        session: &mut PgListener,
        notified: impl Fn(&str),
    ) {
        const HEARTBEAT: std::time::Duration = std::time::Duration::from_secs(30);
        loop {
            match tokio::time::timeout(HEARTBEAT, session.try_recv()).await {
                Ok(Ok(Some(notification))) => notified(notification.payload()),
                Ok(_) => return,
                Err(_) => {
                    let ping = tokio::time::timeout(
                        self.config.timeout,
                        sql::text(&mut *session, "select 1"),
                    );
                    if !matches!(ping.await, Ok(Ok(_))) {
                        return;
                    }
                }
            }
        }
    }
}

async fn connect_writable(endpoint: &Endpoint, statements: &str) -> Result<Primary> {
    const DRAW: &str = "select case when current_setting('transaction_read_only') = 'off' \
        then gen_random_uuid()::text else '' end";
    let (mut connection, options) = endpoint.connect().await?;
    let mut rows = sql::stream(&mut connection, format!("{DRAW}; {statements}"));
    let id = rows.try_next().await?.filter(|id| !id.is_empty()).ok_or_else(|| {
        Error::unavailable(
            "the server is read-only; point the URL at the primary, or list every host",
        )
    })?;
    let rows = rows.try_collect().await;
    let id: String = id.chars().filter(char::is_ascii_hexdigit).take(16).collect();
    Ok(Primary { link: Link { connection, tag: format!("/* ticklease {id} */ ") }, options, rows })
}
