//! `run`, `tick` and `lock`: the subcommands that run a command under a lease.

use std::{ffi::OsString, time::Duration};

use ticklease::{Attempt, Client, Clock, Job, JobOptions, SystemClock, Tick, Timestamp};

use super::{skipped::explain, store::closing};
use crate::{
    args::{JobArgs, PermitArgs, StoreArgs, WorkArgs},
    checkpoint::CheckpointFile,
    child::{Ended, Mode, Runner},
    exit::{self, Exit, Result},
    time::{Calendar, TypedTime},
};

/// Runs a job's command for the ticks that this host wins.
pub(super) struct Worker {
    job: JobArgs,
    options: JobOptions,
    runner: Runner,
}

impl Worker {
    /// Fails on whatever would make each run fail, so that no tick is used up.
    pub(super) fn new(
        job: JobArgs,
        options: JobOptions,
        work: WorkArgs,
        relaunch: Vec<OsString>,
        mode: Mode,
    ) -> Result<Self> {
        options.check(&job.name)?;
        if job.checkpoint_per_tick {
            CheckpointFile::holding(None)?;
        }
        Ok(Self { job, options, runner: Runner::new(work, relaunch, mode)? })
    }

    pub(super) async fn run(mut self, store: &StoreArgs) -> Result {
        let Ok(client) = self.runner.signals.unless_ended(store.connect()).await else {
            return Ok(exit::OK);
        };
        let ticks = async |client: &Client| {
            let job = client.job(&self.job.name, self.options.clone())?;
            tracing::info!(job = job.name(), schedule = %job.schedule(), owner = client.owner(), "waiting for ticks");
            let mut ticks = job.tick_loop();
            while let Ok(tick) = self.runner.signals.unless_ended(ticks.next()).await {
                if self.run_tick(&tick?).await.interrupted {
                    break;
                }
            }
            self.runner.flush(client).await;
            Ok(exit::OK)
        };
        closing(client?, ticks).await
    }

    pub(super) async fn tick(
        mut self,
        store: &StoreArgs,
        at: Option<TypedTime>,
        force: bool,
    ) -> Result {
        let schedule = self.options.schedule(&self.job.name)?;
        let calendar = Calendar::new(&schedule, SystemClock::new().wall());
        let at = at.map(|at| calendar.one_tick(at)).transpose()?;
        let client = self.runner.unless_ended(store.connect()).await??;
        let once = async |client: &Client| {
            let job = client.job(&self.job.name, self.options.clone())?;
            if force {
                self.force(client, &job).await
            } else {
                self.take_owed(client, &job, at).await
            }
        };
        closing(client, once).await
    }

    async fn force(&mut self, client: &Client, job: &Job) -> Result {
        let attempt = self.runner.unless_ended(job.force_tick()).await?;
        self.runner.flush(client).await;
        match attempt? {
            Attempt::Granted(tick) => {
                let ended = self.run_tick(&tick).await;
                self.runner.flush(client).await;
                ended.into_exit()
            }
            Attempt::Skipped(skip) => Err(Exit::new(exit::BUSY, skip.to_string())),
        }
    }

    async fn take_owed(&mut self, client: &Client, job: &Job, at: Option<Timestamp>) -> Result {
        let mut owed = job.owed_ticks(at);
        let attempt = self.runner.unless_ended(owed.next()).await?;
        let mut is_ending = !self.runner.flush(client).await;
        let mut tick = match attempt? {
            Attempt::Granted(tick) => tick,
            Attempt::Skipped(skip) => return explain(job, &skip, self.job.catch_up.is_some()),
        };
        loop {
            let ended = self.run_tick(&tick).await;
            is_ending |= !self.runner.flush(client).await;
            if is_ending || ended.interrupted || ended.failure.is_some() {
                return ended.into_exit();
            }
            let Ok(attempt) = self.runner.signals.unless_ended(owed.next()).await else {
                return Ok(exit::OK);
            };
            is_ending = !self.runner.flush(client).await;
            let Some(next) = attempt?.granted() else { return Ok(exit::OK) };
            tick = next;
        }
    }

    async fn run_tick(&mut self, tick: &Tick) -> Ended {
        let (ended, outcome) = run_for_tick(&mut self.runner, &self.job, tick).await;
        let released = tick.finish(&outcome).await;
        ended.after_release(tick, released)
    }
}

/// Runs the job's command, and gives how it ended and what to finish the tick with.
pub(super) async fn run_for_tick(
    runner: &mut Runner,
    job: &JobArgs,
    tick: &Tick,
) -> (Ended, std::result::Result<(), String>) {
    let ended = run_command(runner, job, tick).await.unwrap_or_else(Ended::not_started);
    let hands_over = job.hand_over_status.is_some_and(|status| ended.exited_with(status));
    if hands_over {
        tick.hand_over();
    }
    let failure = ended.failure.clone().filter(|_| !hands_over);
    (ended, failure.map_or(Ok(()), Err))
}

async fn run_command(runner: &mut Runner, job: &JobArgs, tick: &Tick) -> Result<Ended> {
    let mut variables = vec![
        ("TICKLEASE_TICK", tick.at().to_string().into()),
        ("TICKLEASE_ATTEMPT", tick.attempt().to_string().into()),
        ("TICKLEASE_CAUSE", tick.cause().as_str().into()),
    ];
    if !job.checkpoint_per_tick {
        return Ok(runner.run(tick, &variables).await);
    }
    let file = CheckpointFile::holding(tick.checkpoint())?;
    variables.push(("TICKLEASE_CHECKPOINT", file.path().into()));
    Ok(file.save_during(tick, runner.run(tick, &variables)).await)
}

pub(super) async fn lock(
    store: &StoreArgs,
    keys: &[String],
    wait: Duration,
    PermitArgs { permits, take }: PermitArgs,
    work: WorkArgs,
    relaunch: Vec<OsString>,
) -> Result {
    let options = work.lease_options();
    options.check()?;
    let semaphore = match (keys, permits) {
        (_, None) => None,
        ([name], Some(permits)) => Some((name, permits)),
        _ => return Err(Exit::new(exit::USAGE, "--permits takes one KEY: the semaphore's name")),
    };
    let mut runner = Runner::new(work, relaunch, Mode::Once)?;
    let client = runner.unless_ended(store.connect()).await??;
    let locked = async |client: &Client| {
        let acquire = async {
            let Some((name, permits)) = semaphore else {
                return client.acquire(keys, Some(wait), &options).await;
            };
            client.semaphore(name, permits)?.acquire(take.unwrap_or(1), Some(wait), &options).await
        };
        let lease = runner.unless_ended(acquire).await??;
        runner.run(&lease, &[]).await.after_release(&lease, lease.release().await).into_exit()
    };
    closing(client, locked).await
}
