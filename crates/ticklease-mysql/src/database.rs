//! Calls the procedure, on a bounded number of connections.

use std::{sync::Arc, time::Duration};

use sqlx::{Connection, MySqlConnection};
use ticklease_core::{
    ErrorKind, Key, LeaseId, Namespace, Result,
    kit::{Borrower, Lane, Pool, Silence, Turnstiles, run_for_caller},
};

use crate::{answer::Answer, call::Call, schema::Schema, server::Server, wire::Wire};

/// How long the procedure waits for a lock. MySQL has no shorter setting.
pub(crate) const LOCK_WAIT: Duration = Duration::from_secs(1);

/// Where the connections come from.
pub(crate) enum Source {
    Url(Box<Server>, Pool<MySqlConnection>),
    Service(Borrower),
}

pub(crate) struct Database {
    pub(crate) source: Source,
    pub(crate) schema: Schema,
    pub(crate) timeout: Duration,
    namespace: Namespace,
    turnstiles: Turnstiles,
}

impl Database {
    pub(crate) fn new(
        source: Source,
        schema: Schema,
        namespace: Namespace,
        timeout: Duration,
    ) -> Arc<Self> {
        Arc::new(Self { source, schema, timeout, namespace, turnstiles: Turnstiles::default() })
    }

    /// Keeps one of the service's connections for the lease's renewals.
    pub(crate) fn hold(&self, lease: LeaseId, ttl: Duration) {
        if let Source::Service(borrower) = &self.source {
            borrower.hold(lease, ttl);
        }
    }

    pub(crate) fn let_go(&self, lease: LeaseId) {
        if let Source::Service(borrower) = &self.source {
            borrower.let_go(lease);
        }
    }

    pub(crate) async fn close(&self) {
        match &self.source {
            Source::Url(_, pool) => {
                for connection in pool.close() {
                    let _ = connection.close().await;
                }
            }
            Source::Service(borrower) => borrower.close(),
        }
    }

    /// Makes a call that locks `keys`, again for as long as a lock is in the way.
    pub(crate) async fn run_in_turn(self: &Arc<Self>, keys: &[Key], call: &Call) -> Result<Answer> {
        let run = || self.run(Lane::Calls, call);
        self.turnstiles.until_unlocked(keys, LOCK_WAIT, self.timeout, run).await
    }

    /// One round trip. The server does not notice that a client has gone, so a call that was sent
    /// keeps its place in the pool until it ends, whatever becomes of the caller.
    pub(crate) async fn run(self: &Arc<Self>, lane: Lane, call: &Call) -> Result<Answer> {
        let (database, statement) = (self.clone(), call.statement(&self.schema, &self.namespace));
        let text = run_for_caller(move |mut caller| async move {
            match &database.source {
                Source::Url(server, pool) => {
                    let mut pooled = caller.waits_for(pool.get(lane, || server.connect())).await?;
                    let (silence, wire) = (pooled.silence(), Wire::Own(&mut pooled.connection));
                    let text = database.send(silence, wire, &statement).await?;
                    pooled.keep();
                    Ok(text)
                }
                Source::Service(borrower) => {
                    let mut borrowed = caller.waits_for(borrower.get(lane)).await?;
                    let (silence, wire) = (borrowed.silence(), Wire::Lent(borrowed.connection()?));
                    let text = database.send(silence, wire, &statement).await;
                    if !text.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable) {
                        borrowed.keep();
                    }
                    text
                }
            }
        });
        Answer::parse(&text.await?)
    }

    async fn send(&self, silence: Silence, mut wire: Wire<'_>, statement: &str) -> Result<String> {
        // A wait for a lock must not pass for silence, or each would cost a new connection.
        silence.watch(self.timeout.max(LOCK_WAIT * 4), wire.text(statement)).await.flatten()
    }
}
