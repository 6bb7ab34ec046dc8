use std::{sync::Arc, time::Duration};

use sqlx::{Connection, PgConnection};
use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Condition, Coordinator, Entry, Finding, Holder, Key,
    LeaseId, Read, Release, Released, Renewal, Reply, Result, Swap, Timestamp, Version, Wakeups,
    async_trait,
    kit::{Lane, Listener, Pool, PurgeTimer, ttl_in},
};

use crate::{
    config::Config,
    diagnose,
    reply::{self, Answer, unexpected},
    schema,
    server::Server,
    session::Sessions,
    sql, wakeups,
};

pub(crate) struct PostgresCoordinator {
    server: Arc<Server>,
    pool: Pool<PgConnection>,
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
        Ok(Self {
            server,
            pool,
            sessions,
            listener: Listener::default(),
            purge: PurgeTimer::default(),
        })
    }

    /// Calls one stored function, in one round trip and one transaction.
    async fn call(
        &self,
        lane: Lane,
        function: &str,
        arguments: &[String],
    ) -> Result<(Timestamp, Answer)> {
        let Config { schema, namespace, timeout, .. } = &self.server.config;
        // The lock timeout ends a wait that the client has given up on.
        let mut query = format!(
            "set transaction isolation level read committed; set local lock_timeout = {}; \
             select \"{schema}\".ticklease_v1_{function}({}, {})",
            timeout.as_millis().clamp(1, i32::MAX as u128),
            sql::bytes(namespace.as_str()),
            arguments.join(", "),
        );
        if function == "acquire" && self.purge.is_due() {
            query += &format!("; select \"{schema}\".ticklease_v1_purge({})", PurgeTimer::BATCH);
        }
        let mut pooled = self.pool.get(lane, || self.server.connect()).await?;
        let rows = sql::texts(&mut pooled.connection, query).await?;
        pooled.keep();
        if let Some(purged) = rows.get(1) {
            self.purge.purged(purged.parse().unwrap_or(0));
        }
        reply::parse(rows.first().ok_or_else(unexpected)?)
    }
}

fn id(id: LeaseId) -> String {
    format!("'{id}'")
}

fn micros(ttl: Duration) -> String {
    ttl_in(ttl, Duration::from_micros(1)).to_string()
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
        let [expected, value] = swap(request.swap.as_ref());
        let arguments = [
            sql::keys(request.keys.iter()),
            id(request.id),
            micros(request.ttl),
            sql::bytes(request.owner.as_bytes()),
            sql::bytes(request.label.as_bytes()),
            sql::or_null(lock),
            request.waiting.to_string(),
            expected,
            value,
        ];
        match self.call(Lane::Calls, "acquire", &arguments).await? {
            (time, Answer::Granted(grant)) => {
                let mut grant = grant.decode()?;
                grant.tether = tether;
                Ok(Reply::at(time, Acquired::Granted(grant)))
            }
            (time, Answer::Refused(entry)) => {
                Ok(Reply::at(time, Acquired::Refused(entry.decode()?)))
            }
            _ => Err(unexpected()),
        }
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let each_key =
            || batch.iter().flat_map(|renewal| renewal.keys.iter().map(move |key| (renewal, key)));
        let arguments = [
            sql::keys(each_key().map(|(_, key)| key)),
            sql::array("uuid", each_key().map(|(renewal, _)| id(renewal.id))),
            sql::array("bigint", each_key().map(|(renewal, _)| micros(renewal.ttl))),
        ];
        let (time, Answer::Lost(lost)) = self.call(Lane::Renewals, "renew", &arguments).await?
        else {
            return Err(unexpected());
        };
        let lost = lost.iter().map(|id| id.parse()).collect::<Result<Vec<LeaseId>>>()?;
        Ok(Reply::at(time, batch.iter().map(|renewal| !lost.contains(&renewal.id)).collect()))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let [expected, value] = swap(request.swap.as_ref());
        let arguments = [sql::keys(request.keys.iter()), id(request.id), expected, value];
        match self.call(Lane::Calls, "release", &arguments).await? {
            (time, Answer::Released(true)) => Ok(Reply::at(time, Released::Freed)),
            (time, Answer::Released(false)) => Ok(Reply::at(time, Released::NotHeld)),
            (time, Answer::Refused(entry)) => {
                Ok(Reply::at(time, Released::Conflict(entry.decode()?)))
            }
            _ => Err(unexpected()),
        }
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        let (time, Answer::Entries(entries)) =
            self.call(Lane::Calls, "revoke", &[sql::keys([key])]).await?
        else {
            return Err(unexpected());
        };
        Ok(Reply::at(time, reply::entries(entries)?.pop().and_then(|entry| entry.holder)))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        let null = || "null".to_string();
        let arguments = match query {
            Read::Keys(keys) => [sql::keys(keys), null(), null(), null()],
            Read::Page(page) => {
                [null(), sql::bytes(page.start()), sql::bytes(page.end()), page.limit.to_string()]
            }
        };
        let (time, Answer::Entries(entries)) = self.call(Lane::Calls, "read", &arguments).await?
        else {
            return Err(unexpected());
        };
        Ok(Reply::at(time, reply::entries(entries)?))
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        let (ids, versions): (Vec<_>, Vec<_>) = (commit.conditions.iter())
            .map(|condition| match condition {
                Condition::Held(_, lease) => (Some(id(*lease)), None),
                Condition::Version(_, version) => (None, *version),
            })
            .unzip();
        let values = commit.writes.iter().map(|write| write.bytes.as_ref().map(sql::bytes));
        let arguments = [
            sql::keys(commit.conditions.iter().map(Condition::key)),
            sql::array("uuid", ids.into_iter().map(sql::or_null)),
            sql::array("bigint", versions.into_iter().map(sql::or_null)),
            sql::keys(commit.writes.iter().map(|write| &write.key)),
            sql::array("bytea", values.map(sql::or_null)),
        ];
        match self.call(Lane::Calls, "commit", &arguments).await? {
            (time, Answer::Applied(number)) => {
                Ok(Reply::at(time, Committed::Applied(number.map(Version::new).transpose()?)))
            }
            (time, Answer::Entries(entries)) => {
                Ok(Reply::at(time, Committed::Refused(reply::entries(entries)?)))
            }
            _ => Err(unexpected()),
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
        for connection in self.pool.close() {
            let _ = connection.close().await;
        }
    }
}
