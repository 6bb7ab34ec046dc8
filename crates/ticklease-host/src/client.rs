//! The client's operations.

use std::{sync::Arc, time::Duration};

use serde::Serialize;
use ticklease::{Attempt, ClientBuilder, Metrics, Result, Timestamp, TriggerOptions};

use crate::{
    call::{Call, Json},
    connection::{Connection, Derived, Source},
    election::Election,
    job::Job,
    lease::Lease,
    ledger::Ledger,
    options::{Limit, Options, Ttl},
    scheduler,
    semaphore::Semaphore,
    task::Task,
};

/// A client that connects again in a forked child, on its first call there.
#[derive(Clone)]
pub struct Client(Arc<Connection>);

/// Who a client is, and where it is connected.
#[derive(Serialize)]
pub struct ClientInfo {
    /// The store's URL, without credentials or options.
    pub store: String,
    /// The namespace.
    pub namespace: String,
    /// The client's name in this process.
    pub owner: String,
}

#[derive(Serialize)]
struct InfoAndMetrics {
    #[serde(flatten)]
    info: ClientInfo,
    metrics: Metrics,
}

impl Client {
    /// Connects to the store at `url`. Options: namespace, owner, timeout, user, password,
    /// password_file, lazy.
    #[doc(alias = "ticklease_connect")]
    pub fn connect(url: String, options: Options) -> Result<Call<Client>> {
        Self::open(ticklease::Client::builder(&url), options)
    }

    pub(crate) fn open(builder: ClientBuilder, options: Options) -> Result<Call<Client>> {
        let (builder, owner) = options.client(builder)?;
        let client = Self(Connection::new(builder, owner));
        Ok(client.0.clone().call(async |_| Ok(client)))
    }

    /// Ends the client's waits, stops its tasks, releases its leases and disconnects. Later calls
    /// give TICKLEASE_CLOSED. The handle still needs freeing. It waits for running work, so do not
    /// call it from there.
    #[doc(alias = "ticklease_close")]
    pub fn close(&self) -> Call<()> {
        Call::new(self.0.clone().close()).begun_even_if_cancelled()
    }

    /// JSON with the client's `store`, `namespace`, `owner` and `metrics`.
    #[doc(alias = "ticklease_info")]
    pub fn info(&self) -> Call<Json> {
        self.0.report(async |client| {
            let info = ClientInfo {
                store: client.store().into(),
                namespace: client.namespace().into(),
                owner: client.owner().into(),
            };
            Ok(InfoAndMetrics { info, metrics: client.metrics() })
        })
    }

    /// The findings of `ticklease doctor`, as a JSON array.
    #[doc(alias = "ticklease_doctor")]
    pub fn doctor(&self) -> Call<Json> {
        self.0.report(async |client| client.doctor().await)
    }

    /// Takes a lease on all the keys (1 to 64), or gives TICKLEASE_SKIP_BUSY.
    /// Options: ttl, label, auto_renew, max_hold.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_try_acquire")]
    #[doc(alias = "ticklease_try_acquire_async")]
    pub fn try_acquire(&self, keys: Vec<String>, options: Options) -> Result<Call<Attempt<Lease>>> {
        let (connection, options) = (self.0.clone(), options.lease()?);
        let call = self.0.call(async move |client| {
            Ok(match client.try_acquire(keys, &options).await? {
                Attempt::Granted(lease) => Attempt::Granted(Lease::plain(lease, connection)),
                Attempt::Skipped(skip) => Attempt::Skipped(skip),
            })
        });
        Ok(call.inline_if(self.0.is_in_memory()))
    }

    /// Waits for a lease on all the keys. Options: those of ticklease_try_acquire, and wait, after
    /// which it gives TICKLEASE_BUSY. Without that it waits for ever.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_acquire")]
    #[doc(alias = "ticklease_acquire_async")]
    pub fn acquire(&self, keys: Vec<String>, mut options: Options) -> Result<Call<Lease>> {
        let (connection, wait, options) =
            (self.0.clone(), options.take_duration("wait")?, options.lease()?);
        let call = self.0.call(async move |client| {
            Ok(Lease::plain(client.acquire(keys, wait, &options).await?, connection))
        });
        Ok(call.inline_if(self.0.is_in_memory()))
    }

    /// Sets a detached lease to expire `ttl` seconds from now. 0 means the TTL that it had.
    #[doc(alias = "ticklease_renew")]
    pub fn renew(&self, token: String, ttl: Ttl) -> Call<()> {
        self.0.call(async move |client| client.renew(&token, ttl).await)
    }

    /// Releases a detached lease.
    #[doc(alias = "ticklease_release -> was_held")]
    pub fn release(&self, token: String) -> Call<bool> {
        self.0.call(async move |client| client.release(&token).await).begun_even_if_cancelled()
    }

    /// Forbids the renewal of the lease on `key`, and gives its holder, or null. With `force` its
    /// keys free at once, and only the fence tells the old holder from a new one. For a permit, give
    /// the `key` that its semaphore's status shows.
    #[doc(alias = "ticklease_revoke")]
    pub fn revoke(&self, key: String, force: bool) -> Call<Json> {
        self.0.report(async move |client| {
            if force { client.force_revoke(&key).await } else { client.revoke(&key).await }
        })
    }

    /// Up to `limit` holders (0 for all) of the keys that start with `prefix` and sort after `after`,
    /// which may be NULL. The JSON has `items`, and `next` to pass as `after`.
    #[doc(alias = "ticklease_holders")]
    pub fn holders(&self, prefix: String, after: Option<String>, limit: Limit) -> Call<Json> {
        self.0
            .report(async move |client| client.holders_page(&prefix, after.as_deref(), limit).await)
    }

    /// A page of job statuses, as ticklease_holders gives holders.
    #[doc(alias = "ticklease_jobs")]
    pub fn jobs(&self, prefix: String, after: Option<String>, limit: Limit) -> Call<Json> {
        self.0.report(async move |client| client.jobs_page(&prefix, after.as_deref(), limit).await)
    }

    /// The status of the job called `name`, or null if the store knows no such job.
    #[doc(alias = "ticklease_job_status_by_name")]
    pub fn job_status(&self, name: String) -> Call<Json> {
        self.0.report(async move |client| client.job_status(&name).await)
    }

    /// Stops every replica from starting the job's ticks.
    #[doc(alias = "ticklease_pause")]
    pub fn pause(&self, name: String) -> Call<()> {
        self.0.call(async move |client| client.pause(&name).await)
    }

    /// Like ticklease_pause, and replaces an earlier pause. Options: reason, duration.
    #[doc(alias = "ticklease_pause_with")]
    pub fn pause_with(&self, name: String, options: Options) -> Result<Call<()>> {
        let options = options.pause()?;
        Ok(self.0.call(async move |client| client.pause_with(&name, &options).await))
    }

    /// Lifts a job's pause, and gives up the ticks that it is owed.
    #[doc(alias = "ticklease_resume_skipping")]
    pub fn resume_skipping(&self, name: String) -> Call<()> {
        self.0.call(async move |client| client.resume_skipping(&name).await)
    }

    /// Up to `limit` entries (0 for all) of a job's history, newest first, as a JSON array.
    #[doc(alias = "ticklease_history")]
    pub fn history(&self, name: String, limit: Limit) -> Call<Json> {
        self.0.report(async move |client| client.history(&name, limit).await)
    }

    /// Asks any replica to run a job: once now if `at` is 0, or else for the tick at or before `at`
    /// and each up to `until`, which may be 0. Options: again, dry_run, id. The JSON has `id`,
    /// `requested` and `left_out`.
    #[doc(alias = "ticklease_trigger")]
    pub fn trigger(
        &self,
        name: String,
        at: Option<Timestamp>,
        until: Option<Timestamp>,
        options: Options,
    ) -> Result<Call<Json>> {
        let options = at.into_iter().fold(options.trigger()?, TriggerOptions::at);
        let options = until.into_iter().fold(options, TriggerOptions::until);
        Ok(self.0.report(async move |client| client.trigger(&name, &options).await))
    }

    /// Withdraws a job's requests. The JSON is the number of runs that they had left.
    #[doc(alias = "ticklease_cancel_triggers")]
    pub fn cancel_triggers(&self, name: String) -> Call<Json> {
        self.0.report(async move |client| client.cancel_triggers(&name).await)
    }

    /// Moves the time of a store like `memory://NAME?now=2027-01-01T02:59:00Z` on `by` so many
    /// seconds, and waits until the loops' work in that time has been finished. So do not call it
    /// from the thread that takes that work.
    #[doc(alias = "ticklease_advance")]
    pub fn advance(&self, by: Duration) -> Call<()> {
        self.0.call(async move |client| client.advance(by).await)
    }

    /// Lifts a job's pause.
    #[doc(alias = "ticklease_resume")]
    pub fn resume(&self, name: String) -> Call<()> {
        self.0.call(async move |client| client.resume(&name).await)
    }

    /// Clears a job's last claim, so that its current tick can run again.
    #[doc(alias = "ticklease_forget")]
    pub fn forget(&self, name: String) -> Call<()> {
        self.0.call(async move |client| client.forget(&name).await)
    }

    /// Deletes all that is stored of a job that no replica runs any more.
    #[doc(alias = "ticklease_delete_job")]
    pub fn delete_job(&self, name: String) -> Call<()> {
        self.0.call(async move |client| client.delete_job(&name).await)
    }

    /// A job. This touches no store. Options: every or cron; tz, dialect, offset, spread, early,
    /// late, catch_up, attempts, retry_delay, checkpoint_per_tick, history, run_on_start, grace,
    /// ttl, max_hold, label; limit, which is a semaphore's name and permits, such as "exports=3".
    #[doc(alias = "ticklease_job_new")]
    pub fn job(&self, name: String, options: Options) -> Result<Job> {
        let options = options.job()?;
        options.check(&name)?;
        Derived::new(&self.0, move |client| client.job(&name, options.clone())).map(Job)
    }

    /// A semaphore. This touches no store. Options: permits, which is required.
    #[doc(alias = "ticklease_semaphore_new")]
    pub fn semaphore(&self, name: String, options: Options) -> Result<Semaphore> {
        let permits = options.semaphore()?;
        Derived::new(&self.0, move |client| client.semaphore(&name, permits)).map(Semaphore)
    }

    /// The statuses of the semaphores that are in use and whose names start with `prefix`, as a JSON
    /// array.
    #[doc(alias = "ticklease_semaphores")]
    pub fn semaphores(&self, prefix: String) -> Call<Json> {
        self.0.report(async move |client| client.semaphores(&prefix).await)
    }

    /// An election. This touches no store. Options: ttl, label, grace.
    #[doc(alias = "ticklease_election_new")]
    pub fn election(&self, name: String, options: Options) -> Result<Election> {
        let options = options.election()?;
        Derived::new(&self.0, move |client| client.election(&name, options.clone())).map(Election)
    }

    /// A ledger. This touches no store. Options: retention, ttl.
    #[doc(alias = "ticklease_ledger_new")]
    pub fn ledger(&self, name: String, options: Options) -> Result<Ledger> {
        let options = options.ledger()?;
        Derived::new(&self.0, move |client| client.ledger(&name, options.clone())).map(Ledger)
    }

    /// Starts a scheduler with no jobs. The task's work is their ticks, up to `concurrency` at once;
    /// ticklease_lease_key names the job.
    #[doc(alias = "ticklease_scheduler_start -> scheduler")]
    pub fn scheduler(&self, concurrency: usize) -> Call<Task> {
        let connection = self.0.clone();
        self.0.call(async move |client| {
            Ok(scheduler::start(connection, client.scheduler(concurrency)?))
        })
    }
}
