use std::time::Duration;

use ticklease_core::{Error, Result, Target, kit::Host};

use crate::{login::Login, spellings, tls::Tls};

const KNOWN: &str = "db, prefix, replicas, release, password_file, cacert, cacertdir, cert, key, sni, \
    insecure, ssl_check_hostname, sentinel_user, sentinel_password and sentinel_password_file";

pub(crate) enum Topology {
    Standalone,
    Cluster,
    /// The hosts are sentinels.
    Sentinel {
        master: String,
        login: Login,
    },
}

pub(crate) struct Config {
    /// Names the store for people.
    pub(crate) description: String,
    pub(crate) topology: Topology,
    pub(crate) hosts: Vec<Host>,
    pub(crate) login: Login,
    pub(crate) tls: Option<Tls>,
    /// What every key of the namespace starts with. Its hash tag keeps them in one slot.
    pub(crate) prefix: String,
    /// How many replicas must acknowledge a write.
    pub(crate) replicas: usize,
    pub(crate) release_on_disconnect: bool,
    pub(crate) timeout: Duration,
}

impl Config {
    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let mut url = spellings::parse(target.url())?;
        let description = url.to_string();
        let (scheme, path) = (url.scheme.clone(), url.path.clone());
        let variant = scheme.split_once('+').map_or("", |(_, variant)| variant);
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
                let login = Login::take_sentinels(&mut url)?;
                (Topology::Sentinel { master: master.into(), login }, db, 26379)
            }
            _ => {
                return Err(Error::invalid(
                    "after redis+ the scheme has sentinel, cluster or unix",
                ));
            }
        };
        let db = url.take("db").unwrap_or_else(|| db.trim_end_matches('/').into());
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
        let release_on_disconnect = url.take_release_on_disconnect()?;
        let tls = Tls::take(&mut url)?;
        if tls.is_some() && url.hosts.iter().any(|host| host.name.starts_with('/')) {
            return Err(Error::invalid("a socket has no TLS; write redis+unix://"));
        }
        let login = Login::take(&mut url, &target.credentials, db)?;
        url.refuse_other_options(KNOWN)?;
        if url.hosts.is_empty() {
            url.hosts.push(Host::new("localhost", None));
        }
        url.hosts.iter_mut().for_each(|host| _ = host.port.get_or_insert(port));
        Ok(Self {
            description,
            topology,
            hosts: url.hosts,
            login,
            tls,
            prefix: format!("{prefix}:{{{}}}:", target.namespace.encoded()),
            replicas,
            release_on_disconnect,
            timeout: target.timeout,
        })
    }
}
