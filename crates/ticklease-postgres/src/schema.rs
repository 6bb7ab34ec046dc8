//! Checks the schema, creates it if it is missing, and brings its functions up to date.
//!
//! The *format* says what the tables mean, and a client refuses one that it does not know. The
//! *revision* numbers the functions. Each keeps those of every earlier one, with their arguments
//! and answers, so any client works on any revision. No revision changes a table: that would lock
//! it, and stop logical replication of the whole database.
//!
//! 1. The tables, and the functions for the six operations.
//! 2. Numbers follow the clock, and pages are bounded in bytes.

use std::time::Duration;

use ticklease_core::{Error, Result};

use crate::{
    config::Config,
    sql,
    wire::{Query, Wire},
};

const FORMAT: u32 = 1;

pub(crate) const REVISION: u32 = 2;
/// The first revision with `ticklease_v1_page`.
pub(crate) const WITH_PAGES: u32 = 2;

/// The functions that the first revision lacks, each with the one that added it.
const ADDED: [(u32, &str); 4] = [
    (2, "ticklease_revision"),
    (2, "ticklease_v1_catch_up"),
    (2, "ticklease_v1_number"),
    (WITH_PAGES, "ticklease_v1_page"),
];

/// Serialises set-up, since concurrent `create` statements fail. No job takes this lock, and
/// neither does a client that finds the schema up to date.
const SETUP_LOCK: i64 = i64::from_be_bytes(*b"tickleas");

const TABLES: &str = include_str!("sql/tables.sql");

const FUNCTIONS: [&str; 6] = [
    include_str!("sql/guard.sql"),
    include_str!("sql/helpers.sql"),
    include_str!("sql/numbers.sql"),
    include_str!("sql/operations.sql"),
    include_str!("sql/merged.sql"),
    include_str!("sql/revision.sql"),
];

/// The SQL that creates everything in `schema`, or upgrades it. It can be run again.
pub(crate) fn script(schema: &str) -> String {
    fill(&[TABLES, &FUNCTIONS.join("\n")].join("\n"), schema)
}

fn fill(template: &str, schema: &str) -> String {
    template
        .replace("@schema@", &format!("\"{schema}\""))
        .replace("@schema_name@", schema)
        .replace("@revision@", &REVISION.to_string())
}

/// The names of the functions that a schema at `revision` must have.
pub(crate) fn functions(revision: u32) -> impl Iterator<Item = &'static str> {
    let is_later =
        move |name: &str| ADDED.iter().any(|(since, added)| *since > revision && *added == name);
    let lines = FUNCTIONS.into_iter().flat_map(str::lines);
    lines
        .filter_map(|line| {
            line.strip_prefix("create or replace function @schema@.")?.split('(').next()
        })
        .filter(move |name| !is_later(name))
}

/// What the catalog says of a schema that has the tables.
pub(crate) struct Found {
    pub(crate) revision: u32,
    may_upgrade: bool,
}

/// It reads the catalog alone, so that it needs no right and waits for no lock.
pub(crate) async fn find(connection: &mut dyn Wire, schema: &str) -> Result<Option<Found>> {
    let row = connection.text(&fill(include_str!("sql/find.sql"), schema)).await?;
    Ok(row.split_once(' ').map(|(revision, may_upgrade)| Found {
        revision: revision.parse().unwrap_or(1),
        may_upgrade: may_upgrade == "true",
    }))
}

/// Returns the revision that the schema then has.
pub(crate) async fn ensure(connection: &mut dyn Wire, config: &Config) -> Result<u32> {
    let schema = &config.schema;
    let Some(found) = find(connection, schema).await? else {
        let created = set_up(connection, config, config.timeout).await;
        let revision = created.map_err(|error| {
            error.context("ticklease's tables are missing and cannot be created")
        })?;
        return check_format(connection, config).await.map(|()| revision);
    };
    check_format(connection, config).await?;
    if found.revision >= REVISION || !found.may_upgrade {
        return Ok(found.revision);
    }
    // The client works without the upgrade, so it waits for nobody for long.
    match set_up(connection, config, config.lock_wait()).await {
        Ok(revision) => Ok(revision),
        Err(error) => {
            tracing::warn!(
                schema,
                "the schema stays at revision {} for now: {error}",
                found.revision
            );
            connection.script("rollback").await.map(|()| found.revision)
        }
    }
}

/// Creates or upgrades the schema, unless another client was quicker.
async fn set_up(connection: &mut dyn Wire, config: &Config, lock_wait: Duration) -> Result<u32> {
    let begin = sql::begin(lock_wait, config.timeout);
    connection.script(&format!("{begin}; select pg_advisory_xact_lock({SETUP_LOCK})")).await?;
    let (statements, revision) = match find(connection, &config.schema).await? {
        None => (script(&config.schema), REVISION),
        Some(found) if found.revision < REVISION => {
            (fill(&FUNCTIONS.join("\n"), &config.schema), REVISION)
        }
        Some(found) => (String::new(), found.revision),
    };
    connection.script(&(statements + "commit")).await?;
    tracing::info!(schema = config.schema, "the schema is at revision {revision}");
    Ok(revision)
}

async fn check_format(connection: &mut dyn Wire, config: &Config) -> Result<()> {
    let schema = &config.schema;
    let select = format!("select format from \"{schema}\".ticklease_store");
    let query = Query::Tables { settings: "", select };
    match connection.transact("", config.timeout / 2, &query).await?.concat().parse() {
        Ok(FORMAT) => Ok(()),
        Ok(format) => {
            Err(Error::unknown_format(format_args!("the schema {schema}"), format, FORMAT))
        }
        Err(_) => Err(Error::damaged("the table ticklease_store", "it names no format")),
    }
}
