//! One function for each subcommand.

mod control;
mod crontab;
mod inspect;
mod serve;
mod skipped;
mod store;
mod trigger;
mod work;

use std::ffi::OsString;

use ticklease::PauseOptions;

use self::{inspect::Format, work::Worker};
use crate::{
    args::{Cli, Command},
    child::Mode,
    exit::{self, Result},
    output,
};

pub(crate) async fn dispatch(cli: Cli, relaunch: Vec<OsString>) -> Result {
    let store = &cli.store;
    match cli.command {
        Command::Run { job, run_on_start, work } => {
            let options = job.options(&work).run_on_start(run_on_start);
            Worker::new(job, options, work, relaunch, Mode::Loop)?.run(store).await
        }
        Command::Tick { job, early, at, force, work } => {
            let options = job.options(&work).early_up_to(std::time::Duration::from_secs(60), 4);
            let options = early.into_iter().fold(options, ticklease::JobOptions::early);
            Worker::new(job, options, work, relaunch, Mode::Once)?.tick(store, at, force).await
        }
        Command::Crontab(args) if args.check => crontab::check(&args),
        Command::Crontab(args) => crontab::run(store, &args, relaunch).await,
        Command::Serve(args) => serve::serve(store, args).await,
        Command::Lock { keys, wait, permits, work } => {
            work::lock(store, &keys, wait, permits, work, relaunch).await
        }
        Command::Status { prefix, json, prometheus } => {
            let format = if json {
                Format::Json
            } else if prometheus {
                Format::Prometheus
            } else {
                Format::Table
            };
            store.with_client(async |client| inspect::status(client, &prefix, format).await).await
        }
        Command::Check { name, max_age } => {
            store.with_client(async |client| inspect::check(client, &name, max_age).await).await
        }
        Command::Doctor { json } => {
            store.with_client(async |client| inspect::doctor(client, json).await).await
        }
        Command::History { name, limit, json } => {
            store
                .with_client(async |client| inspect::history(client, &name, limit, json).await)
                .await
        }
        Command::Trigger(args) => {
            store.with_client(async |client| trigger::trigger(client, &args).await).await
        }
        Command::Next { name, schedule, after, count } => {
            let options = schedule.options();
            let schedule = options.schedule(name.as_deref().unwrap_or_default())?;
            options.warn_of_schedule(name.as_deref());
            inspect::next(&schedule, after, count)
        }
        Command::Pause { name, reason, duration } => {
            let options = reason.into_iter().fold(PauseOptions::new(), PauseOptions::reason);
            let options = duration.into_iter().fold(options, PauseOptions::duration);
            store.with_client(async |client| control::pause(client, &name, &options).await).await
        }
        Command::Resume { name, skip } => {
            store.with_client(async |client| control::resume(client, &name, skip).await).await
        }
        Command::Forget { name, delete } => {
            store.with_client(async |client| control::forget(client, &name, delete).await).await
        }
        Command::Revoke { key, force } => {
            store.with_client(async |client| control::revoke(client, &key, force).await).await
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut <Cli as clap::CommandFactory>::command(),
                "ticklease",
                &mut script,
            );
            output::print(String::from_utf8_lossy(&script))?;
            Ok(exit::OK)
        }
        Command::Schema => {
            let url =
                if store.local { "sqlite:" } else { store.url.as_deref().unwrap_or("postgres://") };
            match ticklease::schema(url) {
                Err(error) if error.kind() == ticklease::ErrorKind::Unsupported => {
                    output::complain(error.message())
                }
                script => output::print(script?)?,
            }
            Ok(exit::OK)
        }
    }
}
