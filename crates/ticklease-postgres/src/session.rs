//! `release=disconnect`: one advisory lock, which the client's leases last no longer than.

use std::sync::Arc;

use ticklease_core::{Error, ErrorKind, Result, Tether};
use tokio::sync::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{server::Server, sql};

/// The lock's key is random, so a session that has ended can never seem to be back.
const TAKE_LOCK: &str = "select id from
    (select ('x' || left(encode(sha256(uuid_send(gen_random_uuid())), 'hex'), 16))::bit(64)::bigint id
     offset 0) drawn
    where pg_try_advisory_lock(id)";

struct Session {
    lock: i64,
    tether: Tether,
    _end: DropGuard,
}

#[derive(Default)]
pub(crate) struct Sessions(Mutex<Option<Session>>);

impl Sessions {
    /// The live session's lock and tether. Starts a session if the last one has ended.
    pub(crate) async fn current(&self, server: &Arc<Server>) -> Result<(i64, Tether)> {
        let mut current = self.0.lock().await;
        let session = match current.take().filter(|session| !session.tether.is_cut()) {
            Some(session) => session,
            None => start(server.clone()).await?,
        };
        let session = current.insert(session);
        Ok((session.lock, session.tether.clone()))
    }

    pub(crate) async fn close(&self) {
        self.0.lock().await.take();
    }
}

async fn start(server: Arc<Server>) -> Result<Session> {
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
    let (tether, end) = (Tether::default(), CancellationToken::new());
    let session = Session { lock, tether: tether.clone(), _end: end.clone().drop_guard() };
    tokio::spawn(async move {
        end.run_until_cancelled(server.forward_notifications(&mut connection, |_| {})).await;
        // Before the connection is dropped, so that the holders know first.
        tether.cut();
    });
    Ok(session)
}
