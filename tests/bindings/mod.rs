//! Runs each binding's own tests, with the servers that they need. `make build` builds them.

mod c_pool;
mod generated;
mod limited;
mod side_by_side;
mod suites;

use std::path::PathBuf;

use tokio::process::Command;

use crate::support::{cli::Shell, process::checkout};

fn built_in(folder: &str, name: &str) -> PathBuf {
    let program = checkout().join(folder).join(name);
    assert!(program.exists(), "{folder}/{name} is not built; run `make build`");
    program
}

pub fn built_c(name: &str) -> PathBuf {
    built_in("target/c-tests", name)
}

/// An interpreter that imports the checkout's package.
pub fn python(shell: &Shell) -> Command {
    let mut python = shell.program(built_in(".tools/python/bin", "python"));
    python.env("PYTHONPATH", checkout().join("python"));
    python
}
