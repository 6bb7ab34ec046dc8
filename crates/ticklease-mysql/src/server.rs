//! Finds the primary among the URL's hosts.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use sqlx::{ConnectOptions, MySqlConnection, mysql::MySqlConnectOptions};
use ticklease_core::{
    Error, Result,
    kit::{Host, TlsFiles, first_to_answer},
};

use crate::{
    config::Config,
    error::{PRIMARY_CURE, convert},
    wire::Wire,
};

pub(crate) struct Server {
    pub(crate) config: Config,
    /// The host that last answered as the primary.
    primary: AtomicUsize,
    has_logged_in: AtomicBool,
}

impl Server {
    pub(crate) fn new(config: Config) -> Self {
        Self { config, primary: AtomicUsize::new(0), has_logged_in: AtomicBool::new(false) }
    }

    pub(crate) async fn connect(&self) -> Result<MySqlConnection> {
        let Config { hosts, timeout, credentials, .. } = &self.config;
        let in_turn = hosts.iter().enumerate().cycle().skip(self.primary.load(Relaxed));
        let connect = |(index, host)| async move {
            let connection = self.connect_writable(host).await?;
            self.primary.store(index, Relaxed);
            Ok(connection)
        };
        let connected =
            first_to_answer(in_turn.take(hosts.len()).collect(), *timeout, connect).await;
        match self.has_logged_in.fetch_or(connected.is_ok(), Relaxed) {
            true => connected.map_err(|error| credentials.allow_for_rotation(error)),
            false => connected,
        }
    }

    async fn connect_writable(&self, host: &Host) -> Result<MySqlConnection> {
        let mut connection = self.options(host).await?.connect().await.map_err(convert)?;
        match Wire::Own(&mut connection).text("select concat(@@global.read_only)").await?.as_str() {
            "0" | "OFF" => Ok(connection),
            _ => Err(Error::unavailable(format!("the server is read-only; {PRIMARY_CURE}"))),
        }
    }

    /// Made for each connection, since the password and the certificates may have been replaced.
    async fn options(&self, host: &Host) -> Result<MySqlConnectOptions> {
        let Config { database, credentials, ssl_mode, tls, .. } = &self.config;
        // The procedure depends on no setting of the session, so none is sent.
        let mut options = MySqlConnectOptions::new()
            .pipes_as_concat(false)
            .no_engine_substitution(false)
            .timezone(None)
            .set_names(false)
            .ssl_mode(*ssl_mode)
            .disable_statement_logging();
        options = match host.name.starts_with('/') {
            true => options.socket(&host.name),
            false => options.host(&host.name).port(host.port.unwrap_or(3306)),
        };
        if !database.is_empty() {
            options = options.database(database);
        }
        if let Some(user) = &credentials.user {
            options = options.username(user);
        }
        if let Some(password) = credentials.read_password().await? {
            options = options.password(&password);
        }
        match tls {
            Some(tls) => tls.load(move |files| Ok(with_files(options, files))).await,
            None => Ok(options),
        }
    }
}

fn with_files(mut options: MySqlConnectOptions, files: TlsFiles) -> MySqlConnectOptions {
    if let Some(ca) = files.ca {
        options = options.ssl_ca_from_pem(ca);
    }
    match files.identity {
        Some((cert, key)) => options.ssl_client_cert_from_pem(cert).ssl_client_key_from_pem(key),
        None => options,
    }
}
