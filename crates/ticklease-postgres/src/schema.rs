//! Checks the schema, creates it if it is missing, and brings its functions up to date.
//!
//! The *format* says what the tables mean, and a client refuses one that it does not know. The
//! *revision* numbers the functions. Each keeps those of every earlier one, with their arguments
//! and answers, so any client works on any revision. No revision changes a table: that would lock
//! it, and stop logical replication of the whole database.
//!
//! 1. The tables, and the functions for the six operations.
//! 2. Numbers follow the clock, pages are bounded in bytes, and one lease has cheaper functions.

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
/// The first revision with the functions of `single.sql`.
pub(crate) const WITH_SINGLES: u32 = 2;

/// The functions that the first revision lacks, each with the one that added it.
const ADDED: [(u32, &str); 6] = [
    (2, "ticklease_revision"),
    (2, "ticklease_v1_catch_up"),
    (2, "ticklease_v1_number"),
    (WITH_PAGES, "ticklease_v1_page"),
    (WITH_SINGLES, "ticklease_v1_acquire_one"),
    (WITH_SINGLES, "ticklease_v1_release_one"),
];

/// Serialises set-up, since concurrent `create` statements fail. No job takes this lock, and
/// neither does a client that finds the schema up to date.
const SETUP_LOCK: i64 = i64::from_be_bytes(*b"tickleas");

const FIND: &str = include_str!("sql/find.sql");
const TABLES: &str = include_str!("sql/tables.sql");

const FUNCTIONS: [&str; 7] = [
    include_str!("sql/guard.sql"),
    include_str!("sql/helpers.sql"),
    include_str!("sql/numbers.sql"),
    include_str!("sql/operations.sql"),
    include_str!("sql/merged.sql"),
    include_str!("sql/single.sql"),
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

impl Found {
    fn parse(row: &str) -> Option<Self> {
        let (revision, may_upgrade) = row.split_once(' ')?;
        Some(Self { revision: revision.parse().unwrap_or(1), may_upgrade: may_upgrade == "true" })
    }

    fn is_to_upgrade(&self) -> bool {
        self.revision < REVISION && self.may_upgrade
    }
}

/// It reads the catalog alone, so that it needs no right and waits for no lock.
pub(crate) async fn find(connection: &mut dyn Wire, schema: &str) -> Result<Option<Found>> {
    Ok(Found::parse(&connection.text(&fill(FIND, schema)).await?))
}

/// What [`ensure`] asks of a schema that is ready, as statements that can follow others in one
/// round trip. They fail if the tables are missing.
pub(crate) fn survey(config: &Config) -> String {
    let (schema, wait) = (&config.schema, sql::lock_timeout(config.timeout / 2));
    format!("{}; {wait}; {}", fill(FIND, schema), select_format(schema))
}

/// The revision, if the outcome of a [`survey`] leaves nothing for [`ensure`] to do or to explain.
pub(crate) fn revision_if_ready(surveyed: Result<Vec<String>>) -> Result<Option<u32>> {
    match surveyed.as_deref() {
        Ok([found, format]) if format.parse() == Ok(FORMAT) => {
            Ok(Found::parse(found).filter(|it| !it.is_to_upgrade()).map(|it| it.revision))
        }
        Err(error) if error.is_transient() => Err(error.clone()),
        _ => Ok(None),
    }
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
    if !found.is_to_upgrade() {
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

fn select_format(schema: &str) -> String {
    format!("select format from \"{schema}\".ticklease_store")
}

async fn check_format(connection: &mut dyn Wire, config: &Config) -> Result<()> {
    let schema = &config.schema;
    let query = Query::Tables { settings: "", select: select_format(schema) };
    match connection.transact("", config.timeout / 2, &query).await?.concat().parse() {
        Ok(FORMAT) => Ok(()),
        Ok(format) => {
            Err(Error::unknown_format(format_args!("the schema {schema}"), format, FORMAT))
        }
        Err(_) => Err(Error::damaged("the table ticklease_store", "it names no format")),
    }
}
