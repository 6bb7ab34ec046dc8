use std::sync::Arc;

use sqlx::{Connection, SqliteConnection};
use ticklease_core::{
    Acquire, Acquired, Clock, Commit, Committed, Coordinator, Entry, Finding, Holder, Key, Read,
    Release, Released, Renewal, Reply, Result, SystemClock, Timestamp, WakeupHub, Wakeups,
    async_trait,
    kit::{Lane, Pool, Pooled, PurgeTimer, Step, from_micros},
};
use tokio::sync::{Mutex, RwLock, RwLockReadGuard};

use crate::{config::Config, connection::connect, error::convert, rows::Rows};

pub(crate) struct SqliteCoordinator {
    config: Config,
    pool: Pool<SqliteConnection>,
    /// SQLite lets waiting writers in by chance, which under load could starve a renewal. This
    /// lock is fair, so a renewal waits for two of this client's calls at most.
    writer: Mutex<()>,
    /// Shared by whatever uses a connection, and taken whole around a fork.
    in_use: Arc<RwLock<()>>,
    purge: PurgeTimer,
    /// Never listening: it hears this client's releases only, so waiters also poll.
    hub: Arc<WakeupHub>,
}

impl SqliteCoordinator {
    pub(crate) async fn open(config: Config) -> Result<Self> {
        let mut connection = connect(&config).await?;
        Rows { connection: &mut connection, namespace: &config.namespace }.last_number().await?;
        let pool = Pool::new(2, Some(connection));
        Ok(Self {
            config,
            pool,
            writer: Mutex::new(()),
            in_use: Arc::default(),
            purge: PurgeTimer::default(),
            hub: Arc::default(),
        })
    }

    async fn connection(
        &self,
        lane: Lane,
    ) -> Result<(RwLockReadGuard<'_, ()>, Pooled<'_, SqliteConnection>)> {
        Ok((self.in_use.read().await, self.pool.get(lane, || connect(&self.config)).await?))
    }

    /// Runs one operation in a write transaction. An early return drops the connection, which
    /// rolls the transaction back.
    async fn step<T>(
        &self,
        lane: Lane,
        keys: &[Key],
        operation: impl FnOnce(&mut Step) -> Result<T>,
    ) -> Result<Reply<T>> {
        let (_in_use, mut pooled) = self.connection(lane).await?;
        let _turn = self.writer.lock().await;
        let mut rows =
            Rows { connection: &mut pooled.connection, namespace: &self.config.namespace };
        rows.run("begin immediate").await?;
        let (last_number, stored) = (rows.last_number().await?, rows.get(keys).await?);
        let now = now()?;
        // Following the clock keeps fences growing even if the file is replaced.
        let number = last_number.saturating_add(1).max(now.as_microsecond());
        let mut step = Step::new(now, number, stored);
        let outcome = operation(&mut step)?;
        let changes: Vec<Entry> = step.into_changes().collect();
        for entry in &changes {
            rows.store(entry).await?;
        }
        if !changes.is_empty() {
            rows.set_last_number(number).await?;
        }
        if self.purge.is_due() {
            self.purge.purged(rows.purge(now).await?);
        }
        rows.run("commit").await?;
        pooled.keep();
        Ok(Reply::at(now, outcome))
    }
}

/// The host's time of day, as precise as the file keeps it.
fn now() -> Result<Timestamp> {
    from_micros(SystemClock::new().wall().as_microsecond())
}

#[async_trait]
impl Coordinator for SqliteCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        self.step(Lane::Calls, &request.keys, |step| step.acquire(request)).await
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let keys: Vec<Key> = batch.iter().flat_map(|renewal| renewal.keys.to_vec()).collect();
        self.step(Lane::Renewals, &keys, |step| Ok(step.renew(batch))).await
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let reply = self.step(Lane::Calls, &request.keys, |step| step.release(request)).await?;
        request.keys.iter().for_each(|key| self.hub.wake(key.as_str()));
        Ok(reply)
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        self.step(Lane::Calls, std::slice::from_ref(key), |step| Ok(step.revoke(key))).await
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        let (_in_use, mut pooled) = self.connection(Lane::Calls).await?;
        let mut rows =
            Rows { connection: &mut pooled.connection, namespace: &self.config.namespace };
        let now = now()?;
        let stored = match query {
            Read::Keys(keys) => rows.get(keys).await?,
            Read::Page(page) => rows.page(page, now).await?,
        };
        pooled.keep();
        let entries =
            stored.into_iter().map(|entry| entry.at(now)).filter(|entry| !entry.is_empty());
        Ok(Reply::at(now, entries.collect()))
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        self.step(Lane::Calls, &commit.keys(), |step| step.commit(commit)).await
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        self.hub.subscribe(keys)
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        let (_in_use, mut pooled) = self.connection(Lane::Calls).await?;
        let query = sqlx::query_scalar::<_, String>("pragma journal_mode");
        let mode = query.fetch_one(&mut pooled.connection).await.map_err(convert)?;
        pooled.keep();
        Ok(vec![if mode == "wal" {
            Finding::ok(
                "journal",
                "write-ahead log; the file serves the processes of this host only",
            )
        } else {
            Finding::warning(
                "journal",
                format!(
                    "the journal mode is {mode}: this file system does not support a write-ahead log"
                ),
                "move the file to a local disk",
            )
        }])
    }

    /// SQLite keeps what it knows of a file's locks in the process's memory. A child would
    /// inherit that without the locks, and even its new connections would then lose commits.
    async fn prepare_fork(&self) -> Box<dyn Send> {
        let unused = self.in_use.clone().write_owned().await;
        for connection in self.pool.drain() {
            let _ = connection.close().await;
        }
        Box::new(unused)
    }

    async fn close(&self) {
        for connection in self.pool.close() {
            let _ = connection.close().await;
        }
    }
}
