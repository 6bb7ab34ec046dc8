//! Which servers the settings lead to.
//!
//! Where 0.1.0 read working settings differently from libpq, they keep their meaning or are
//! refused. Old and new replicas would otherwise use two stores, and each run every tick.

use std::{env, net::IpAddr, path::Path};

use sqlx::postgres::PgConnectOptions;
use ticklease_core::{
    Error, Finding, Result,
    kit::{Host, Url},
};

use crate::settings::{Origin, Settings};

const DEFAULT_PORT: u16 = 5432;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Address {
    /// A name, an IP address or a socket's folder.
    pub(crate) host: String,
    /// Where to connect in place of looking the name up.
    pub(crate) ip: Option<IpAddr>,
    pub(crate) port: u16,
}

impl Address {
    pub(crate) fn is_socket(&self) -> bool {
        self.host.starts_with('/')
    }
}

/// Turns the hosts, ports and path of `url` into the options that mean the same, unless it has those.
pub(crate) fn move_into_options(url: &mut Url) {
    let mut hosts = std::mem::take(&mut url.hosts);
    if let Some(names) = url.take("host") {
        let port = hosts.first().and_then(|host| host.port);
        hosts = names.split(',').map(|name| Host::new(name, port)).collect();
    } else if hosts.len() > 1 {
        // To libpq such a list has said all about ports, even if it has none.
        url.options.insert(0, ("port".into(), list(&hosts, port_of)));
    }
    let port = hosts.first().map(port_of).unwrap_or_default();
    let path = std::mem::take(&mut url.path);
    for (name, value) in
        [("host", list(&hosts, |it| it.name.clone())), ("port", port), ("dbname", path)]
    {
        url.options.insert(0, (name.into(), value));
    }
}

fn list(hosts: &[Host], part: impl Fn(&Host) -> String) -> String {
    hosts.iter().map(part).collect::<Vec<_>>().join(",")
}

fn port_of(host: &Host) -> String {
    host.port.map(|port| port.to_string()).unwrap_or_default()
}

fn split(list: Option<String>) -> Vec<String> {
    list.iter().flat_map(|list| list.split(',')).map(Into::into).collect()
}

/// The store as the URL and the service name it.
pub(crate) fn describe(settings: &Settings) -> String {
    let (mut names, ports) = (split(settings.written("host")), split(settings.written("port")));
    names.resize(names.len().max(ports.len()), String::new());
    let mut ports = ports.iter().cycle().map(|port| port.parse().ok());
    let mut url = Url::default();
    url.scheme = "postgres".into();
    url.hosts = names.into_iter().map(|name| Host::new(name, ports.next().flatten())).collect();
    url.path = settings.written("dbname").unwrap_or_default();
    url.to_string()
}

/// One for each host, in their order.
pub(crate) fn resolve(settings: &Settings, warnings: &mut Vec<Finding>) -> Result<Vec<Address>> {
    let (names, ips) = (split(settings.get("host")), split(settings.get("hostaddr")));
    if !names.is_empty() && !ips.is_empty() && names.len() != ips.len() {
        let name = settings.name("hostaddr");
        return Err(Error::invalid(format!("{name} needs one address for each host")));
    }
    refuse_lists_that_were_ignored(settings, names.len())?;
    let count = names.len().max(ips.len()).max(1);
    let ports = ports(settings, count, warnings)?;
    let is_new = count > 1 || settings.service.is_some();
    let address = |(index, port): (usize, u16)| {
        let ip = ips.get(index).filter(|ip| !ip.is_empty()).map(|ip| ip.parse::<IpAddr>());
        let ip = ip.transpose().map_err(|_| {
            Error::invalid(format!("{} must be an IP address", settings.name("hostaddr")))
        })?;
        let name = names.get(index).filter(|name| !name.is_empty());
        let mut address = Address { host: name.cloned().unwrap_or_else(default_host), ip, port };
        match ip {
            Some(_) if address.is_socket() && !is_new => warnings.push(Finding::warning(
                "url",
                format!("{} is ignored for a local socket", settings.name("hostaddr")),
                "give the address as the host to use it, or leave it out",
            )),
            Some(ip) if address.is_socket() || name.is_none() => address.host = ip.to_string(),
            _ => {}
        }
        Ok(address)
    };
    ports.into_iter().enumerate().map(address).collect()
}

/// 0.1.0 passed over a list in these variables. With a list in `PGHOST` it never connected.
fn refuse_lists_that_were_ignored(settings: &Settings, hosts: usize) -> Result<()> {
    let is_new = settings.origin("service") == Some(Origin::Url)
        || (hosts > 1 && settings.is_from_variable("host"));
    for keyword in ["port", "hostaddr"] {
        let list = settings.get(keyword).filter(|list| list.contains(','));
        let matters = list.is_some_and(|list| list.split(',').any(|item| item != "5432"));
        if matters && settings.is_from_variable(keyword) && !is_new {
            return Err(Error::invalid(format!(
                "{} has a list, which ticklease 0.1.0 ignores, so replicas could use different \
                 servers; give the list in the URL, as {keyword}=…, or the hosts in PGHOST",
                settings.name(keyword)
            )));
        }
    }
    Ok(())
}

fn ports(settings: &Settings, hosts: usize, warnings: &mut Vec<Finding>) -> Result<Vec<u16>> {
    let (ports, name) = (split(settings.get("port")), settings.name("port"));
    if ports.len() > 1 && ports.len() != hosts {
        return Err(Error::invalid(format!("{name} needs one port, or one for each host")));
    }
    let mut default = DEFAULT_PORT;
    if settings.origin("port") == Some(Origin::Url) && ports.iter().any(String::is_empty) {
        default = env::var("PGPORT").ok().and_then(|port| port.parse().ok()).unwrap_or(default);
    }
    if default != DEFAULT_PORT {
        warnings.push(Finding::warning(
            "url",
            "PGPORT applies to the URL's hosts that have no port, where libpq would use 5432",
            "give each host its port",
        ));
    }
    let parse = |port: Option<&String>| match port.filter(|port| !port.is_empty()) {
        None => Ok(default),
        Some(port) => Host::parse_port(port)
            .map_err(|_| Error::invalid(format!("{name} is not a number from 1 to 65535"))),
    };
    (0..hosts).map(|index| parse(ports.get(index).or(ports.first()))).collect()
}

/// The driver's choice: `PGHOST`, or the folder of a local server's socket, or `localhost`.
fn default_host() -> String {
    const DEBIAN: &str = "/var/run/postgresql";
    match PgConnectOptions::new_without_pgpass().get_host() {
        host if !host.is_empty() && !host.contains(',') => host.into(),
        _ if Path::new(DEBIAN).is_dir() => DEBIAN.into(),
        _ => "/tmp".into(),
    }
}
