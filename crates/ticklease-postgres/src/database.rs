//! Calls the stored functions, on a bounded number of the server's processes.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::TryStreamExt;
use parking_lot::Mutex;
use sqlx::{AssertSqlSafe, Executor, PgConnection, Row};
use ticklease_core::{
    Error, ErrorKind, Key, Result,
    kit::{Lane, Pool, Turnstiles, run_to_end},
};
use tokio::{runtime::Handle, sync::oneshot, time::Instant};

use crate::{
    config::Config,
    error::convert,
    server::{Link, Server},
    sql, standby,
};

pub(crate) struct Database {
    pub(crate) server: Arc<Server>,
    pub(crate) pool: Pool<Link>,
    pub(crate) turnstiles: Turnstiles,
    /// Held by the one call that tries again for a lock.
    lock_retry: tokio::sync::Mutex<()>,
    /// The tags of connections that were given up in the middle of a call.
    abandoned: Mutex<Vec<String>>,
    /// How many calls have failed with an unknown outcome.
    unknown_outcomes: AtomicU64,
    /// How many of those were followed by a commit that reached the standbys.
    replicated: AtomicU64,
}

impl Database {
    pub(crate) fn new(server: Arc<Server>, first: Link) -> Arc<Self> {
        standby::prepare();
        let pool = Pool::new(server.config.connections, Some(first));
        let (turnstiles, lock_retry, abandoned, unknown_outcomes, replicated) = Default::default();
        Arc::new(Self {
            server,
            pool,
            turnstiles,
            lock_retry,
            abandoned,
            unknown_outcomes,
            replicated,
        })
    }

    /// The statement that calls a function on the namespace.
    pub(crate) fn select(&self, function: &str, arguments: &[String]) -> String {
        let Config { schema, namespace, .. } = &self.server.config;
        let (namespace, arguments) = (sql::bytes(namespace.as_str()), arguments.join(","));
        format!("select \"{schema}\".ticklease_v1_{function}({namespace},{arguments})")
    }

    /// Runs the statements of one call on `keys`, again for as long as a lock is in the way. All
    /// the calls that wait for locks share one connection, and leave the rest to other keys.
    pub(crate) async fn run_alone(
        self: &Arc<Self>,
        keys: &[Key],
        statements: &str,
    ) -> Result<Vec<String>> {
        let (config, began) = (&self.server.config, Instant::now());
        let _turn = if keys.is_empty() { None } else { Some(self.turnstiles.turn(keys).await) };
        let mut rows = self.run(Lane::Calls, config.lock_wait(), statements).await;
        // The last try ends before the client's timeout, so that the error names the cause.
        let is_in_time = || began.elapsed() + config.lock_wait() * 3 / 2 < config.timeout;
        while rows.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout) && is_in_time() {
            let _alone = self.lock_retry.lock().await;
            rows = self.run(Lane::Calls, config.lock_wait(), statements).await;
        }
        rows
    }

    /// Runs statements in one round trip and one transaction, and returns their rows.
    ///
    /// Postgres does not notice that a client has gone. So statements that were sent keep their
    /// place in the pool until they end, whatever becomes of the caller.
    pub(crate) async fn run(
        self: &Arc<Self>,
        lane: Lane,
        lock_wait: Duration,
        statements: &str,
    ) -> Result<Vec<String>> {
        let statements = statements.to_owned();
        let (database, (mut wanted, _caller)) = (self.clone(), oneshot::channel::<()>());
        let run = async move {
            let mut pooled = tokio::select! {
                biased;
                () = wanted.closed() => return Err(Error::closed()),
                pooled = database.pool.get(lane, || database.connect()) => pooled?,
            };
            let (silence, link) = (pooled.silence(), &mut pooled.connection);
            let timeout = database.server.config.timeout;
            let answer = silence.watch(timeout, database.send(link, lock_wait, &statements)).await;
            let rows = answer.inspect_err(|_| database.abandon(&link.tag)).flatten();
            match rows.as_ref().map_err(Error::kind) {
                // A timeout here is the server's own, so the connection is sound.
                Ok(_) | Err(ErrorKind::Timeout) => pooled.keep(),
                Err(ErrorKind::Unavailable) => {
                    _ = database.unknown_outcomes.fetch_add(1, Ordering::AcqRel)
                }
                Err(_) => {}
            }
            rows
        };
        run_to_end(Handle::current(), run).await
    }

    async fn send(
        &self,
        link: &mut Link,
        lock_wait: Duration,
        statements: &str,
    ) -> Result<Vec<String>> {
        let (Link { connection, tag }, lock_timeout) = (link, sql::lock_timeout(lock_wait));
        let start = format!("{tag}set transaction isolation level read committed; {lock_timeout}");
        // A call that failed may have left a commit that this server shows and no standby has. A
        // later call could take that for done, so first some commit must reach the standbys.
        let unknown_outcomes = self.unknown_outcomes.load(Ordering::Acquire);
        if self.replicated.load(Ordering::Acquire) < unknown_outcomes {
            let write = self.select("revoke", &[sql::byte_array([Some(&tag)].into_iter())]);
            let query = format!(
                "{start}; {write} where current_setting('synchronous_standby_names') <> ''"
            );
            // A role that may only read has left no commit.
            if let Some(error) =
                committed_rows(connection, query).await.err().filter(Error::is_transient)
            {
                return Err(error);
            }
            self.replicated.fetch_max(unknown_outcomes, Ordering::AcqRel);
        }
        committed_rows(connection, format!("{start}; {statements}")).await
    }

    fn abandon(&self, tag: &str) {
        const MOST: usize = 256;
        let mut abandoned = self.abandoned.lock();
        abandoned.insert(0, tag.into());
        abandoned.truncate(MOST);
    }

    /// Connects, and ends the server's processes that still work for abandoned connections. One
    /// that waits for a standby heeds no timeout, and they would pile up without bound.
    async fn connect(&self) -> Result<Link> {
        let mut link = self.server.connect().await?;
        let tags = self.abandoned.lock().clone();
        if !tags.is_empty() {
            let end = format!(
                "select pg_terminate_backend(pid) from pg_stat_activity
                 where state = 'active' and usename = session_user and query ^@ any (array['{}'])",
                tags.join("','")
            );
            if let Err(error) = sql::texts(&mut link.connection, end).await {
                tracing::warn!(
                    "the server still works for a connection that was given up: {error}"
                );
            }
            self.abandoned.lock().retain(|tag| !tags.contains(tag));
        }
        Ok(link)
    }
}

async fn committed_rows(connection: &mut PgConnection, query: String) -> Result<Vec<String>> {
    let mut rows = connection.fetch(sqlx::raw_sql(AssertSqlSafe(query)));
    // The first row is sent before the commit, so a warning that comes later is about the commit.
    let first = rows.try_next().await.map_err(convert)?;
    let (rest, was_warned) = standby::with_warning(rows.try_collect::<Vec<_>>()).await;
    let rest = rest.map_err(convert)?;
    if was_warned {
        return Err(Error::unavailable(
            "the commit ended with a warning, as when its wait for a synchronous standby is cancelled; check the standbys",
        ));
    }
    first.iter().chain(&rest).map(|row| row.try_get_unchecked(0).map_err(convert)).collect()
}
