use std::{slice, sync::Arc};

use redis::Cmd;
use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Condition, Coordinator, Entry, Finding, Holder, Key,
    Read, Release, Released, Renewal, Reply, Result, Tether, Version, Wakeups, async_trait,
    kit::{Lane, Listener, Merger, Multiplex, PurgeTimer, Sessions, sorted},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    caller::{Caller, SessionAcquire, goes_alone, keys, list, micros, only, version},
    config::Config,
    diagnose, failovers, script,
    server::Server,
    session, wakeups,
};

pub(crate) struct RedisCoordinator {
    caller: Arc<Caller>,
    acquires: Arc<Merger<SessionAcquire, Reply<Acquired>>>,
    releases: Arc<Merger<Release, Reply<Released>>>,
    reads: Arc<Merger<Key, Reply<Vec<Entry>>>>,
    sessions: Option<Sessions<Arc<str>>>,
    listener: Listener,
    sentinel: AbortOnDropHandle<()>,
}

impl RedisCoordinator {
    pub(crate) async fn open(config: Config) -> Result<Self> {
        let (timeout, server) = (config.timeout, Arc::new(Server::new(config)));
        let sentinel = AbortOnDropHandle::new(tokio::spawn(failovers::follow(server.clone())));
        let links = Multiplex::new(server.connect().await?);
        let caller = Arc::new(Caller { server, links, purge: PurgeTimer::default() });
        let coordinator = Self {
            acquires: Merger::fallible(timeout, caller.clone(), goes_alone, async |it, all| {
                it.acquire(&all).await
            }),
            releases: Merger::fallible(timeout, caller.clone(), goes_alone, async |it, all| {
                it.release(&all).await
            }),
            reads: Merger::fallible(timeout, caller.clone(), goes_alone, async |it, all| {
                it.read(&all).await
            }),
            sessions: caller.server.config.release_on_disconnect.then(Sessions::default),
            caller,
            listener: Listener::default(),
            sentinel,
        };
        // Checks the format, and the right to run scripts.
        coordinator.read(&Read::Keys(Vec::new())).await?;
        coordinator.session().await?;
        Ok(coordinator)
    }

    /// With `release=disconnect`, the live session's name and tether.
    async fn session(&self) -> Result<Option<(Arc<str>, Tether)>> {
        let Some(sessions) = &self.sessions else { return Ok(None) };
        // Boxed, so that the rare path does not make every acquire's future large.
        Box::pin(sessions.current(session::start(&self.caller))).await.map(Some)
    }

    async fn acquire_in_session(&self, request: SessionAcquire) -> Result<Reply<Acquired>> {
        if request.0.keys.len() == 1
            && let Some(reply) = self.acquires.call(request.clone()).await
        {
            return reply;
        }
        only(self.caller.acquire(&[request]).await)
    }
}

#[async_trait]
impl Coordinator for RedisCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let (session, tether) = self.session().await?.unzip();
        let mut reply = self.acquire_in_session((request.clone(), session)).await?;
        if let Acquired::Granted(grant) = &mut reply.outcome {
            grant.tether = tether;
        }
        Ok(reply)
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let arguments = |command: &mut Cmd| {
            keys(command, batch.iter().flat_map(|renewal| renewal.keys.iter()));
            for renewal in batch {
                command
                    .arg(renewal.keys.len())
                    .arg(renewal.id.to_string())
                    .arg(micros(renewal.ttl));
            }
        };
        let answer = self
            .caller
            .call(Lane::Renewals, &script::RENEW, arguments, |answer| answer.numbers.contains(&1))
            .await?;
        Ok(Reply::at(answer.time, answer.numbers.iter().map(|renewed| *renewed == 1).collect()))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        if request.keys.len() == 1
            && let Some(reply) = self.releases.call(request.clone()).await
        {
            return reply;
        }
        only(self.caller.release(slice::from_ref(request)).await)
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        let answer = self
            .caller
            .call(Lane::Calls, &script::REVOKE, |command| _ = command.arg(key.as_str()), |_| true)
            .await?;
        Ok(Reply::at(answer.time, answer.into_entries()?.pop().and_then(|entry| entry.holder)))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        if let Read::Keys(wanted) = query
            && let [key] = &wanted[..]
            && let Some(reply) = self.reads.call(key.clone()).await
        {
            return reply;
        }
        let arguments = |command: &mut Cmd| match query {
            Read::Keys(wanted) => keys(command, &sorted(wanted)),
            Read::Page(page) => {
                _ = command
                    .arg(0)
                    .arg(page.start())
                    .arg(page.end())
                    .arg(page.limit)
                    .arg(page.max_bytes)
            }
        };
        let answer = self.caller.call(Lane::Calls, &script::READ, arguments, |_| false).await?;
        Ok(Reply::at(
            answer.time,
            match query {
                Read::Keys(_) => answer.into_entries()?,
                Read::Page(page) => answer.into_page(page)?,
            },
        ))
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        let (mut leases, mut versions, mut puts, mut deletes) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for condition in &commit.conditions {
            match condition {
                Condition::Held(key, id) => leases.extend([key.as_str().into(), id.to_string()]),
                Condition::Version(key, expected) => {
                    versions.extend([key.as_str().into(), version(*expected)])
                }
            }
        }
        for write in &commit.writes {
            match &write.bytes {
                Some(bytes) => puts.extend([write.key.as_bytes(), bytes]),
                None => deletes.push(write.key.as_bytes()),
            }
        }
        let arguments = |command: &mut Cmd| {
            keys(command, &commit.keys());
            list(command, &leases);
            list(command, &versions);
            list(command, &puts);
            list(command, &deletes);
        };
        let answer = self.caller.call(Lane::Calls, &script::COMMIT, arguments, |_| true).await?;
        let (time, number, mut entries) =
            (answer.time, answer.numbers.first().copied(), answer.into_entries()?);
        entries.sort_by(|a, b| a.key.cmp(&b.key));
        entries.dedup();
        let outcome = match entries.is_empty() {
            true => Committed::Applied(number.map(Version::new).transpose()?),
            false => Committed::Refused(entries),
        };
        Ok(Reply::at(time, outcome))
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        let server = self.caller.server.clone();
        self.listener.subscribe(keys, move |hub| wakeups::listen(server.clone(), hub))
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        diagnose::diagnose(&self.caller.server).await
    }

    async fn close(&self) {
        self.listener.close();
        self.sentinel.abort();
        if let Some(sessions) = &self.sessions {
            sessions.close().await;
        }
        self.caller.links.close().await;
    }
}
