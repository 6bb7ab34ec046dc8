use std::{sync::atomic::AtomicBool, time::Duration};

use mongodb::bson::Document;
use mongodb::options::{
    ClientOptions, DriverInfo, ReadConcern, ReadPreference, ServerAddress, WriteConcern,
};
use parking_lot::Mutex;
use ticklease_core::{
    Error, Result, Target,
    kit::{Url, split_scheme},
    parse_duration,
};

use crate::error::convert;

/// The options that are ticklease's. The driver gets the rest, and refuses those it does not know.
const OWN: [&str; 2] = ["collection", "purge_after"];

/// What the server calls the connections, unless the URL has an `appName`. It is also part of the
/// driver's name, which no URL changes.
pub(crate) const APP_NAME: &str = "ticklease";

pub(crate) struct Config {
    driver: ClientOptions,
    /// The replica set's name and members, as its primary last gave them.
    set: Mutex<Option<(String, Vec<ServerAddress>)>>,
    /// Whether the server that was last connected to has no transactions.
    pub(crate) is_standalone: AtomicBool,
    pub(crate) database: String,
    pub(crate) collection: String,
    /// What the `_id` of each of the namespace's documents starts with.
    pub(crate) prefix: String,
    /// How long a document outlasts its entry. It carries the key's last number, which the
    /// clock must have passed by then.
    pub(crate) purge_after: Duration,
    pub(crate) timeout: Duration,
}

impl Config {
    /// How long the server may work on a write. One that waits for a document would otherwise go
    /// on after its caller has given up, and such writes pile up until they starve the server. It
    /// is a little short of the timeout, so that the answer arrives and the connection is kept.
    pub(crate) fn max_time(&self) -> Duration {
        (self.timeout - self.timeout / 12).max(Duration::from_millis(1))
    }

    /// The settings of a new driver client. It starts from all the known members, since those
    /// that the URL names may be down by now.
    pub(crate) fn driver(&self) -> ClientOptions {
        let mut driver = self.driver.clone();
        if let Some((name, mut members)) = self.set.lock().clone() {
            members.retain(|member| !driver.hosts.contains(member));
            driver.hosts.extend(members);
            driver.repl_set_name = Some(name);
        }
        driver
    }

    /// Notes the members that the primary's `hello` names, unless the URL asks for one server only.
    pub(crate) fn remember(&self, hello: &Document) {
        let (Ok(name), Ok(hosts)) = (hello.get_str("setName"), hello.get_array("hosts")) else {
            return;
        };
        if self.driver.direct_connection != Some(true) {
            let members = hosts.iter().filter_map(|host| ServerAddress::parse(host.as_str()?).ok());
            *self.set.lock() = Some((name.into(), members.collect()));
        }
    }

    pub(crate) async fn parse(target: &Target) -> Result<Self> {
        let mut url = Url::parse(target.url())?;
        let collection = url.take("collection").unwrap_or_else(|| "ticklease".into());
        let purge_after = url
            .take("purge_after")
            .map_or(Ok(Duration::from_secs(3600)), |text| parse_duration(&text))?;
        if !(1..=30 * 86_400).contains(&purge_after.as_secs()) {
            return Err(Error::invalid("the URL's purge_after must be from 1s to 30d"));
        }

        // The driver names an option that it refuses by its offset alone.
        let names: Vec<&str> = url.options.iter().map(|(name, _)| name.as_str()).collect();
        let explain = |error: Error| match error.message().contains("option") {
            true => error.context(format_args!("among the options {names:?}")),
            false => error,
        };
        let mut driver = ClientOptions::parse(for_driver(target.url()))
            .await
            .map_err(convert)
            .map_err(explain)?;
        // The guarantees need these, whatever the application's URL asks for.
        driver.write_concern = Some(WriteConcern::majority());
        driver.read_concern = Some(ReadConcern::majority());
        driver.selection_criteria = Some(ReadPreference::Primary.into());
        // The client retries by itself. The driver's retry gets a stored reply, without the time.
        driver.retry_writes = Some(false);
        // Short of the client's timeout, so that the driver's account of the cause gets through.
        driver.server_selection_timeout = Some(target.timeout / 5 * 4);
        driver.connect_timeout = Some(target.timeout);
        driver.max_pool_size.get_or_insert(8);
        driver.max_idle_time.get_or_insert(Duration::from_secs(120));
        driver.app_name.get_or_insert_with(|| APP_NAME.into());
        driver.driver_info = Some(DriverInfo::builder().name(APP_NAME).build());
        Ok(Self {
            set: Mutex::default(),
            is_standalone: AtomicBool::default(),
            database: driver.default_database.clone().unwrap_or_else(|| "ticklease".into()),
            driver,
            collection,
            prefix: format!("{}:", target.namespace.encoded()),
            purge_after,
            timeout: target.timeout,
        })
    }
}

/// The URL as it was written, less the options that are ticklease's or that it overrides.
fn for_driver(url: &str) -> String {
    const OVERRIDDEN: &str = "w journal wtimeoutMS readPreference readPreferenceTags maxStalenessSeconds \
        socketTimeoutMS timeoutMS compressors zlibCompressionLevel uuidRepresentation";
    let (scheme, rest) = split_scheme(url).unwrap_or_default();
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let is_ours = |name: &str| {
        OWN.into_iter()
            .chain(OVERRIDDEN.split_whitespace())
            .any(|own| own.eq_ignore_ascii_case(name))
    };
    let kept: Vec<&str> = query
        .split('&')
        .filter(|pair| pair.split_once('=').is_some_and(|(name, _)| !is_ours(name)))
        .collect();
    if kept.is_empty() {
        format!("{scheme}:{address}")
    } else {
        format!("{scheme}:{address}?{}", kept.join("&"))
    }
}
