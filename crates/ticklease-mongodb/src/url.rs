//! Splits a URL into ticklease's options and the driver's connection string.

use std::time::Duration;

use mongodb::options::ConnectionString;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use ticklease_core::{
    Credentials, Error, Result, Target,
    kit::{Url, split_scheme},
    parse_duration,
};

use crate::error::convert;

/// The options that the driver does not get. It refuses those of the rest that it does not know.
const WITHHELD: [&str; 3] = [
    // They are ticklease's.
    "collection purge_after password_file",
    // It overrides them.
    "w journal wtimeoutMS readPreference readPreferenceTags maxStalenessSeconds socketTimeoutMS \
     timeoutMS compressors zlibCompressionLevel uuidRepresentation",
    // They tune the drivers of other languages, and choose neither a store nor a check.
    "connect fsync keepAlive maxLifeTimeMS poolSize safe serverSelectionTryOnce slaveOk tz_aware \
     useNewUrlParser useUnifiedTopology waitQueueMultiple wtimeout",
];

pub(crate) struct MongoUrl {
    /// Names the store for people.
    pub(crate) description: String,
    pub(crate) driver: ConnectionString,
    pub(crate) credentials: Credentials,
    pub(crate) collection: String,
    pub(crate) purge_after: Duration,
}

impl MongoUrl {
    /// This looks no name up, and reads no file.
    pub(crate) fn parse(target: &Target) -> Result<Self> {
        let mut url = Url::parse(target.url())?;
        let credentials = target.credentials.or_from(&mut url)?;
        if credentials.password.is_some() && credentials.user.is_none() {
            return Err(Error::invalid("MongoDB needs a user with the password; give one"));
        }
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
        let driver =
            ConnectionString::parse(for_driver(target)).map_err(convert).map_err(explain)?;
        Ok(Self { description: url.to_string(), driver, credentials, collection, purge_after })
    }
}

/// The URL as it was written, less the withheld options. A user who is given apart from it is put
/// in, since the driver chooses `authSource` and checks `authMechanism` as it parses.
fn for_driver(target: &Target) -> String {
    let (scheme, rest) = split_scheme(target.url()).unwrap_or_default();
    let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
    let start = match (&target.credentials.user, address.strip_prefix("//")) {
        (Some(user), Some(address)) => {
            let hosts = address.split_once('@').map_or(address, |(_, hosts)| hosts);
            format!("{scheme}://{}@{hosts}", utf8_percent_encode(user, NON_ALPHANUMERIC))
        }
        _ => format!("{scheme}:{address}"),
    };
    let kept: Vec<String> = query.split('&').filter_map(option_for_driver).collect();
    if kept.is_empty() { start } else { format!("{start}?{}", kept.join("&")) }
}

fn option_for_driver(pair: &str) -> Option<String> {
    let (name, value) = pair.split_once('=')?;
    let mut withheld = WITHHELD.iter().flat_map(|names| names.split_whitespace());
    // The names that begin with `ssl_` are those of PyMongo 3.
    match (&*name.to_ascii_lowercase(), &*value.to_ascii_lowercase()) {
        _ if withheld.any(|it| it.eq_ignore_ascii_case(name)) => None,
        ("ssl_ca_certs", _) => Some(format!("tlsCAFile={value}")),
        ("ssl_certfile", _) => Some(format!("tlsCertificateKeyFile={value}")),
        ("ssl_cert_reqs", "cert_none") => Some("tlsAllowInvalidCertificates=true".into()),
        ("ssl_cert_reqs", "cert_required") => Some("tlsAllowInvalidCertificates=false".into()),
        _ => Some(pair.into()),
    }
}
