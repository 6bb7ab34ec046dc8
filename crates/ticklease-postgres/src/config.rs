use std::time::Duration;

use ticklease_core::{
    Credentials, Error, Finding, Namespace, Password, PoolTarget, Result, Target,
    kit::{self, Url, split_at_password},
};

use crate::{
    address::{self, Address},
    conninfo,
    endpoint::Endpoint,
    login::{Login, take_credentials},
    other_drivers::{self, Plus},
    settings::Settings,
};

const KNOWN: &str = "schema, release, connections, password_file, and libpq's host, port, dbname, \
    user, password, passfile, service, sslmode, sslrootcert, sslcert, sslkey, application_name \
    and options";

pub(crate) struct Config {
    /// One for each host, in the URL's order.
    pub(crate) servers: Vec<Endpoint>,
    /// Where the URL does not mean what it means to its own driver.
    pub(crate) warnings: Vec<Finding>,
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
            warnings: Vec::new(),
            description: String::new(),
            schema: checked_schema(target.schema.clone())?,
            release_on_disconnect: false,
            connections: 0,
            namespace: target.namespace.clone(),
            timeout: target.timeout,
        })
    }

    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let is_jdbc = kit::is_jdbc(target.url());
        let mut url = read_url(target, Plus::AsItsDriver)?;
        other_drivers::translate(&mut url, is_jdbc)?;
        address::move_into_options(&mut url);
        let schema = checked_schema(url.take("schema"))?;
        let connections = url.take_number("connections", 1, 64)?.unwrap_or(3);
        let release_on_disconnect = url.take_release_on_disconnect()?;
        let credentials = take_credentials(&mut url, &target.credentials)?;
        let settings = Settings::take(&mut url, is_jdbc)?;
        url.refuse_other_options(KNOWN)?;

        let literal = take_credentials(&mut read_url(target, Plus::Literal)?, &target.credentials)?;
        let literal = differ(&literal, &credentials).then(|| Login::new(literal, &settings));
        let login = Login::new(credentials.clone(), &settings);
        if split_at_password(&login.database).is_some() && settings.get("dbname").is_some() {
            return Err(Error::invalid(
                "dbname holds a URL or a password; give the database's name there, or the URL alone",
            ));
        }
        let mut warnings = jdbc_warnings(target, &settings);
        let addresses = address::resolve(&settings, &mut warnings)?;
        refuse_move_by_pgservice(&settings, credentials, &addresses, &login.database)?;
        let endpoint = |address| Endpoint::new(address, &settings, login.clone(), literal.clone());
        Ok(Self {
            servers: addresses.into_iter().map(endpoint).collect::<Result<_>>()?,
            warnings,
            description: address::describe(&settings),
            schema,
            release_on_disconnect,
            connections,
            namespace: target.namespace.clone(),
            timeout: target.timeout,
        })
    }
}

fn read_url(target: &Target, plus: Plus) -> Result<Url> {
    match target.scheme() {
        Some(_) => other_drivers::parse(target.url(), plus),
        None => conninfo::parse(target.url()),
    }
}

fn differ(one: &Credentials, other: &Credentials) -> bool {
    match (&one.password, &other.password) {
        (Some(Password::Text(one)), Some(Password::Text(other))) if one != other => true,
        _ => one.user != other.user,
    }
}

/// 0.1.0 ignores `PGSERVICE`, so heeding it must not take a new replica to another store.
fn refuse_move_by_pgservice(
    settings: &Settings,
    credentials: Credentials,
    addresses: &[Address],
    database: &str,
) -> Result<()> {
    if settings.service.is_none() || !settings.is_from_variable("service") {
        return Ok(());
    }
    let before = settings.without_service();
    if address::resolve(&before, &mut Vec::new()).is_ok_and(|before| before == addresses)
        && Login::new(credentials, &before).database == database
    {
        return Ok(());
    }
    Err(Error::invalid(
        "PGSERVICE leads to another server or database than ticklease 0.1.0 uses, which ignores \
         it; add service=NAME to the URL to follow it, or unset it to stay",
    ))
}

/// These keep the meaning that 0.1.0 gave them, since they select the store.
fn jdbc_warnings(target: &Target, settings: &Settings) -> Vec<Finding> {
    if !settings.is_jdbc {
        return Vec::new();
    }
    let is_set = |keyword: &&str| settings.get(keyword).is_some_and(|value| value != "5432");
    let keywords = ["host", "hostaddr", "port", "dbname"].into_iter().filter(is_set);
    let variables = keywords.filter(|keyword| settings.is_from_variable(keyword)).map(|keyword| {
        let problem = format!("{} is used, which pgJDBC ignores", settings.name(keyword));
        Finding::warning("url", problem, "put its value in the URL, or unset it")
    });
    let path = target.url().split('?').next().and_then(|base| base.rsplit('/').next());
    let plus = path.is_some_and(|path| path.contains('+')).then(|| {
        let problem = "the + in the database's name is read as itself, and by pgJDBC as a space";
        Finding::warning("url", problem, "write %2B or %20")
    });
    variables.chain(plus).collect()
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
