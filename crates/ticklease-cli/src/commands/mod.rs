//! One function for each subcommand.

mod store;
mod work;

use std::ffi::OsString;

use crate::{
    args::{Cli, Command},
    exit::{self, Result},
    output,
};

pub(crate) async fn dispatch(cli: Cli, relaunch: Vec<OsString>) -> Result {
    let store = &cli.store;
    match cli.command {
        Command::Run { job, run_on_start, work } => {
            work::run(
                store,
                &job.name,
                job.options(&work).run_on_start(run_on_start),
                work,
                relaunch,
            )
            .await
        }
        Command::Tick { job, early, at, force, work } => {
            let options = job.options(&work).early_up_to(std::time::Duration::from_secs(60), 4);
            let options = early.into_iter().fold(options, ticklease::JobOptions::early);
            let which = if force {
                work::Which::Forced
            } else {
                at.map_or(work::Which::Nearest, work::Which::At)
            };
            work::tick(store, &job.name, options, which, work, relaunch).await
        }
        Command::Lock { keys, wait, work } => work::lock(store, &keys, wait, work, relaunch).await,
        Command::Schema => {
            let url =
                if store.local { "sqlite:" } else { store.url.as_deref().unwrap_or("postgres://") };
            output::print(ticklease::schema(url)?)?;
            Ok(exit::OK)
        }
    }
}
