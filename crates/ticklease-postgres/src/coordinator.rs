use std::sync::Arc;

use sqlx::Connection;
use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Condition, Coordinator, Entry, Finding, Holder, Key,
    LeaseId, Read, Release, Released, Renewal, Reply, Result, Swap, Timestamp, Version, Wakeups,
    async_trait,
    kit::{Lane, Listener, Pool, PurgeTimer},
};

use crate::{
    config::Config,
    database::Database,
    diagnose,
    merged::Mergers,
    reply::{self, Answer, unexpected},
    schema,
    server::Server,
    session::Sessions,
    sql, wakeups,
};

pub(crate) struct PostgresCoordinator {
    server: Arc<Server>,
    database: Arc<Database>,
    mergers: Mergers,
    sessions: Option<Sessions>,
    listener: Listener,
    purge: PurgeTimer,
}

impl PostgresCoordinator {
    pub(crate) async fn open(config: Config) -> Result<Self> {
        let server = Arc::new(Server::new(config));
        let mut connection = server.connect().await?;
        schema::ensure(&mut connection, &server.config.schema).await?;
        let sessions = server.config.release_on_disconnect.then(Sessions::default);
        if let Some(sessions) = &sessions {
            sessions.current(&server).await?;
        }
        let pool = Pool::new(server.config.connections, Some(connection));
        let database = Arc::new(Database { server: server.clone(), pool });
        Ok(Self {
            server,
            mergers: Mergers::new(&database),
            database,
            sessions,
            listener: Listener::default(),
            purge: PurgeTimer::default(),
        })
    }

    /// Calls one stored function by itself.
    async fn call(
        &self,
        lane: Lane,
        function: &str,
        arguments: &[String],
    ) -> Result<(Timestamp, Answer)> {
        reply::parse_row(&self.database.run(lane, &self.statement(function, arguments)).await?)
    }

    /// The lock timeout ends a wait that the client has given up on.
    fn statement(&self, function: &str, arguments: &[String]) -> String {
        let timeout = self.server.config.timeout.as_millis().clamp(1, i32::MAX as u128);
        format!("set local lock_timeout = {timeout}; {}", self.database.select(function, arguments))
    }

    async fn acquire_tied(&self, request: &Acquire, lock: Option<i64>) -> Result<Reply<Acquired>> {
        let purges = self.purge.is_due();
        if request.keys.len() == 1
            && !purges
            && let Some(reply) = self.mergers.acquires.call((request.clone(), lock)).await
        {
            return reply;
        }
        let [expected, value] = swap(request.swap.as_ref());
        let arguments = [
            sql::keys(request.keys.iter()),
            id(request.id),
            sql::micros(request.ttl).to_string(),
            sql::bytes(request.owner.as_bytes()),
            sql::bytes(request.label.as_bytes()),
            sql::or_null(lock),
            request.waiting.to_string(),
            expected,
            value,
        ];
        let mut statements = self.statement("acquire", &arguments);
        if purges {
            let schema = &self.server.config.schema;
            statements +=
                &format!("; select \"{schema}\".ticklease_v1_purge({})", PurgeTimer::BATCH);
        }
        let rows = self.database.run(Lane::Calls, &statements).await?;
        if let Some(purged) = rows.get(1) {
            self.purge.purged(purged.parse().unwrap_or(0));
        }
        let (time, answer) = reply::parse_row(&rows)?;
        Ok(Reply::at(time, answer.acquired()?))
    }
}

fn id(id: LeaseId) -> String {
    format!("'{id}'")
}

fn swap(swap: Option<&Swap>) -> [String; 2] {
    [
        sql::or_null(swap.and_then(|swap| swap.expected)),
        sql::or_null(swap.map(|swap| sql::bytes(&swap.bytes))),
    ]
}

#[async_trait]
impl Coordinator for PostgresCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let (lock, tether) = match &self.sessions {
            Some(sessions) => Some(sessions.current(&self.server).await?).unzip(),
            None => (None, None),
        };
        let mut reply = self.acquire_tied(request, lock).await?;
        if let Acquired::Granted(grant) = &mut reply.outcome {
            grant.tether = tether;
        }
        Ok(reply)
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let each_key =
            || batch.iter().flat_map(|renewal| renewal.keys.iter().map(move |key| (renewal, key)));
        let arguments = [
            sql::keys(each_key().map(|(_, key)| key)),
            sql::array("uuid", each_key().map(|(renewal, _)| Some(renewal.id))),
            sql::array("bigint", each_key().map(|(renewal, _)| Some(sql::micros(renewal.ttl)))),
        ];
        let (time, Answer::Lost(lost)) = self.call(Lane::Renewals, "renew", &arguments).await?
        else {
            return Err(unexpected());
        };
        let lost = lost.iter().map(|id| id.parse()).collect::<Result<Vec<LeaseId>>>()?;
        Ok(Reply::at(time, batch.iter().map(|renewal| !lost.contains(&renewal.id)).collect()))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        if request.keys.len() == 1
            && let Some(reply) = self.mergers.releases.call(request.clone()).await
        {
            return reply;
        }
        let [expected, value] = swap(request.swap.as_ref());
        let arguments = [sql::keys(request.keys.iter()), id(request.id), expected, value];
        let (time, answer) = self.call(Lane::Calls, "release", &arguments).await?;
        Ok(Reply::at(time, answer.released()?))
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        let (time, answer) = self.call(Lane::Calls, "revoke", &[sql::keys([key])]).await?;
        Ok(Reply::at(time, answer.entries()?.pop().and_then(|entry| entry.holder)))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        if let Read::Keys(keys) = query
            && let [key] = &keys[..]
            && let Some(reply) = self.mergers.reads.call(key.clone()).await
        {
            return reply;
        }
        let null = || "null".to_string();
        let arguments = match query {
            Read::Keys(keys) => [sql::keys(keys), null(), null(), null()],
            Read::Page(page) => {
                [null(), sql::bytes(page.start()), sql::bytes(page.end()), page.limit.to_string()]
            }
        };
        let (time, answer) = self.call(Lane::Calls, "read", &arguments).await?;
        Ok(Reply::at(time, answer.entries()?))
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        let (ids, versions): (Vec<_>, Vec<_>) = (commit.conditions.iter())
            .map(|condition| match condition {
                Condition::Held(_, lease) => (Some(*lease), None),
                Condition::Version(_, version) => (None, *version),
            })
            .unzip();

        let arguments = [
            sql::keys(commit.conditions.iter().map(Condition::key)),
            sql::array("uuid", ids.into_iter()),
            sql::array("bigint", versions.into_iter()),
            sql::keys(commit.writes.iter().map(|write| &write.key)),
            sql::byte_array(commit.writes.iter().map(|write| write.bytes.as_ref())),
        ];
        match self.call(Lane::Calls, "commit", &arguments).await? {
            (time, Answer::Applied(number)) => {
                Ok(Reply::at(time, Committed::Applied(number.map(Version::new).transpose()?)))
            }
            (time, answer) => Ok(Reply::at(time, Committed::Refused(answer.entries()?))),
        }
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        let server = self.server.clone();
        self.listener.subscribe(keys, move |hub| wakeups::listen(server.clone(), hub))
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        diagnose::diagnose(&self.server).await
    }

    async fn close(&self) {
        self.listener.close();
        if let Some(sessions) = &self.sessions {
            sessions.close().await;
        }
        for connection in self.database.pool.close() {
            let _ = connection.close().await;
        }
    }
}
