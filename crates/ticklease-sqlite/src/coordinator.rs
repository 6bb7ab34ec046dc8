use std::sync::Arc;

use ticklease_core::{
    Acquire, Acquired, Clock, Commit, Committed, Coordinator, Entry, Finding, Holder, Key, Read,
    Release, Released, Renewal, Reply, Result, SystemClock, Timestamp, WakeupHub, Wakeups,
    async_trait,
    kit::{Lane, PurgeTimer, Step, from_micros},
};

use crate::{config::Config, diagnose::diagnose, file::File, rows::Rows};

pub(crate) struct SqliteCoordinator {
    file: Arc<File>,
    purge: Arc<PurgeTimer>,
    /// Never listening: it hears this client's releases only, so waiters also poll.
    hub: Arc<WakeupHub>,
    ambiguity: Option<Finding>,
}

impl SqliteCoordinator {
    pub(crate) async fn open(mut config: Config) -> Result<Self> {
        let ambiguity = config.ambiguity.take();
        if let Some(Finding { message, cure: Some(cure), .. }) = &ambiguity {
            tracing::warn!("{message}; {cure}");
        }
        let file = File::new(config);
        file.run(Lane::Calls, async |mut rows| rows.last_number().await).await?;
        Ok(Self { file, purge: Arc::default(), hub: Arc::default(), ambiguity })
    }

    /// Runs one operation in a write transaction.
    async fn step<T: Send + 'static>(
        &self,
        lane: Lane,
        keys: Arc<[Key]>,
        operation: impl Fn(&mut Step) -> Result<T> + Send + 'static,
    ) -> Result<Reply<T>> {
        let purge = self.purge.clone();
        let transaction = async move |mut rows: Rows<'_>| {
            rows.run("begin immediate").await?;
            let reply = apply(&mut rows, &keys, &operation, &purge).await;
            if reply.is_err() {
                let _ = rows.run("rollback").await;
            }
            reply
        };
        self.file.run(lane, transaction).await
    }
}

async fn apply<T>(
    rows: &mut Rows<'_>,
    keys: &[Key],
    operation: impl Fn(&mut Step) -> Result<T>,
    purge: &PurgeTimer,
) -> Result<Reply<T>> {
    let (last_number, stored) = (rows.last_number().await?, rows.get(keys).await?);
    let now = now()?;
    // Following the clock keeps fences growing even if the file is replaced.
    let number = last_number.saturating_add(1).max(now.as_microsecond());
    let mut step = Step::new(now, number, stored);
    let reply = Reply::at(now, operation(&mut step)?).with_written(step.written());
    let changes: Vec<Entry> = step.into_changes().collect();
    for entry in &changes {
        rows.store(entry).await?;
    }
    if !changes.is_empty() {
        rows.set_last_number(number).await?;
    }
    if purge.is_due() {
        purge.purged(rows.purge(now).await?);
    }
    rows.run("commit").await?;
    Ok(reply)
}

/// The host's time of day, as precise as the file keeps it.
fn now() -> Result<Timestamp> {
    from_micros(SystemClock::new().wall().as_microsecond())
}

#[async_trait]
impl Coordinator for SqliteCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let request = request.clone();
        self.step(Lane::Calls, request.keys.clone(), move |step| step.acquire(&request)).await
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let keys = batch.iter().flat_map(|renewal| renewal.keys.to_vec()).collect();
        let batch = batch.to_vec();
        self.step(Lane::Renewals, keys, move |step| Ok(step.renew(&batch))).await
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let own = request.clone();
        let reply =
            self.step(Lane::Calls, own.keys.clone(), move |step| step.release(&own)).await?;
        request.keys.iter().for_each(|key| self.hub.wake(key.as_str()));
        Ok(reply)
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        let key = key.clone();
        self.step(Lane::Calls, [key.clone()].into(), move |step| Ok(step.revoke(&key))).await
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        let query = query.clone();
        let read = async move |mut rows: Rows<'_>| {
            let now = now()?;
            let stored = match &query {
                Read::Keys(keys) => rows.get(keys).await?,
                Read::Page(page) => rows.page(page, now).await?,
            };
            let entries =
                stored.into_iter().map(|entry| entry.at(now)).filter(|entry| !entry.is_empty());
            Ok(Reply::at(now, entries.collect()))
        };
        self.file.run(Lane::Calls, read).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        let commit = commit.clone();
        self.step(Lane::Calls, commit.keys().into(), move |step| step.commit(&commit)).await
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        self.hub.subscribe(keys)
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        let mut findings =
            self.file.run(Lane::Calls, async |rows| diagnose(rows.connection).await).await?;
        findings.extend(self.ambiguity.clone());
        Ok(findings)
    }

    async fn close(&self) {
        self.file.close().await;
    }
}
