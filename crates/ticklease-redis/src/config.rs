use std::time::Duration;

use redis::{
    Client, ClientTlsConfig, ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo,
    TlsCertificates, io::tcp::TcpSettings,
};
use ticklease_core::{
    Error, Result, Target,
    kit::{Host, TlsFiles, Url},
};

use crate::error::convert;

const KNOWN: &str = "db, prefix, replicas, cacert, cert, key, sentinel_user and sentinel_password";

pub(crate) enum Topology {
    Standalone,
    Cluster,
    /// The hosts are sentinels.
    Sentinel {
        master: String,
        login: RedisConnectionInfo,
    },
}

pub(crate) struct Config {
    pub(crate) topology: Topology,
    pub(crate) hosts: Vec<Host>,
    pub(crate) login: RedisConnectionInfo,
    tls: Option<TlsFiles>,
    /// What every key of the namespace starts with. Its hash tag keeps them in one slot.
    pub(crate) prefix: String,
    /// How many replicas must acknowledge a write.
    pub(crate) replicas: usize,
    pub(crate) timeout: Duration,
}

impl Config {
    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let mut url = Url::parse(target.url())?;
        let (scheme, path) = (url.scheme.clone(), url.path.clone());
        let (base, variant) = scheme.split_once('+').unwrap_or((&scheme, ""));
        let (topology, db, port) = match variant {
            "" if url.hosts.len() > 1 => {
                return Err(Error::invalid(
                    "several hosts need redis+sentinel:// or redis+cluster://",
                ));
            }
            "" => (Topology::Standalone, path.as_str(), 6379),
            "cluster" => (Topology::Cluster, path.as_str(), 6379),
            "unix" => {
                url.hosts = vec![Host::new(format!("/{path}"), None)];
                (Topology::Standalone, "", 0)
            }
            "sentinel" => {
                let (master, db) = path.split_once('/').unwrap_or((&path, ""));
                if master.is_empty() {
                    return Err(Error::invalid(
                        "the URL needs the master's name, as in redis+sentinel://h1,h2/mymaster",
                    ));
                }
                let login = login(url.take("sentinel_user"), url.take("sentinel_password"));
                (Topology::Sentinel { master: master.into(), login }, db, 26379)
            }
            _ => {
                return Err(Error::invalid(
                    "after redis+ the scheme has sentinel, cluster or unix",
                ));
            }
        };
        let db = url.take("db").unwrap_or_else(|| db.into());
        let db = if db.is_empty() { Ok(0) } else { db.parse::<u32>() };
        let db =
            db.map_err(|_| Error::invalid("the URL's database is a number, as in redis://host/2"))?;
        let prefix = url.take("prefix").unwrap_or_else(|| "ticklease".into());
        if prefix.contains(['{', '}']) {
            return Err(Error::invalid(
                "the URL's prefix cannot hold { or }, which mark the hash tag",
            ));
        }
        let replicas = url.take_number("replicas", 0, 64)?.unwrap_or(0);
        let tls = url.take_tls(matches!(base, "rediss" | "valkeys"))?;
        if url
            .take("ssl_cert_reqs")
            .is_some_and(|mode| !mode.to_ascii_lowercase().ends_with("required"))
        {
            return Err(Error::invalid(
                "certificates are always checked; drop ssl_cert_reqs, and name the authority with cacert",
            ));
        }
        url.refuse_other_options(KNOWN)?;
        if url.hosts.is_empty() {
            url.hosts.push(Host::new("localhost", None));
        }
        url.hosts.iter_mut().for_each(|host| _ = host.port.get_or_insert(port));
        Ok(Self {
            topology,
            hosts: url.hosts,
            login: login(url.user, url.password).set_db(db.into()),
            tls,
            prefix: format!("{prefix}:{{{}}}:", target.namespace.encoded()),
            replicas,
            timeout: target.timeout,
        })
    }

    /// The driver's settings for one server. This does not connect.
    pub(crate) fn client(&self, host: &Host, login: &RedisConnectionInfo) -> Result<Client> {
        let (name, port) = (host.name.clone(), host.port.unwrap_or_default());
        let address = match &self.tls {
            _ if name.starts_with('/') => ConnectionAddr::Unix(name.into()),
            Some(_) => {
                ConnectionAddr::TcpTls { host: name, port, insecure: false, tls_params: None }
            }
            None => ConnectionAddr::Tcp(name, port),
        };
        let info = address.into_connection_info().map_err(convert)?;
        let info = info
            .set_redis_settings(login.clone())
            .set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let Some(tls) = self.tls.clone() else { return Client::open(info).map_err(convert) };
        // The driver panics if the host program has compiled in a second provider and chosen none.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let client_tls = tls
            .identity
            .map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key });
        Client::build_with_tls(info, TlsCertificates { client_tls, root_cert: tls.ca })
            .map_err(convert)
    }
}

fn login(user: Option<String>, password: Option<String>) -> RedisConnectionInfo {
    let login = RedisConnectionInfo::default().set_skip_set_lib_name();
    // The driver signs in only if there is a password, and a user with `nopass` takes any.
    let password = password.or(user.as_ref().map(|_| String::new()));
    let login = user.into_iter().fold(login, RedisConnectionInfo::set_username);
    password.into_iter().fold(login, RedisConnectionInfo::set_password)
}
