//! Asks Sentinel for the master.

use std::collections::HashMap;

use ticklease_core::{Error, Result, kit::Host};

use crate::{config::Config, connection::open, error::convert, login::Login};

/// The master called `name`, and the other sentinels that watch it, if this user may ask for those.
pub(crate) async fn ask(
    config: &Config,
    sentinel: &Host,
    login: &Login,
    name: &str,
) -> Result<(Host, Vec<Host>)> {
    let explain =
        |error: Error| error.context("asking Sentinel (see sentinel_user and sentinel_password)");
    let mut connection = open(config, sentinel, login).await.map_err(explain)?;
    let question = |what: &str| redis::cmd("SENTINEL").arg(what).arg(name).take();
    let address: Option<(String, u16)> = question("get-master-addr-by-name")
        .query_async(&mut *connection)
        .await
        .map_err(convert)
        .map_err(explain)?;
    let (host, port) = address.ok_or_else(|| {
        Error::invalid(format!("Sentinel knows no master called {name:?}; correct the URL"))
    })?;
    let others: Vec<HashMap<String, String>> =
        question("sentinels").query_async(&mut *connection).await.unwrap_or_default();
    let other =
        |it: &HashMap<String, String>| Some(Host::new(it.get("ip")?, it.get("port")?.parse().ok()));
    Ok((Host::new(host, Some(port)), others.iter().filter_map(other).collect()))
}
