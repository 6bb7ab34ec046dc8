//! The `ticklease` command, as a library, so that another package can ship it. It is for Unix.

mod advice;
mod args;
mod checkpoint;
mod child;
mod commands;
mod crontab;
mod echo;
mod exit;
mod output;
mod report;
mod serve;
mod signals;
mod time;

use std::ffi::OsString;

/// Runs the command line `args`, which starts with the program's name, and returns the exit status.
///
/// `relaunch` is the program and first arguments that lead back to this function in a new
/// process. This installs signal handlers and a `tracing` subscriber, so call it once, from `main`.
#[doc(hidden)]
pub fn main(args: Vec<OsString>, relaunch: Vec<OsString>) -> u8 {
    if args.get(1).is_some_and(|arg| arg == child::GUARD_ARGUMENT) {
        return child::guard();
    }
    echo::remember(&args);
    let result = args::parse(args.clone()).and_then(|cli| {
        output::install_log(cli.log_level());
        // Reading a duration can warn, and the first reading came before there was a log.
        let cli = args::parse(args).unwrap_or(cli);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let result = runtime.block_on(commands::dispatch(cli, relaunch));
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(|exit| {
        if let Some(message) = &exit.message {
            output::complain(message);
        }
        exit.status
    })
}
