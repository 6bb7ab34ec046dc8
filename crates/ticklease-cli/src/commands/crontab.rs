//! `crontab`: runs each line of a file as a job.

use std::{collections::BTreeMap, ffi::OsString, pin::pin, sync::Arc, time::Duration};

use nix::sys::signal::Signal;
use ticklease::{Client, Clock, Scheduler, SystemClock, Tick};
use tokio::{sync::watch, time::timeout};

use super::{store::closing, work::run_for_tick};
use crate::{
    args::{CrontabArgs, StoreArgs},
    child::{Runner, reap},
    crontab::{Line, load},
    exit::{self, Exit, Result},
    output::{self, distinct},
    report::{Table, counted},
    signals::{Signals, asks_to_end},
};

const TICKS_SHOWN: usize = 3;
/// How long a stop keeps trying to record an outcome that the store has not taken.
const FLUSH_TAKES: Duration = Duration::from_secs(30);

fn load_or_complain(args: &CrontabArgs) -> Result<Vec<Line>> {
    load(args).map_err(|errors| {
        errors.iter().for_each(|error| output::complain(error));
        Exit::silent(exit::USAGE)
    })
}

pub(super) fn check(args: &CrontabArgs) -> Result {
    let (lines, now) = (load_or_complain(args)?, SystemClock::new().wall());
    let mut table = Table::titled(&["LINE", "NAME", "SCHEDULE", "NEXT TICKS"]);
    for line in &lines {
        line.options().warn_of_schedule(Some(&line.job.name));
        let ticks = line.schedule.ticks_after(now).take(TICKS_SHOWN).map(|tick| tick.to_string());
        let cells = [line.number.to_string(), distinct(&line.job.name), line.schedule.to_string()];
        table.row(cells.into_iter().chain(ticks));
    }
    table.write(&mut std::io::stdout().lock())?;
    Ok(exit::OK)
}

pub(super) async fn run(store: &StoreArgs, args: &CrontabArgs, relaunch: Vec<OsString>) -> Result {
    use Signal::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    // Apart from the others, so that one that comes while connecting is kept for later.
    let mut hang_ups = Signals::only([SIGHUP])?;
    let mut signals = Signals::only([SIGTERM, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD])?;
    let lines = load_or_complain(args)?;
    let Ok(client) = signals.unless_ended(store.connect()).await else { return Ok(exit::OK) };
    let until_stopped = async |client: &Client| {
        let (end_commands, told_to_end) = watch::channel(());
        let mut jobs = Jobs {
            client,
            scheduler: client.scheduler(args.concurrency.into())?,
            lines: BTreeMap::new(),
            launcher: Launcher { relaunch, told_to_end },
        };
        jobs.replace(lines).await?;
        loop {
            tokio::select! {
                biased;
                () = asked_to_end(&mut signals) => break,
                _ = hang_ups.next() => jobs.reload(args).await?,
            }
        }
        jobs.scheduler.begin_stop();
        tracing::info!(
            "stopping once the running commands have finished; a second signal ends them"
        );
        let mut stopped = pin!(jobs.scheduler.stop());
        loop {
            tokio::select! {
                stopped = &mut stopped => break stopped?,
                () = asked_to_end(&mut signals) => end_commands.send_replace(()),
            }
        }
        let _ = signals.unless_ended(timeout(FLUSH_TAKES, client.flush())).await;
        Ok(exit::OK)
    };
    closing(client?, until_stopped).await
}

/// Reaps meanwhile, as orphans come to this process also while no command runs.
async fn asked_to_end(signals: &mut Signals) {
    while !asks_to_end(signals.next().await) {
        reap();
    }
}

struct Jobs<'a> {
    client: &'a Client,
    scheduler: Scheduler,
    /// By name, the line that each job's next run takes its command from.
    lines: BTreeMap<String, watch::Sender<Arc<Line>>>,
    launcher: Launcher,
}

impl Jobs<'_> {
    async fn reload(&mut self, args: &CrontabArgs) -> Result<()> {
        match load(args) {
            Ok(lines) => self.replace(lines).await?,
            Err(errors) => {
                errors.iter().for_each(|error| tracing::error!("{error}"));
                tracing::error!("the crontab was not reloaded, and its jobs go on as they were");
            }
        }
        Ok(())
    }

    /// Commands that are running go on, whatever has become of their lines.
    async fn replace(&mut self, lines: Vec<Line>) -> Result<()> {
        let mut old = std::mem::take(&mut self.lines);
        for line in lines.into_iter().map(Arc::new) {
            let name = line.job.name.clone();
            let current = match old.remove(&name) {
                Some(current) if current.borrow().settings == line.settings => {
                    current.send_replace(line);
                    current
                }
                _ => self.start(line).await?,
            };
            self.lines.insert(name, current);
        }
        for name in old.keys() {
            self.remove(name).await;
            tracing::info!(
                job = name,
                "no longer in the crontab; `ticklease forget --delete` removes its record"
            );
        }
        let jobs = counted(self.lines.len() as u64, "job");
        tracing::info!(owner = self.client.owner(), "read the crontab, which has {jobs}");
        Ok(())
    }

    async fn start(&self, line: Arc<Line>) -> Result<watch::Sender<Arc<Line>>> {
        self.remove(&line.job.name).await;
        let job = self.client.job(&line.job.name, line.options())?;
        tracing::info!(job = job.name(), line = line.number, schedule = %job.schedule(), "waiting for ticks");
        let ((sender, current), launcher) = (watch::channel(line), self.launcher.clone());
        self.scheduler.add(job, move |tick| {
            // The library drops its work when the lease is lost, and the command must then still be
            // seen to its end. So that is a task of its own.
            let run = tokio::spawn(launcher.clone().run(current.borrow().clone(), tick));
            async { run.await.unwrap_or_else(|error| Err(error.to_string())) }
        })?;
        Ok(sender)
    }

    /// The job's loop stops at once. Only the wait for its command is cut short.
    async fn remove(&self, name: &str) {
        let _ = timeout(Duration::ZERO, self.scheduler.remove(name)).await;
    }
}

#[derive(Clone)]
struct Launcher {
    relaunch: Vec<OsString>,
    told_to_end: watch::Receiver<()>,
}

impl Launcher {
    async fn run(self, line: Arc<Line>, tick: Tick) -> std::result::Result<(), String> {
        let signals = Signals::relayed(self.told_to_end).map_err(|error| error.to_string())?;
        let mut runner =
            Runner::detached(line.work.clone(), self.relaunch, line.detached(), signals);
        run_for_tick(&mut runner, &line.job, &tick).await.1
    }
}
