//! The contract's operations. All but pages and renewals wait in one queue and share transactions,
//! since those of one partition take turns on the server, and would only fight each other there.

use std::{sync::Arc, time::Duration};

use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Coordinator, Entry, Error, Finding, Holder, Key, Read,
    Release, Released, Renewal, Reply, Result, async_trait,
    kit::{Merger, ttl_in},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    config::Config,
    diagnose::diagnose,
    round::{Answer, Call},
    table::Table,
};

pub(crate) struct CassandraCoordinator {
    table: Arc<Table>,
    rounds: Arc<Merger<Arc<Call>, Reply<Answer>>>,
}

impl CassandraCoordinator {
    pub(crate) async fn open(config: Config) -> Result<Self> {
        let table = Table::open(config.into()).await?;
        let rounds = Merger::fallible(table.config.timeout, table.clone(), |_| false, Table::round);
        Ok(Self { table, rounds })
    }

    /// A call never goes alone: it joins one round after another until one serves it. That is a
    /// task's work, so that a caller which stops polling holds up no other.
    async fn call(&self, call: Call) -> Result<Reply<Answer>> {
        let (rounds, call) = (self.rounds.clone(), Arc::new(call));
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                if let Some(answer) = rounds.call(call.clone()).await {
                    return answer;
                }
            }
        }));
        task.await.map_err(|_| Error::internal("the Cassandra driver failed"))?
    }
}

fn misfit() -> Error {
    Error::internal("a call got the answer of another")
}

/// Makes a call, and unwraps the answer of its kind.
macro_rules! call {
    ($coordinator:expr, $kind:ident($request:expr)) => {
        match $coordinator.call(Call::$kind($request)).await? {
            Reply { outcome: Answer::$kind(outcome), time: Some(time), .. } => {
                Ok(Reply::at(time, outcome))
            }
            _ => Err(misfit()),
        }
    };
}

/// The clock drops what is under a millisecond, which must not free a key early.
fn with_margin(ttl: Duration) -> Duration {
    Duration::from_millis(ttl_in(ttl, Duration::from_millis(1)).unsigned_abs() + 1)
}

#[async_trait]
impl Coordinator for CassandraCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let mut request = request.clone();
        request.ttl = with_margin(request.ttl);
        call!(self, Acquire(request))
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let longer = |it: &Renewal| Renewal::new(it.id, it.keys.clone(), with_margin(it.ttl));
        self.table.renew(&batch.iter().map(longer).collect::<Vec<_>>()).await
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let reply = self.call(Call::Release(request.clone())).await?;
        let Reply { outcome: Answer::Release(released, written), time: Some(time), .. } = reply
        else {
            return Err(misfit());
        };
        Ok(Reply::at(time, released).with_written(written))
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        call!(self, Revoke(key.clone()))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        match query {
            Read::Keys(keys) => call!(self, Read(keys.clone())),
            Read::Page(page) => self.table.page(page).await,
        }
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        call!(self, Commit(commit.clone()))
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        let link = self.table.cluster.link().await?;
        diagnose(&link.node, &self.table.config).await
    }

    async fn close(&self) {
        self.table.cluster.close().await;
    }
}
