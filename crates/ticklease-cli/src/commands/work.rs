//! `run`, `tick` and `lock`: the subcommands that run a command under a lease.

use std::{ffi::OsString, time::Duration};

use ticklease::{Attempt, Job, JobOptions, Skip, SkipReason, Tick, Timestamp};

use crate::{
    args::{StoreArgs, WorkArgs},
    child::{Ended, Mode, Runner},
    exit::{self, Exit, Result},
};

pub(super) async fn run(
    store: &StoreArgs,
    name: &str,
    options: JobOptions,
    work: WorkArgs,
    relaunch: Vec<OsString>,
) -> Result {
    options.check(name)?;
    let mut runner = Runner::new(work, relaunch, Mode::Loop)?;
    let ticks = async |client: &ticklease::Client| {
        let job = client.job(name, options)?;
        tracing::info!(job = name, schedule = %job.schedule(), owner = client.owner(), "waiting for ticks");
        let mut ticks = job.tick_loop();
        while let Ok(tick) = runner.signals.unless_ended(ticks.next()).await {
            if run_tick(&mut runner, &tick?).await.interrupted {
                break;
            }
        }
        runner.flush(client).await;
        Ok(exit::OK)
    };
    store.with_client(ticks).await
}

async fn run_tick(runner: &mut Runner, tick: &Tick) -> Ended {
    let variables = [
        ("TICKLEASE_TICK", tick.at().to_string()),
        ("TICKLEASE_ATTEMPT", tick.attempt().to_string()),
    ];
    let ended = runner.run(tick, &variables).await;
    let released = tick.finish(&ended.failure.as_ref().map_or(Ok(()), Err)).await;
    ended.after_release(tick, released)
}

pub(super) enum Which {
    Nearest,
    At(Timestamp),
    Forced,
}

pub(super) async fn tick(
    store: &StoreArgs,
    name: &str,
    options: JobOptions,
    which: Which,
    work: WorkArgs,
    relaunch: Vec<OsString>,
) -> Result {
    options.check(name)?;
    let mut runner = Runner::new(work, relaunch, Mode::Once)?;
    let once = async |client: &ticklease::Client| {
        let job = client.job(name, options)?;
        let attempt = async {
            match which {
                Which::Nearest => job.try_tick().await,
                Which::At(at) => job.try_tick_at(at).await,
                Which::Forced => job.force_tick().await,
            }
        };
        let attempt = runner.unless_ended(attempt).await?;
        runner.flush(client).await;
        match attempt? {
            Attempt::Granted(tick) => {
                let ended = run_tick(&mut runner, &tick).await;
                runner.flush(client).await;
                ended.into_exit()
            }
            Attempt::Skipped(skip) if matches!(which, Which::Forced) => {
                Err(Exit::new(exit::BUSY, skip.to_string()))
            }
            Attempt::Skipped(skip) if skip.reason == SkipReason::NotDue => {
                Err(not_due(&job, &skip))
            }
            Attempt::Skipped(skip) => {
                tracing::info!(job = name, "skipped: {skip}");
                Ok(exit::OK)
            }
        }
    };
    store.with_client(once).await
}

fn not_due(job: &Job, skip: &Skip) -> Exit {
    let (name, schedule, now) = (job.name(), job.schedule(), skip.store_time);
    let (zone, next) = (schedule.tz().unwrap_or("UTC"), skip.next_at.unwrap_or(now));
    let message = format!(
        "no tick of {name:?} ({schedule}) is due: the store's time is {now:.0}, the zone is {zone}, and the next \
         tick is at {next}; check that the timer uses the same zone, or raise --late"
    );
    Exit::new(exit::NOT_DUE, message)
}

pub(super) async fn lock(
    store: &StoreArgs,
    keys: &[String],
    wait: Duration,
    work: WorkArgs,
    relaunch: Vec<OsString>,
) -> Result {
    let options = work.lease_options();
    options.check()?;
    let mut runner = Runner::new(work, relaunch, Mode::Once)?;
    let locked = async |client: &ticklease::Client| {
        let lease = runner.unless_ended(client.acquire(keys, Some(wait), &options)).await??;
        runner.run(&lease, &[]).await.after_release(&lease, lease.release().await).into_exit()
    };
    store.with_client(locked).await
}
