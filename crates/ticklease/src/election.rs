//! One leader among candidates, built from leases alone.
//!
//! The leader holds the user's key of the election's name, so `status`, `revoke` and checkpoints
//! apply to it. Each candidate also holds a key of its own, which lists it as a member.

use std::{
    fmt::{self, Display},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use serde::Serialize;
use ticklease_core::{Holder, Key, Result, Timestamp};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::{
    Client, Lease, LeaseOptions, Running,
    lease::acquire,
    space::{MEMBERS, election_name, member_prefix, name_of, user_key},
    work::{Ending, as_task, supervise},
    workers::{DEFAULT_GRACE, StopTimeouts, stuck},
};

/// A candidate's settings.
#[derive(Debug, Clone)]
#[must_use]
pub struct ElectionOptions {
    lease: LeaseOptions,
    grace: Duration,
}

impl Default for ElectionOptions {
    fn default() -> Self {
        Self { lease: LeaseOptions::default(), grace: DEFAULT_GRACE }
    }
}

impl ElectionOptions {
    /// A TTL of 30 s, a grace of 10 s and no label.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long a dead leader stays leader, and a dead candidate stays a member.
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.lease = self.lease.ttl(ttl);
        self
    }

    /// What [`Election::members`] shows of this candidate, such as its address.
    pub fn label(mut self, label: impl AsRef<str>) -> Self {
        self.lease = self.lease.label(label);
        self
    }

    /// How long a stop lets the leader's work go on before it cancels it.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }
}

/// A live candidate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Member {
    /// Its client's owner.
    pub owner: String,
    /// Its label.
    pub label: String,
    /// When it joined, or, for the leader, when it was elected.
    pub since: Timestamp,
    /// Whether it leads.
    pub is_leader: bool,
}

impl Member {
    fn of(holder: Holder, is_leader: bool) -> Self {
        Self { owner: holder.owner, label: holder.label, since: holder.since, is_leader }
    }
}

/// A named election. Making one touches no store, and does not make this client a candidate.
#[derive(Clone)]
pub struct Election(Arc<Inner>);

struct Inner {
    client: Client,
    key: Key,
    lease: LeaseOptions,
    stop_timeouts: StopTimeouts,
    leading: Mutex<Option<Lease>>,
}

impl Client {
    /// The election called `name`. Fails with `invalid_argument` if the name or an option is wrong.
    pub fn election(&self, name: &str, options: ElectionOptions) -> Result<Election> {
        let ElectionOptions { lease, grace } = options;
        lease.check()?;
        let (key, stop_timeouts) = (user_key(name)?, StopTimeouts::new(grace));
        Ok(Election(Arc::new(Inner {
            client: self.clone(),
            key,
            lease,
            stop_timeouts,
            leading: Mutex::new(None),
        })))
    }

    /// The elections that have a live candidate, in byte order, for the dashboard.
    #[doc(hidden)]
    pub async fn election_names(&self) -> Result<Vec<String>> {
        let members = self.0.store.scan(MEMBERS, |entry| entry.holder.is_some()).await?;
        let mut names: Vec<String> =
            members.iter().filter_map(|entry| election_name(&entry.key)).map(Into::into).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }
}

impl Election {
    /// The election's name, which is the leader's key.
    pub fn name(&self) -> &str {
        name_of(&self.0.key)
    }

    /// Stands as a candidate, in the background, and calls `work` each time this one is elected.
    ///
    /// The leader stays leader until it is stopped or loses its lease, also after `work` has
    /// returned `Ok`. If `work` fails or panics, it steps down and campaigns again after a pause.
    /// On a loss, the work's future is dropped. On a stop, [`Lease::is_stopping`] turns true and
    /// the work has its grace; the lease is released once the work has ended.
    pub fn start<E: Display + 'static, F>(
        &self,
        work: impl FnMut(Lease) -> F + Send + 'static,
    ) -> Running
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
    {
        let (election, shared) = (self.clone(), &self.0.client.0);
        let working = shared.workers.enter(self.0.stop_timeouts);
        Running::spawn(shared, |stop| async move {
            let (_working, left) = (working, CancellationToken::new());
            let campaign = async {
                let _leave = left.drop_guard_ref();
                election.campaign(&stop, work).await
            };
            tokio::join!(biased; election.stay_listed(&left), campaign).1
        })
    }

    /// Stands as [`start`](Self::start) does, until the client is closed.
    pub async fn run<E: Display + 'static, F>(
        &self,
        work: impl FnMut(Lease) -> F + Send + 'static,
    ) -> Result<()>
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
    {
        self.0.client.0.check_open()?;
        self.start(work).wait().await
    }

    /// Whether this candidate leads, by this host's clock.
    pub fn is_leader(&self) -> bool {
        let leading = self.0.leading.lock().clone();
        leading.is_some_and(|lease| lease.is_held())
    }

    /// The leader, as the store shows it.
    pub async fn leader(&self) -> Result<Option<Member>> {
        Ok(self
            .0
            .client
            .0
            .store
            .entry(&self.0.key)
            .await?
            .holder
            .map(|holder| Member::of(holder, true)))
    }

    /// The live candidates: the leader first, and then the rest in the order in which they joined,
    /// as far as the store's clock can tell it.
    pub async fn members(&self) -> Result<Vec<Member>> {
        let listed = self.0.client.0.store.scan(&member_prefix(self.name()), |_| true).await?;
        let mut members: Vec<_> =
            listed.into_iter().filter_map(|entry| Some(Member::of(entry.holder?, false))).collect();
        members.sort_by_key(|member| member.since);
        if let Some(leader) = self.leader().await? {
            let is_same =
                |member: &Member| (&member.owner, &member.label) == (&leader.owner, &leader.label);
            members.iter().position(is_same).map(|position| members.remove(position));
            members.insert(0, leader);
        }
        Ok(members)
    }

    /// Waits for the lead through any error. `None` once `stop` is cancelled or the client closes.
    async fn hold(&self, stop: &CancellationToken) -> Option<Lease> {
        let (shared, keys) = (&self.0.client.0, [self.0.key.clone()].into());
        let wait = async {
            for failures in 0.. {
                match acquire(shared, &keys, None, &self.0.lease).await {
                    Ok(lease) => return Some(lease),
                    Err(_) if shared.closing.is_cancelled() => break,
                    Err(error) => tracing::error!(election = self.name(), "cannot stand: {error}"),
                }
                self.pause(failures).await;
            }
            None
        };
        stop.run_until_cancelled(wait).await.flatten()
    }

    async fn pause(&self, failures: u32) {
        let env = &self.0.client.0.store.env;
        env.sleep(env.backoff(failures, Duration::from_secs(2), Duration::from_secs(30))).await;
    }

    /// A try is never cut short, so that a candidate that has stopped is no longer listed.
    async fn stay_listed(&self, left: &CancellationToken) {
        let shared = &self.0.client.0;
        let join = async || {
            let key = Key::new(&format!(
                "{}{}",
                member_prefix(self.name()),
                shared.store.env.lease_id()?
            ))?;
            acquire(shared, &[key].into(), Some(Duration::ZERO), &self.0.lease).await
        };
        let mut failures = 0;
        while !left.is_cancelled() && !shared.closing.is_cancelled() {
            match join().await {
                Ok(lease) => {
                    left.run_until_cancelled(lease.wait_lost()).await;
                    let _ = lease.release().await;
                    failures = 0;
                }
                Err(_) if shared.closing.is_cancelled() => {}
                Err(error) => {
                    tracing::warn!(
                        election = self.name(),
                        "cannot join the members, and will try again: {error}"
                    );
                    let env = &shared.store.env;
                    let pause =
                        env.backoff(failures, Duration::from_millis(100), Duration::from_secs(2));
                    left.run_until_cancelled(env.sleep(pause)).await;
                    failures += 1;
                }
            }
        }
    }

    async fn campaign<E: Display + 'static, F>(
        &self,
        stop: &CancellationToken,
        mut work: impl FnMut(Lease) -> F,
    ) -> Result<()>
    where
        F: Future<Output = Result<(), E>> + Send + 'static,
    {
        let mut failures = 0;
        while let Some(lease) = self.hold(stop).await {
            let span =
                tracing::info_span!("leader", election = self.name(), fence = lease.fence().get());
            tracing::info!(parent: &span, "elected");
            *self.0.leading.lock() = Some(lease.clone());
            let task = |lent: Lease| as_task(lent.clone(), || work(lent));
            let ending =
                supervise(&lease, self.0.stop_timeouts, stop, task).instrument(span.clone()).await;
            match &ending {
                Ending::Finished(Ok(())) => _ = stop.run_until_cancelled(lease.wait_lost()).await,
                Ending::Finished(Err(error)) => {
                    tracing::error!(parent: &span, error, "the leader's work failed, so it steps down")
                }
                Ending::Cancelled | Ending::Stuck => {}
            }
            self.0.leading.lock().take();
            let was_held = lease.release().await == Ok(true);
            match ending {
                Ending::Stuck if stop.is_cancelled() => return Err(stuck()),
                Ending::Finished(Err(_)) if was_held => failures += 1,
                _ => failures = 1,
            }
            // Also after a loss: whoever revoked this leader wants another.
            stop.run_until_cancelled(self.pause(failures - 1)).await;
        }
        Ok(())
    }
}

impl fmt::Debug for Election {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Election").field("name", &self.name()).finish()
    }
}
