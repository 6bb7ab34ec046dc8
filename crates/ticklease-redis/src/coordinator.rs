use std::{sync::Arc, time::Duration};

use redis::Cmd;
use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Condition, Coordinator, Entry, Error, Finding, Grant,
    Holder, Key, Read, Release, Released, Renewal, Reply, Result, Swap, Version, Wakeups,
    async_trait,
    kit::{Lane, Listener, Multiplex, PurgeTimer, sorted, ttl_in},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    config::Config,
    diagnose,
    error::convert,
    reply::{About, Answer, unexpected},
    script::{self, Script},
    sentinel,
    server::{Link, Server},
    wakeups,
};

pub(crate) struct RedisCoordinator {
    server: Arc<Server>,
    links: Multiplex<Link>,
    listener: Listener,
    purge: PurgeTimer,
    sentinel: AbortOnDropHandle<()>,
}

impl RedisCoordinator {
    pub(crate) async fn open(config: Config) -> Result<Self> {
        let server = Arc::new(Server::new(config));
        let sentinel = AbortOnDropHandle::new(tokio::spawn(sentinel::follow(server.clone())));
        let links = Multiplex::new(server.connect().await?);
        let coordinator = Self {
            server,
            links,
            listener: Listener::default(),
            purge: PurgeTimer::default(),
            sentinel,
        };
        // Checks the format, and the right to run scripts.
        coordinator.read(&Read::Keys(Vec::new())).await?;
        Ok(coordinator)
    }

    /// Runs a script, and waits for the replicas if its answer `must_last`.
    async fn call(
        &self,
        lane: Lane,
        script: &Script,
        add_arguments: impl Fn(&mut Cmd),
        must_last: impl FnOnce(&Answer) -> bool,
    ) -> Result<Answer> {
        let Config { prefix, replicas, timeout, .. } = &self.server.config;
        let mut link = loop {
            let mut link = self.links.get(lane, || self.server.connect()).await?;
            if self.server.is_current(link.connection()) {
                break link;
            }
        };
        let connection = &mut link.connection().connection;
        let answer = script.run(connection, prefix, add_arguments).await?;
        if *replicas > 0 && must_last(&answer) {
            let mut wait = redis::cmd("WAIT");
            wait.arg(replicas).arg(ttl_in(*timeout / 4, Duration::from_millis(1)));
            let acknowledged: usize = wait.query_async(connection).await.map_err(convert)?;
            if acknowledged < *replicas {
                let message = format!(
                    "{acknowledged} of {replicas} replicas acknowledged the write; check the replicas"
                );
                return Err(Error::unavailable(message));
            }
        }
        link.keep();
        Ok(answer)
    }
}

/// Adds a count and that many arguments, as the scripts' `list` reads them.
fn list<T: AsRef<[u8]>>(command: &mut Cmd, items: impl IntoIterator<Item = T>) {
    let items: Vec<T> = items.into_iter().collect();
    command.arg(items.len());
    items.iter().for_each(|item| _ = command.arg(item.as_ref()));
}

fn keys_and_swap(command: &mut Cmd, keys: &[Key], swap: Option<&Swap>) {
    list(command, keys.iter().map(Key::as_bytes));
    let expected = version(swap.and_then(|swap| swap.expected));
    list(command, swap.into_iter().flat_map(|swap| [expected.as_bytes(), &swap.bytes]));
}

fn version(version: Option<Version>) -> String {
    version.map(|version| version.to_string()).unwrap_or_default()
}

fn micros(ttl: Duration) -> i64 {
    ttl_in(ttl, Duration::from_micros(1))
}

#[async_trait]
impl Coordinator for RedisCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let about = serde_json::to_vec(&About { owner: &*request.owner, label: &*request.label })
            .map_err(|_| unexpected())?;
        let purge = if self.purge.is_due() { PurgeTimer::BATCH } else { 0 };
        let arguments = |command: &mut Cmd| {
            command
                .arg(request.id.to_string())
                .arg(micros(request.ttl))
                .arg(&about)
                .arg(request.waiting)
                .arg(purge);
            keys_and_swap(command, &request.keys, request.swap.as_ref());
        };
        let mut answer =
            self.call(Lane::Calls, &script::ACQUIRE, arguments, Answer::is_yes).await?;
        self.purge.purged(answer.numbers.get(1).map_or(0, |purged| *purged as usize));
        let entry = answer.entries.pop().ok_or_else(unexpected)?;
        let outcome = match answer.is_yes() {
            true => Acquired::Granted(Grant::new(
                entry.holder.ok_or_else(unexpected)?.fence,
                entry.value,
            )),
            false => Acquired::Refused(entry),
        };
        Ok(Reply::at(answer.time, outcome))
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        let arguments = |command: &mut Cmd| {
            for renewal in batch {
                command.arg(renewal.id.to_string()).arg(micros(renewal.ttl));
                list(command, renewal.keys.iter().map(Key::as_bytes));
            }
        };
        let answer = self
            .call(Lane::Renewals, &script::RENEW, arguments, |answer| answer.numbers.contains(&1))
            .await?;
        Ok(Reply::at(answer.time, answer.numbers.iter().map(|renewed| *renewed == 1).collect()))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let arguments = |command: &mut Cmd| {
            command.arg(request.id.to_string()).arg(format!("{}freed", self.server.config.prefix));
            keys_and_swap(command, &request.keys, request.swap.as_ref());
        };
        let mut answer =
            self.call(Lane::Calls, &script::RELEASE, arguments, |_| request.swap.is_some()).await?;
        let done = if answer.is_yes() { Released::Freed } else { Released::NotHeld };
        Ok(Reply::at(answer.time, answer.entries.pop().map_or(done, Released::Conflict)))
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        let mut answer = self
            .call(Lane::Calls, &script::REVOKE, |command| _ = command.arg(key.as_str()), |_| true)
            .await?;
        Ok(Reply::at(answer.time, answer.entries.pop().and_then(|entry| entry.holder)))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        let arguments = |command: &mut Cmd| match query {
            Read::Keys(keys) => list(command, sorted(keys).iter().map(Key::as_bytes)),
            Read::Page(page) => {
                _ = command.arg(0).arg(page.start()).arg(page.end()).arg(page.limit)
            }
        };
        let answer = self.call(Lane::Calls, &script::READ, arguments, |_| false).await?;
        Ok(Reply::at(answer.time, answer.entries))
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
            list(command, &leases);
            list(command, &versions);
            list(command, &puts);
            list(command, &deletes);
        };
        let mut answer = self.call(Lane::Calls, &script::COMMIT, arguments, |_| true).await?;
        answer.entries.sort_by(|a, b| a.key.cmp(&b.key));
        answer.entries.dedup();
        let outcome = match answer.entries.is_empty() {
            true => Committed::Applied(answer.numbers.pop().map(Version::new).transpose()?),
            false => Committed::Refused(answer.entries),
        };
        Ok(Reply::at(answer.time, outcome))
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
        self.sentinel.abort();
        self.links.close().await;
    }
}
