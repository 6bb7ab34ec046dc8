//! Calls the stored functions, on a bounded number of the server's processes.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use sqlx::Connection;
use ticklease_core::{
    Error, ErrorKind, Key, LeaseId, Result,
    kit::{Lane, Pool, Silence, Turnstiles, run_for_caller},
};

use crate::{
    config::Config,
    server::{Link, Server},
    service_pool::ServicePool,
    sql,
    wire::{Query, Wire},
};

/// Where the connections come from.
pub(crate) enum Source {
    Url(Arc<Server>, Pool<Link>),
    Service(ServicePool),
}

pub(crate) struct Database {
    pub(crate) config: Arc<Config>,
    pub(crate) source: Source,
    /// The schema's, when the client connected.
    pub(crate) revision: u32,
    pub(crate) turnstiles: Turnstiles,
    /// The tags of connections that were given up in the middle of a call.
    abandoned: Mutex<Vec<String>>,
    /// How many calls have failed with an unknown outcome.
    unknown_outcomes: AtomicU64,
    /// How many of those were followed by a commit that reached the standbys.
    replicated: AtomicU64,
}

impl Database {
    pub(crate) fn new(config: Arc<Config>, source: Source, revision: u32) -> Arc<Self> {
        let (turnstiles, abandoned, unknown_outcomes, replicated) = Default::default();
        Arc::new(Self {
            config,
            source,
            revision,
            turnstiles,
            abandoned,
            unknown_outcomes,
            replicated,
        })
    }

    /// `None` on the service's pool, which has no session to spare.
    pub(crate) fn server(&self) -> Option<&Arc<Server>> {
        if let Source::Url(server, _) = &self.source { Some(server) } else { None }
    }

    /// Keeps one of the service's connections for the lease's renewals.
    pub(crate) fn hold(&self, lease: LeaseId, ttl: Duration) {
        if let Source::Service(pool) = &self.source {
            pool.borrower.hold(lease, ttl);
        }
    }

    pub(crate) fn let_go(&self, lease: LeaseId) {
        if let Source::Service(pool) = &self.source {
            pool.borrower.let_go(lease);
        }
    }

    pub(crate) async fn close(&self) {
        match &self.source {
            Source::Url(_, pool) => {
                for link in pool.close() {
                    let _ = link.connection.close().await;
                }
            }
            Source::Service(pool) => pool.borrower.close(),
        }
    }

    /// The statement that calls a function on the namespace.
    pub(crate) fn select(&self, function: &str, arguments: &[String]) -> String {
        let Config { schema, namespace, .. } = self.config.as_ref();
        let (namespace, arguments) = (sql::bytes(namespace.as_str()), arguments.join(","));
        format!("select \"{schema}\".ticklease_v1_{function}({namespace},{arguments})")
    }

    /// Runs the statements of one call on `keys`, again for as long as a lock is in the way.
    pub(crate) async fn run_alone(
        self: &Arc<Self>,
        keys: &[Key],
        query: &Query,
    ) -> Result<Vec<String>> {
        let (lock_wait, timeout) = (self.config.lock_wait(), self.config.timeout);
        let run = || self.run(Lane::Calls, lock_wait, query);
        self.turnstiles.until_unlocked(keys, lock_wait, timeout, run).await
    }

    /// Runs statements in one round trip and one transaction, and returns their rows.
    ///
    /// Postgres does not notice that a client has gone. So statements that were sent keep their
    /// place in the pool until they end, whatever becomes of the caller.
    pub(crate) async fn run(
        self: &Arc<Self>,
        lane: Lane,
        lock_wait: Duration,
        query: &Query,
    ) -> Result<Vec<String>> {
        let (database, query) = (self.clone(), query.clone());
        run_for_caller(move |mut caller| async move {
            match &database.source {
                Source::Url(server, pool) => {
                    let get = pool.get(lane, || database.connect(server));
                    let mut pooled = caller.waits_for(get).await?;
                    let (silence, Link { connection, tag }) =
                        (pooled.silence(), &mut pooled.connection);
                    let send = database.send(connection, tag, lock_wait, &query);
                    let rows = database.watch(silence, tag, send).await;
                    // A timeout here is the server's own, so the connection is sound.
                    if rows.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Timeout) {
                        pooled.keep();
                    }
                    rows
                }
                Source::Service(pool) => {
                    let mut borrowed = caller.waits_for(pool.borrower.get(lane)).await?;
                    let (silence, tag) = (borrowed.silence(), pool.next_tag());
                    let mut wire = pool.wire(&mut borrowed)?;
                    let send = async {
                        database.end_abandoned(&mut wire).await;
                        database.send(&mut wire, &tag, lock_wait, &query).await
                    };
                    let rows = database.watch(silence, &tag, send).await;
                    if !is_unknown(&rows) {
                        borrowed.keep();
                    }
                    rows
                }
            }
        })
        .await
    }

    /// Gives a call up if its connection goes silent, and counts the unknown outcomes.
    async fn watch(
        &self,
        silence: Silence,
        tag: &str,
        call: impl Future<Output = Result<Vec<String>>>,
    ) -> Result<Vec<String>> {
        let answer = silence.watch(self.config.timeout, call).await;
        let rows = answer.inspect_err(|_| self.abandon(tag)).flatten();
        if is_unknown(&rows) {
            self.unknown_outcomes.fetch_add(1, Ordering::AcqRel);
        }
        rows
    }

    async fn send(
        &self,
        wire: &mut impl Wire,
        tag: &str,
        lock_wait: Duration,
        query: &Query,
    ) -> Result<Vec<String>> {
        // A call that failed may have left a commit that this server shows and no standby has. A
        // later call could take that for done, so first some commit must reach the standbys.
        let unknown_outcomes = self.unknown_outcomes.load(Ordering::Acquire);
        if self.replicated.load(Ordering::Acquire) < unknown_outcomes {
            let write = self.select("revoke", &[sql::byte_array([Some(tag)].into_iter())]);
            let write = format!("{write} where current_setting('synchronous_standby_names') <> ''");
            let written = wire.transact(tag, lock_wait, &Query::call(write)).await;
            // A role that may only read has left no commit.
            if let Some(error) = written.err().filter(Error::is_transient) {
                return Err(error);
            }
            self.replicated.fetch_max(unknown_outcomes, Ordering::AcqRel);
        }
        wire.transact(tag, lock_wait, query).await
    }

    fn abandon(&self, tag: &str) {
        const MOST: usize = 256;
        let mut abandoned = self.abandoned.lock();
        abandoned.insert(0, tag.into());
        abandoned.truncate(MOST);
    }

    async fn connect(&self, server: &Server) -> Result<Link> {
        let mut link = server.connect().await?;
        self.end_abandoned(&mut link.connection).await;
        Ok(link)
    }

    /// Ends the server's processes that still work for abandoned connections. One that waits for a
    /// standby heeds no timeout, and they would pile up without bound.
    async fn end_abandoned(&self, wire: &mut impl Wire) {
        let tags = self.abandoned.lock().clone();
        if tags.is_empty() {
            return;
        }
        let end = format!(
            "select pg_terminate_backend(pid) from pg_stat_activity
             where state = 'active' and usename = session_user and query ^@ any (array['{}'])",
            tags.join("','")
        );
        if let Err(error) = wire.texts(&end).await {
            tracing::warn!("the server still works for a connection that was given up: {error}");
        }
        self.abandoned.lock().retain(|tag| !tags.contains(tag));
    }
}

fn is_unknown(rows: &Result<Vec<String>>) -> bool {
    rows.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable)
}
