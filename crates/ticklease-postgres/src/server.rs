//! Finds the primary among the URL's hosts.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use sqlx::{
    ConnectOptions, Connection, PgConnection,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};
use ticklease_core::{
    Error, Result,
    kit::{first_to_answer, split_at_password},
};

use crate::{config::Config, error::convert, sql};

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

impl Server {
    pub(crate) fn new(config: Arc<Config>) -> Self {
        Self { config, primary: AtomicUsize::new(0) }
    }

    pub(crate) async fn connect(&self) -> Result<Link> {
        Ok(self.find_primary().await?.0)
    }

    async fn find_primary(&self) -> Result<(Link, &PgConnectOptions)> {
        let servers = &self.config.servers;
        let hosts = servers.iter().enumerate().cycle().skip(self.primary.load(Ordering::Relaxed));
        let connect = |(index, options)| async move {
            let connection = connect_writable(options).await?;
            self.primary.store(index, Ordering::Relaxed);
            Ok((connection, options))
        };
        first_to_answer(hosts.take(servers.len()).collect(), self.config.timeout, connect).await
    }

    /// A connection that is a server session of its own, as `LISTEN` and session locks need.
    /// `None` behind a transaction pooler, where both appear to succeed and do nothing.
    pub(crate) async fn own_session(&self) -> Result<Option<PgListener>> {
        let (Link { connection: mut other, .. }, options) = self.find_primary().await?;
        let pool = PgPoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
        let pool = pool.acquire_timeout(self.config.timeout).connect_lazy_with(options.clone());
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

/// The server repeats the user's name and the `options`, where a password can end up by mistake:
/// `app%3Asecret@` has the colon encoded too.
fn connect_error(error: sqlx::Error, options: &PgConnectOptions) -> Error {
    let (error, user) = (convert(error), options.get_username());
    let in_user = user.split_once(':').map(|(name, _)| (user, format!("{name}:***")));
    let in_options = options
        .get_options()
        .and_then(split_at_password)
        .map(|(_, rest)| (rest.split_whitespace().next().unwrap_or("***"), "***".into()));
    let hide = |message: String, (secret, shown): (&str, String)| message.replace(secret, &shown);
    Error::new(
        error.kind(),
        in_user.into_iter().chain(in_options).fold(error.message().into(), hide),
    )
}

async fn connect_writable(options: &PgConnectOptions) -> Result<Link> {
    let mut connection = options.connect().await.map_err(|error| connect_error(error, options))?;
    let draw = "select gen_random_uuid() where current_setting('transaction_read_only') = 'off'";
    let id = sql::texts(&mut connection, draw).await?.pop().ok_or_else(|| {
        Error::unavailable(
            "the server is read-only; point the URL at the primary, or list every host",
        )
    })?;
    let id: String = id.chars().filter(char::is_ascii_hexdigit).take(16).collect();
    Ok(Link { connection, tag: format!("/* ticklease {id} */ ") })
}
