use std::sync::Arc;

use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Coordinator, Entry, Finding, Holder, Key, ManualClock,
    Read, Release, Released, Renewal, Reply, Result, Wakeups, async_trait, kit::PurgeTimer,
};

use crate::table::Table;

pub(crate) struct MemoryCoordinator {
    table: Arc<Table>,
    manual_clock: Option<Arc<ManualClock>>,
    purge: PurgeTimer,
}

impl MemoryCoordinator {
    pub(crate) fn new(table: Arc<Table>, manual_clock: Option<Arc<ManualClock>>) -> Self {
        Self { table, manual_clock, purge: PurgeTimer::default() }
    }
}

#[async_trait]
impl Coordinator for MemoryCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        if self.purge.is_due() {
            self.table.purge();
        }
        self.table.step(request.keys.iter(), |step| step.acquire(request))
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let keys = batch.iter().flat_map(|renewal| renewal.keys.iter());
        self.table.step(keys, |step| Ok(step.renew(batch)))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let reply = self.table.step(request.keys.iter(), |step| step.release(request))?;
        request.keys.iter().for_each(|key| self.table.hub.wake(key.as_str()));
        Ok(reply)
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        self.table.step([key].into_iter(), |step| Ok(step.revoke(key)))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        Ok(match query {
            Read::Keys(keys) => self.table.get(keys),
            Read::Page(page) => self.table.page(page),
        })
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        self.table.step(commit.keys().iter(), |step| step.commit(commit))
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        self.table.hub.subscribe(keys)
    }

    fn manual_clock(&self) -> Option<Arc<ManualClock>> {
        self.manual_clock.clone()
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        Ok(vec![Finding::warning(
            "scope",
            "memory:// is seen by this process only, and ends with it",
            "use sqlite:// for the processes of one host, or a server for several hosts",
        )])
    }
}
