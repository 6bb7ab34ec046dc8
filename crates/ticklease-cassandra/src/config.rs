//! What a URL says.

use std::time::Duration;

use scylla::statement::{Consistency, SerialConsistency};
use ticklease_core::{
    Credentials, Error, Namespace, Result, Target,
    kit::{Host, Url, quoted},
};

use crate::tls::Tls;

const OPTIONS: &str = "table, datacenter, serial_consistency, user, password, password_file, cacert, cert, key and tls_name";
const DEFAULT_NAME: &str = "ticklease";
const LONGEST_NAME: usize = 48;

pub(crate) struct Config {
    pub(crate) description: String,
    pub(crate) hosts: Vec<Host>,
    pub(crate) keyspace: String,
    pub(crate) table: String,
    pub(crate) datacenter: Option<String>,
    /// Whether only the replicas in `datacenter` take part in a transaction.
    pub(crate) is_local: bool,
    pub(crate) credentials: Credentials,
    pub(crate) tls: Option<Tls>,
    pub(crate) namespace: Namespace,
    pub(crate) timeout: Duration,
}

impl Config {
    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let mut url = Url::parse(target.url())?;
        if url.hosts.is_empty() || url.hosts.iter().any(|host| host.name.is_empty()) {
            return Err(Error::invalid("the URL needs a host, as in cassandra://h1,h2/KEYSPACE"));
        }
        // Cassandra's JDBC driver has these as options, and its own names for two more.
        url.user = url.take("user").or(url.user.take());
        url.password = url.take("password").or(url.password.take());
        let datacenter = url.take("datacenter").or(url.take("localdatacenter"));
        let serial = url.take("serial_consistency").or(url.take("serialconsistency"));
        let credentials = target.credentials.or_from(&mut url)?;
        if credentials.user.is_some() != credentials.password.is_some() {
            return Err(Error::invalid("Cassandra needs both a user and a password, or neither"));
        }
        let keyspace = Some(url.path.trim_end_matches('/')).filter(|path| !path.is_empty());
        let config = Self {
            description: url.to_string(),
            hosts: url.hosts.clone(),
            keyspace: name("keyspace", keyspace)?,
            table: name("table", url.take("table").as_deref())?,
            is_local: is_local(serial.as_deref(), datacenter.is_some())?,
            datacenter,
            credentials,
            tls: Tls::take(&mut url)?,
            namespace: target.namespace.clone(),
            timeout: target.timeout,
        };
        url.refuse_other_options(OPTIONS)?;
        Ok(config)
    }

    /// The table's name, as a statement has it.
    pub(crate) fn qualified_table(&self) -> String {
        format!(r#""{}"."{}""#, self.keyspace, self.table)
    }

    pub(crate) fn read_consistency(&self) -> Consistency {
        if self.is_local { Consistency::LocalSerial } else { Consistency::Serial }
    }

    /// Who must agree to a write, and who must have applied it before it is answered.
    pub(crate) fn write_consistency(&self) -> (SerialConsistency, Consistency) {
        match self.is_local {
            true => (SerialConsistency::LocalSerial, Consistency::LocalQuorum),
            false => (SerialConsistency::Serial, Consistency::Quorum),
        }
    }
}

/// As in CQL, a name is in lower case unless it is in double quotes.
fn name(what: &str, text: Option<&str>) -> Result<String> {
    let text = text.unwrap_or(DEFAULT_NAME);
    let exact = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let name = exact.map_or_else(|| text.to_ascii_lowercase(), Into::into);
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_allowed) {
        return Err(Error::invalid(format!(
            "the URL's {what} {} is not a name; use 1 to {LONGEST_NAME} letters, digits and _",
            quoted(text)
        )));
    }
    Ok(name)
}

fn is_local(serial: Option<&str>, has_datacenter: bool) -> Result<bool> {
    match serial.map(str::to_ascii_lowercase).as_deref() {
        None | Some("serial") => Ok(false),
        Some("local_serial") if has_datacenter => Ok(true),
        Some("local_serial") => Err(Error::invalid(
            "the URL has local_serial and no datacenter; name one, the same for every replica",
        )),
        Some(_) => {
            Err(Error::invalid("the URL needs serial or local_serial for serial_consistency"))
        }
    }
}
