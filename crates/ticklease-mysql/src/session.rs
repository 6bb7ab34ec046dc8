//! `release=disconnect`: one named lock, which the client's leases last no longer than.

use std::time::Duration;

use sqlx::MySqlConnection;
use ticklease_core::{Error, Result, kit::Session};

use crate::{server::Server, wire::Wire};

/// The lock's name is random, so a session that has ended can never seem to be back.
pub(crate) async fn start(server: &Server) -> Result<Session<String>> {
    let mut connection = server.connect().await?;
    let mut wire = Wire::Own(&mut connection);
    let random = wire.text("select left(sha2(concat(uuid(), rand()), 256), 32)").await?;
    let name = format!("ticklease.{}", random.replace(|c: char| !c.is_ascii_hexdigit(), ""));
    if wire.text(&format!("select concat(get_lock('{name}', 0))")).await? != "1" {
        return Err(Error::unavailable("the session's lock was taken; try again"));
    }
    let timeout = server.config.timeout;
    Ok(Session::watch(name, connection, move |connection| {
        Box::pin(until_broken(connection, timeout))
    }))
}

/// The driver sees a connection end only during a statement, and the server only between two. So
/// the statements are short, and one follows another.
async fn until_broken(connection: &mut MySqlConnection, timeout: Duration) {
    let (mut wire, limit) = (Wire::Own(connection), timeout + Duration::from_secs(1));
    while let Ok(Ok(())) = tokio::time::timeout(limit, wire.execute("do sleep(0.1)")).await {}
}
