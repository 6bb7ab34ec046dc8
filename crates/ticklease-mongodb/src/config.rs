use std::{sync::atomic::AtomicBool, time::Duration};

use mongodb::bson::Document;
use mongodb::options::{
    ClientOptions, DriverInfo, ReadConcern, ReadPreference, ServerAddress, Tls, WriteConcern,
};
use parking_lot::Mutex;
use ticklease_core::{Credentials, Result, Target, kit::run_blocking};

use crate::{error::convert, url::MongoUrl};

/// What the server calls the connections, unless the URL has an `appName`. It is also part of the
/// driver's name, which no URL changes.
pub(crate) const APP_NAME: &str = "ticklease";

/// What a driver client is made with and then keeps, though it can be replaced on disk.
#[derive(PartialEq)]
pub(crate) struct Secrets {
    password: Option<String>,
    /// The driver reads these by itself, and says what is wrong with them.
    tls_files: Vec<Option<Vec<u8>>>,
}

pub(crate) struct Config {
    driver: ClientOptions,
    pub(crate) credentials: Credentials,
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

    /// As they are now.
    pub(crate) async fn secrets(&self) -> Result<Secrets> {
        let mut tls_files = Vec::new();
        if let Some(Tls::Enabled(tls)) = &self.driver.tls {
            for path in
                [tls.ca_file_path.clone(), tls.cert_key_file_path.clone()].into_iter().flatten()
            {
                tls_files.push(run_blocking(|| Ok(std::fs::read(path).ok())).await?);
            }
        }
        Ok(Secrets { password: self.credentials.read_password().await?, tls_files })
    }

    /// The settings of a new driver client. It starts from all the known members, since those
    /// that the URL names may be down by now.
    pub(crate) fn driver(&self, secrets: &Secrets) -> ClientOptions {
        let mut driver = self.driver.clone();
        if let (Some(credential), Some(password)) = (&mut driver.credential, &secrets.password) {
            credential.password = Some(password.clone());
        }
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
        let MongoUrl { driver, credentials, collection, purge_after, .. } =
            MongoUrl::parse(target)?;
        let mut driver = ClientOptions::parse(driver).await.map_err(convert)?;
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
            credentials,
            collection,
            prefix: format!("{}:", target.namespace.encoded()),
            purge_after,
            timeout: target.timeout,
        })
    }
}
