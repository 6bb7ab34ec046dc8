use std::{slice, sync::Arc, time::Duration};

use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Coordinator, Entry, Error, ErrorKind, Finding, Grant,
    Holder, Key, LeaseId, Page, PoolTarget, Read, Release, Released, Renewal, Reply, Result,
    Target, Version, async_trait,
    kit::{Borrower, Lane, Pool, PurgeTimer, Sessions, renewal_lock_wait},
};

use crate::{
    answer::{self, Answer},
    call::Call,
    config::Config,
    database::{Database, LOCK_WAIT, Source},
    diagnose,
    schema::Schema,
    server::Server,
    session,
    wire::Wire,
};

pub(crate) struct MySqlCoordinator {
    database: Arc<Database>,
    sessions: Option<Sessions<String>>,
    purge: PurgeTimer,
}

impl MySqlCoordinator {
    pub(crate) async fn open(target: &Target) -> Result<Self> {
        let server = Box::new(Server::new(Config::parse(target)?));
        let mut connection = server.connect().await?;
        let schema = Schema::ensure(&mut Wire::Own(&mut connection), None).await?;
        let sessions = server.config.release_on_disconnect.then(Sessions::default);
        if let Some(sessions) = &sessions {
            sessions.current(session::start(&server)).await?;
        }
        let pool = Pool::new(server.config.connections, Some(connection));
        let source = Source::Url(server, pool);
        let database = Database::new(source, schema, target.namespace.clone(), target.timeout);
        Ok(Self { database, sessions, purge: PurgeTimer::default() })
    }

    pub(crate) async fn open_pool(target: &PoolTarget) -> Result<Self> {
        let borrower = Borrower::new(target.pool.clone(), target.timeout);
        let mut borrowed = borrower.get(Lane::Calls).await?;
        let mut wire = Wire::Lent(borrowed.connection()?);
        let schema = Schema::ensure(&mut wire, target.schema.as_deref()).await?;
        borrowed.keep();
        let source = Source::Service(borrower);
        let database = Database::new(source, schema, target.namespace.clone(), target.timeout);
        Ok(Self { database, sessions: None, purge: PurgeTimer::default() })
    }

    /// Acquires and commits make the rows that are left behind, so they also purge them.
    async fn purge_if_due(&self) -> Result<()> {
        if !self.purge.is_due() {
            return Ok(());
        }
        match self.database.run(Lane::Calls, &Call::purge()).await {
            Ok(answer) => self.purge.purged(answer.detail.parse().unwrap_or(0)),
            // The caller's own request would fare no better.
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            Err(error) => tracing::debug!("unused entries were not purged: {error}"),
        }
        Ok(())
    }

    async fn send_acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        self.purge_if_due().await?;
        let (lock, tether) = match (&self.sessions, &self.database.source) {
            (Some(sessions), Source::Url(server, _)) => {
                Some(sessions.current(session::start(server)).await?).unzip()
            }
            _ => (None, None),
        };
        let call = Call::acquire(request, lock.as_deref());
        let answer = self.database.run_in_turn(&request.keys, &call).await?;
        Ok(answer.reply(match answer.status.as_str() {
            "taken" => Acquired::Granted(answer.usual_grant(request)?),
            "written" | "repeated" => {
                let entry = answer.entry()?;
                let ended = || Error::unavailable("the session of release=disconnect has ended");
                let mut grant = Grant::new(entry.holder.ok_or_else(ended)?.fence, entry.value);
                grant.tether = tether;
                Acquired::Granted(grant)
            }
            "refused" => Acquired::Refused(answer.entry()?),
            _ => return Err(answer.misfit()),
        }))
    }

    /// A batch queues for its locks if its leases can spare the server's shortest wait. Otherwise,
    /// and once that wait has run out, it probes for them, which tells the keys that are locked.
    async fn send_renewal(&self, batch: &[Renewal]) -> Result<Answer> {
        let mut probe = renewal_lock_wait(batch, self.database.timeout);
        if batch.len() == 1 || probe >= LOCK_WAIT {
            match self.database.run(Lane::Renewals, &Call::renew(batch, None)).await {
                Err(error) if error.kind() == ErrorKind::Timeout && batch.len() > 1 => {
                    probe = Duration::ZERO;
                }
                answer => return answer,
            }
        }
        let call = Call::renew(batch, Some(probe));
        let answer = self.database.run(Lane::Renewals, &call).await?;
        if answer.status != "unlocked" {
            return Ok(answer);
        }
        let unlocked: Vec<usize> = answer.detail.split(',').flat_map(str::parse).collect();
        let locked = call.keys().zip(1..).filter(|(_, place)| !unlocked.contains(place));
        Err(answer::locked().with_locked_keys(locked.map(|(key, _)| key.clone())))
    }

    /// Values that do not fit in one answer are read in parts.
    async fn read_keys(&self, keys: &[Key]) -> Result<Reply<Vec<Entry>>> {
        let answer = self.database.run_in_turn(&[], &Call::on_keys("read", keys)).await?;
        match answer.status.as_str() {
            "entries" => Ok(answer.reply(answer.entries()?)),
            "large" if keys.len() > 1 => {
                let mut entries = Vec::new();
                for part in keys.chunks(keys.len().div_ceil(4)) {
                    entries.extend(Box::pin(self.read_keys(part)).await?.outcome);
                }
                entries.sort_by(|one, other| one.key.as_bytes().cmp(other.key.as_bytes()));
                Ok(answer.reply(entries))
            }
            _ => Err(answer.misfit()),
        }
    }

    /// It takes more than one round trip only if the page does not fit in one answer.
    async fn read_page(&self, page: &Page) -> Result<Reply<Vec<Entry>>> {
        let (mut rest, mut entries) = (page.clone(), Vec::new());
        loop {
            let answer = self.database.run_in_turn(&[], &Call::page(&rest)).await?;
            if !["entries", "more"].contains(&answer.status.as_str()) {
                return Err(answer.misfit());
            }
            let mut listed = answer.listed(page)?;
            rest.after = listed.last().map(|entry| entry.key.clone());
            let is_cut = answer.status == "more" || listed.len() >= rest.limit;
            // A lease whose session has ended leaves an empty entry.
            listed.retain(|entry| !entry.is_empty());
            listed.truncate(rest.limit);
            rest.limit -= listed.len();
            rest.max_bytes =
                rest.max_bytes.saturating_sub(listed.iter().map(Entry::value_bytes).sum());
            entries.extend(listed);
            if !is_cut || rest.limit == 0 || rest.max_bytes == 0 || rest.after.is_none() {
                return Ok(answer.reply(entries));
            }
        }
    }
}

#[async_trait]
impl Coordinator for MySqlCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        self.database.hold(request.id, request.ttl);
        let reply = self.send_acquire(request).await;
        if !matches!(reply, Ok(Reply { outcome: Acquired::Granted(_), .. })) {
            self.database.let_go(request.id);
        }
        reply
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        batch.iter().for_each(|renewal| self.database.hold(renewal.id, renewal.ttl));
        let answer = self.send_renewal(batch).await?;
        if answer.status != "lost" {
            return Err(answer.misfit());
        }
        let lost: Vec<LeaseId> =
            answer.detail.split_terminator(',').map(str::parse).collect::<Result<_>>()?;
        lost.iter().for_each(|id| self.database.let_go(*id));
        Ok(answer.reply(batch.iter().map(|renewal| !lost.contains(&renewal.id)).collect()))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let answer = self.database.run_in_turn(&request.keys, &Call::release(request)).await?;
        let released = match answer.status.as_str() {
            "freed" => Released::Freed,
            "unheld" => Released::NotHeld,
            "refused" => return Ok(answer.reply(Released::Conflict(answer.entry()?))),
            _ => return Err(answer.misfit()),
        };
        self.database.let_go(request.id);
        let has_written = released == Released::Freed && request.swap.is_some();
        let written = has_written.then(|| Version::new(answer::number(&answer.detail)?));
        Ok(answer.reply(released).with_written(written.transpose()?))
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        let keys = slice::from_ref(key);
        let answer = self.database.run_in_turn(keys, &Call::on_keys("revoke", keys)).await?;
        Ok(answer.reply(answer.entry()?.holder))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        match query {
            Read::Keys(keys) => self.read_keys(keys).await,
            Read::Page(page) => self.read_page(page).await,
        }
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        self.purge_if_due().await?;
        let answer = self.database.run_in_turn(&commit.keys(), &Call::commit(commit)).await?;
        Ok(answer.reply(match answer.status.as_str() {
            "applied" => {
                let version = Version::new(answer::number(&answer.detail)?)?;
                let has_put = commit.writes.iter().any(|write| write.bytes.is_some());
                Committed::Applied(has_put.then_some(version))
            }
            "refused" => Committed::Refused(answer.entries()?),
            _ => return Err(answer.misfit()),
        }))
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        diagnose::diagnose(&self.database).await
    }

    async fn close(&self) {
        if let Some(sessions) = &self.sessions {
            sessions.close().await;
        }
        self.database.close().await;
    }
}
