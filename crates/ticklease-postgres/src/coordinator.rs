use std::{slice, sync::Arc, time::Duration};

use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Condition, Coordinator, Entry, ErrorKind, Finding,
    Holder, Key, LeaseId, Page, PoolTarget, Read, Release, Released, Renewal, Reply, Result,
    Timestamp, Version, Wakeups, async_trait,
    kit::{Lane, Listener, Pool, PurgeTimer, Sessions, renewal_lock_wait},
};

use crate::{
    config::Config,
    database::{Database, Source},
    diagnose,
    merged::Mergers,
    reply::{self, Answer, unexpected},
    schema,
    server::{Primary, Server},
    service_pool::ServicePool,
    session, sql, standby, wakeups,
    wire::Query,
};

pub(crate) struct PostgresCoordinator {
    database: Arc<Database>,
    mergers: Mergers,
    sessions: Option<Sessions<i64>>,
    listener: Listener,
    purge: PurgeTimer,
}

impl PostgresCoordinator {
    pub(crate) async fn open(config: Config) -> Result<Self> {
        standby::prepare();
        let config = Arc::new(config);
        let server = Arc::new(Server::new(config.clone()));
        let Primary { mut link, rows, .. } = server.find_primary(&schema::survey(&config)).await?;
        let revision = match schema::revision_if_ready(rows)? {
            Some(revision) => revision,
            None => schema::ensure(&mut link.connection, &config).await?,
        };
        let sessions = config.release_on_disconnect.then(Sessions::default);
        if let Some(sessions) = &sessions {
            sessions.current(session::start(server.clone())).await?;
        }
        let source = Source::Url(server, Pool::new(config.connections, Some(link)));
        Ok(Self::new(Database::new(config, source, revision), sessions))
    }

    pub(crate) async fn open_pool(target: &PoolTarget) -> Result<Self> {
        let config = Arc::new(Config::for_pool(target)?);
        let (pool, revision) = ServicePool::open(target, &config).await?;
        Ok(Self::new(Database::new(config, Source::Service(pool), revision), None))
    }

    fn new(database: Arc<Database>, sessions: Option<Sessions<i64>>) -> Self {
        let (mergers, (listener, purge)) = (Mergers::new(&database), Default::default());
        Self { database, mergers, sessions, listener, purge }
    }

    /// Calls one stored function by itself. It locks the rows of `keys`.
    async fn call(
        &self,
        keys: &[Key],
        function: &str,
        arguments: &[String],
    ) -> Result<(Timestamp, Answer)> {
        let query = Query::call(self.database.select(function, arguments));
        reply::parse_row(&self.database.run_alone(keys, &query).await?)
    }

    /// A key whose calls are going alone may be locked, and would hold up its neighbours.
    fn may_merge(&self, keys: &[Key]) -> bool {
        keys.len() == 1 && !self.database.turnstiles.is_taken(keys)
    }

    /// Those of `keys` whose rows another transaction has locked. It calls no stored function, so
    /// that it works on every revision.
    async fn locked(&self, keys: &[&Key], lock_wait: Duration) -> Result<Vec<Key>> {
        let Config { schema, namespace, .. } = self.database.config.as_ref();
        let (namespace, all) = (sql::bytes(namespace.as_str()), sql::keys(keys.iter().copied()));
        let row = format!(
            "select from \"{schema}\".ticklease_entries e where e.namespace = {namespace} and e.key = k.key"
        );
        let select = format!(
            "select k.place::text from unnest({all}) with ordinality k (key, place)
             where exists ({row}) and not exists ({row} for no key update skip locked)"
        );
        let settings = "set local synchronous_commit = off; set local enable_seqscan = off;";
        let query = Query::Tables { settings, select };
        let places = self.database.run(Lane::Renewals, lock_wait, &query).await?;
        let key = |place: &String| keys.get(place.parse::<usize>().ok()?.checked_sub(1)?).copied();
        Ok(places.iter().filter_map(key).cloned().collect())
    }

    async fn page(&self, page: &Page) -> Result<Reply<Vec<Entry>>> {
        let [low, high, limit] =
            [sql::bytes(page.start()), sql::bytes(page.end()), page.limit.to_string()];
        let (time, answer) = if self.database.revision >= schema::WITH_PAGES {
            let max_bytes = i64::try_from(page.max_bytes).unwrap_or(i64::MAX).to_string();
            self.call(&[], "page", &[low, high, limit, max_bytes]).await?
        } else {
            self.call(&[], "read", &["null".into(), low, high, limit]).await?
        };
        Ok(Reply::at(time, answer.page(page)?))
    }

    async fn acquire_in_session(
        &self,
        request: &Acquire,
        lock: Option<i64>,
    ) -> Result<Reply<Acquired>> {
        let purges = self.purge.is_due();
        if self.may_merge(&request.keys)
            && !purges
            && let Some(reply) = self.mergers.acquires.call((request.clone(), lock)).await
        {
            return reply;
        }
        let arguments = sql::acquire(sql::keys(request.keys.iter()), request, lock);
        let mut selects = vec![self.database.select("acquire", &arguments)];
        if purges {
            let schema = &self.database.config.schema;
            selects.push(format!("select \"{schema}\".ticklease_v1_purge({})", PurgeTimer::BATCH));
        }
        let rows = self.database.run_alone(&request.keys, &Query::Calls(selects)).await?;
        if let Some(purged) = rows.get(1) {
            self.purge.purged(purged.parse().unwrap_or(0));
        }
        let (time, answer) = reply::parse_row(&rows)?;
        Ok(Reply::at(time, answer.acquired()?))
    }

    async fn send_release(&self, request: &Release) -> Result<Reply<Released>> {
        if self.may_merge(&request.keys)
            && let Some(reply) = self.mergers.releases.call(request.clone()).await
        {
            return reply;
        }
        let arguments = sql::release(sql::keys(request.keys.iter()), request);
        let (time, answer) = self.call(&request.keys, "release", &arguments).await?;
        Ok(Reply::at(time, answer.released()?))
    }
}

#[async_trait]
impl Coordinator for PostgresCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let (lock, tether) = match self.sessions.as_ref().zip(self.database.server()) {
            Some((sessions, server)) => {
                Some(sessions.current(session::start(server.clone())).await?).unzip()
            }
            None => (None, None),
        };
        self.database.hold(request.id, request.ttl);
        let mut reply = self.acquire_in_session(request, lock).await;
        match &mut reply {
            Ok(Reply { outcome: Acquired::Granted(grant), .. }) => grant.tether = tether,
            _ => self.database.let_go(request.id),
        }
        reply
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let each_key =
            || batch.iter().flat_map(|renewal| renewal.keys.iter().map(move |key| (renewal, key)));
        let arguments = [
            sql::keys(each_key().map(|(_, key)| key)),
            sql::array("uuid", each_key().map(|(renewal, _)| Some(renewal.id))),
            sql::array("bigint", each_key().map(|(renewal, _)| Some(sql::micros(renewal.ttl)))),
        ];
        let lock_wait = renewal_lock_wait(batch, self.database.config.timeout);
        let query = Query::call(self.database.select("renew", &arguments));
        batch.iter().for_each(|renewal| self.database.hold(renewal.id, renewal.ttl));
        let rows = match self.database.run(Lane::Renewals, lock_wait, &query).await {
            Err(error) if error.kind() == ErrorKind::Timeout && batch.len() > 1 => {
                let keys: Vec<&Key> = each_key().map(|(_, key)| key).collect();
                return Err(error.with_locked_keys(self.locked(&keys, lock_wait).await?));
            }
            rows => rows?,
        };
        let (time, Answer::Lost(lost)) = reply::parse_row(&rows)? else {
            return Err(unexpected());
        };
        let lost = lost.iter().map(|id| id.parse()).collect::<Result<Vec<LeaseId>>>()?;
        lost.iter().for_each(|id| self.database.let_go(*id));
        Ok(Reply::at(time, batch.iter().map(|renewal| !lost.contains(&renewal.id)).collect()))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        self.send_release(request).await.inspect(|_| self.database.let_go(request.id))
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        let (time, answer) = self.call(slice::from_ref(key), "revoke", &[sql::keys([key])]).await?;
        Ok(Reply::at(time, answer.entries()?.pop().and_then(|entry| entry.holder)))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        let keys = match query {
            Read::Keys(keys) => keys,
            Read::Page(page) => return self.page(page).await,
        };
        if let [key] = &keys[..]
            && let Some(reply) = self.mergers.reads.call(key.clone()).await
        {
            return reply;
        }
        let (time, answer) =
            self.call(&[], "read", &[sql::keys(keys), "null,null,null".into()]).await?;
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
        match self.call(&commit.keys(), "commit", &arguments).await? {
            (time, Answer::Applied(number)) => {
                Ok(Reply::at(time, Committed::Applied(number.map(Version::new).transpose()?)))
            }
            (time, answer) => Ok(Reply::at(time, Committed::Refused(answer.entries()?))),
        }
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        let Some(server) = self.database.server().cloned() else { return Wakeups::none() };
        self.listener.subscribe(keys, move |hub| wakeups::listen(server.clone(), hub))
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        diagnose::diagnose(&self.database).await
    }

    async fn close(&self) {
        self.listener.close();
        if let Some(sessions) = &self.sessions {
            sessions.close().await;
        }
        self.database.close().await;
    }
}
