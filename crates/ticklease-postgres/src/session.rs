//! `release=disconnect`: one advisory lock, which the client's leases last no longer than.

use std::sync::Arc;

use ticklease_core::{Error, ErrorKind, Result, kit::Session};

use crate::{server::Server, sql};

/// The lock's key is random, so a session that has ended can never seem to be back.
const TAKE_LOCK: &str = "select id from
    (select ('x' || left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 16))::bit(64)::bigint id
     offset 0) drawn
    where pg_try_advisory_lock(id)";

pub(crate) async fn start(server: Arc<Server>) -> Result<Session<i64>> {
    let mut connection = server.own_session().await?.ok_or_else(|| {
        Error::new(
            ErrorKind::Unsupported,
            "release=disconnect needs a session of its own, and this URL leads to a transaction pooler; \
             connect to Postgres directly, or drop the option",
        )
    })?;
    let lock = sql::text(&mut connection, TAKE_LOCK).await?.parse();
    let lock =
        lock.map_err(|_| Error::unavailable("the session's advisory lock was taken; try again"))?;
    Ok(Session::watch(lock, connection, |connection| {
        Box::pin(async move { server.forward_notifications(connection, |_| {}).await })
    }))
}
