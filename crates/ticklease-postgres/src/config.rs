use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::{ConnectOptions, postgres::PgConnectOptions};
use ticklease_core::{
    Error, Namespace, PoolTarget, Result, Target,
    kit::{Host, Url, split_at_password},
};

use crate::conninfo;

/// Options that go to the driver as they are.
const PASSED_ON: [&str; 5] = ["hostaddr", "sslrootcert", "sslcert", "sslkey", "options"];

/// Options of other drivers and pools that a pasted URL may carry, and that mean nothing here.
const IGNORED: &str = "client_encoding connect_timeout connectTimeout connection_limit currentSchema \
    gssencmode keepalives keepalives_count keepalives_idle keepalives_interval loadBalanceHosts \
    load_balance_hosts loginTimeout pgbouncer pool_max_conns pool_min_conns pool_timeout \
    prepareThreshold reWriteBatchedInserts search_path socketTimeout statement_cache_size stringtype supa \
    targetServerType target_session_attrs tcpKeepAlive timezone";

const KNOWN: &str = "schema, release, connections, sslmode, sslrootcert, sslcert, sslkey, \
    application_name, options, host, port, user, password and dbname";

pub(crate) struct Config {
    /// One for each host, in the URL's order.
    pub(crate) servers: Vec<PgConnectOptions>,
    pub(crate) description: String,
    /// Checked, so that it can stand between double quotes in SQL.
    pub(crate) schema: String,
    pub(crate) release_on_disconnect: bool,
    pub(crate) connections: usize,
    pub(crate) namespace: Namespace,
    pub(crate) timeout: Duration,
}

impl Config {
    /// How long a statement waits for a lock before it lets other calls have its connection.
    pub(crate) fn lock_wait(&self) -> Duration {
        (self.timeout / 4).min(Duration::from_millis(250))
    }

    /// It has no servers, and heeds no variable: connecting is the pool's business.
    pub(crate) fn for_pool(target: &PoolTarget) -> Result<Self> {
        Ok(Self {
            servers: Vec::new(),
            description: String::new(),
            schema: checked_schema(target.schema.clone())?,
            release_on_disconnect: false,
            connections: 0,
            namespace: target.namespace.clone(),
            timeout: target.timeout,
        })
    }

    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let mut url = match target.scheme() {
            Some(_) => Url::parse(target.url())?,
            None => conninfo::parse(target.url())?,
        };
        url.scheme = "postgres".into();
        url.hosts = take_hosts(&mut url)?;
        url.path = url.take("dbname").unwrap_or_else(|| url.path.clone());
        if split_at_password(&url.path).is_some() {
            return Err(Error::invalid(
                "dbname holds a URL or a password; give the database's name there, or the URL alone",
            ));
        }
        let schema = checked_schema(url.take("schema"))?;
        let connections = url.take_number("connections", 1, 64)?.unwrap_or(3);
        let release_on_disconnect = match url.take("release").as_deref() {
            None | Some("expiry") => false,
            Some("disconnect") => true,
            Some(_) => {
                return Err(Error::invalid("the URL's release option is expiry or disconnect"));
            }
        };
        let shared = take_driver_options(&mut url)?;
        for name in IGNORED.split_whitespace() {
            url.take(name);
        }
        url.refuse_other_options(KNOWN)?;

        let default_host = [Host::new("", None)];
        let hosts = if url.hosts.is_empty() { &default_host[..] } else { &url.hosts };
        Ok(Self {
            servers: hosts
                .iter()
                .map(|host| driver_options(host, &shared))
                .collect::<Result<_>>()?,
            description: url.to_string(),
            schema,
            release_on_disconnect,
            connections,
            namespace: target.namespace.clone(),
            timeout: target.timeout,
        })
    }
}

/// The hosts, from the URL's authority or from the `host` and `port` lists.
fn take_hosts(url: &mut Url) -> Result<Vec<Host>> {
    let mut hosts = url.hosts.clone();
    if let Some(names) = url.take("host") {
        let port = hosts.first().and_then(|host| host.port);
        hosts = names.split(',').map(|name| Host::new(name, port)).collect();
    }
    let Some(ports) = url.take("port") else { return Ok(hosts) };
    let ports = ports.split(',').map(Host::parse_port).collect::<Result<Vec<_>>>()?;
    if hosts.is_empty() {
        hosts.push(Host::new("", None));
    }
    if ports.len() != 1 && ports.len() != hosts.len() {
        return Err(Error::invalid("the URL needs one port, or one for each host"));
    }
    for (host, port) in hosts.iter_mut().zip(ports.iter().cycle()) {
        host.port = Some(*port);
    }
    Ok(hosts)
}

fn checked_schema(schema: Option<String>) -> Result<String> {
    let schema = schema.unwrap_or_else(|| "ticklease".into());
    let plain = schema.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if !plain || !(1..=63).contains(&schema.len()) {
        return Err(Error::invalid(
            "the schema's name needs 1 to 63 ASCII letters, digits, _ or -",
        ));
    }
    Ok(schema)
}

fn take_driver_options(url: &mut Url) -> Result<Vec<(&'static str, String)>> {
    if url.take("channel_binding").is_some_and(|value| value == "require") {
        return Err(Error::invalid(
            "channel_binding=require is not supported; use sslmode=verify-full in its place",
        ));
    }
    // JDBC's `ssl=true` checks the certificate; asyncpg's `ssl` takes a mode.
    let ssl = url.take("ssl").map(|ssl| match ssl.as_str() {
        "true" => "verify-full".into(),
        "false" => "disable".into(),
        _ => ssl,
    });
    // The driver always trusts the system's authorities, and would look for a file of this name.
    let system_roots = url
        .options
        .extract_if(.., |(name, value)| name == "sslrootcert" && value == "system")
        .count()
        > 0;
    let ssl = ssl.or(system_roots.then(|| "verify-full".into()));
    let name = url.take("application_name").or(url.take("ApplicationName"));
    let named = [
        ("user", url.take("user").or(url.user.take())),
        ("password", url.take("password").or(url.password.take())),
        ("dbname", Some(url.path.clone()).filter(|path| !path.is_empty())),
        ("sslmode", url.take("sslmode").or(ssl)),
        ("application_name", name.or(Some("ticklease".into()))),
    ];
    let passed_on = PASSED_ON.map(|name| (name, url.take(name)));
    Ok(named
        .into_iter()
        .chain(passed_on)
        .filter_map(|(name, value)| Some((name, value?)))
        .collect())
}

/// Goes through the driver's URL parser, as only that looks the password up in `~/.pgpass`.
fn driver_options(host: &Host, shared: &[(&str, String)]) -> Result<PgConnectOptions> {
    let name = Some(("host", host.name.clone())).filter(|(_, name)| !name.is_empty());
    let port = host.port.map(|port| ("port", port.to_string()));
    let pairs = name.iter().chain(&port).chain(shared);
    let query: Vec<String> = pairs
        .map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)))
        .collect();
    let options: PgConnectOptions = format!("postgres://?{}", query.join("&")).parse().map_err(|_| {
        Error::invalid(
            "the URL's sslmode must be disable, allow, prefer, require, verify-ca or verify-full, \
             and its hostaddr an IP address",
        )
    })?;
    // PgBouncer refuses a connection that sets extra_float_digits.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}
