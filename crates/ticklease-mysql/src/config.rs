use std::time::Duration;

use sqlx::mysql::MySqlSslMode;
use ticklease_core::{
    Credentials, Error, Result, Target,
    kit::{Host, TlsPaths},
};

use crate::other_drivers;

const KNOWN: &str = "release, connections, user, password, password_file, socket, ssl-mode, ssl-ca, ssl-cert and ssl-key";

pub(crate) struct Config {
    /// In the URL's order. A name that starts with `/` is a socket's path.
    pub(crate) hosts: Vec<Host>,
    /// Empty if the URL names none.
    pub(crate) database: String,
    pub(crate) credentials: Credentials,
    pub(crate) ssl_mode: MySqlSslMode,
    pub(crate) tls: Option<TlsPaths>,
    pub(crate) release_on_disconnect: bool,
    pub(crate) connections: usize,
    pub(crate) description: String,
    pub(crate) timeout: Duration,
}

impl Config {
    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let mut url = other_drivers::parse(target.url())?;
        url.user = url.take("user").filter(|user| !user.is_empty()).or(url.user);
        url.password = url.take("password").filter(|it| !it.is_empty()).or(url.password);
        let credentials = target.credentials.or_from(&mut url)?;
        if let Some(socket) = url.take("socket") {
            if !socket.starts_with('/') {
                return Err(Error::invalid("the URL's socket must be an absolute path"));
            }
            url.hosts = vec![Host::new(socket, None)];
        } else if url.hosts.is_empty() {
            url.hosts.push(Host::new("localhost", None));
        }
        let ssl_mode = other_drivers::take_ssl_mode(&mut url)?;
        // As MySQL's own clients do, it ignores the files if TLS is off.
        let tls = url.take_tls_paths(true)?.filter(|_| !matches!(ssl_mode, MySqlSslMode::Disabled));
        let connections = url.take_number("connections", 1, 64)?.unwrap_or(3);
        let release_on_disconnect = url.take_release_on_disconnect()?;
        url.refuse_other_options(KNOWN)?;
        Ok(Self {
            description: url.to_string(),
            hosts: url.hosts,
            database: url.path,
            credentials,
            ssl_mode,
            tls,
            release_on_disconnect,
            connections,
            timeout: target.timeout,
        })
    }
}
