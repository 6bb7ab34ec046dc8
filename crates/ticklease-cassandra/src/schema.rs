//! The table. Its keyspace is the operator's to make, who alone knows how to replicate it.

use std::{collections::BTreeMap, time::Duration};

use ticklease_core::{Error, ErrorKind, Result};
use tokio::time::{Instant, sleep};

use crate::{config::Config, error, node::Node};

fn create_table(config: &Config) -> String {
    include_str!("schema.cql").replace("{table}", &config.qualified_table())
}

/// What `ticklease schema` prints.
pub(crate) fn script(config: &Config) -> String {
    format!(
        "-- The keyspace must exist. The role that ticklease logs in as then needs:\n\
         --   GRANT SELECT ON {table} TO app;\n\
         --   GRANT MODIFY ON {table} TO app;\n{}",
        create_table(config),
        table = config.qualified_table(),
    )
}

/// A keyspace's settings, as `CREATE KEYSPACE` has them.
pub(crate) struct Keyspace {
    pub(crate) replication: BTreeMap<String, String>,
    pub(crate) durable_writes: bool,
}

pub(crate) async fn keyspace(node: &Node, config: &Config) -> Result<Keyspace> {
    let keyspace = &config.keyspace;
    let statement =
        "SELECT keyspace_name, replication, durable_writes FROM system_schema.keyspaces";
    let mut all = node.query::<(String, BTreeMap<String, String>, bool)>(statement).await?;
    let found = all.extract_if(.., |(name, ..)| name == keyspace).next();
    let (_, replication, durable_writes) = found.ok_or_else(|| {
        if let Some((name, ..)) = all.iter().find(|(name, ..)| name.eq_ignore_ascii_case(keyspace))
        {
            return Error::invalid(format!(
                "the keyspace {keyspace:?} does not exist, but {name:?} does; write its name in \
                 double quotes in the URL, which keep its capitals"
            ));
        }
        Error::invalid(format!(
            "the keyspace {keyspace:?} does not exist; name another in the URL, or run \
             CREATE KEYSPACE \"{keyspace}\" WITH replication = \
             {{'class': 'NetworkTopologyStrategy', 'replication_factor': 3}}"
        ))
    })?;
    Ok(Keyspace { replication, durable_writes })
}

/// Creates the table if it is missing. It looks first, since even `IF NOT EXISTS` needs the right.
pub(crate) async fn ensure(node: &Node, config: &Config) -> Result<()> {
    // `system_schema` would list a table that another client is creating before it can be used.
    let probe = || async {
        let prepared = node.session.prepare(format!("SELECT * FROM {}", config.qualified_table()));
        prepared.await.map(drop).map_err(error::of_preparing)
    };
    match once_served(config, probe).await {
        Err(error) if error.kind() == ErrorKind::IncompatibleStore => {}
        found => return found,
    }
    create(node, config).await?;
    once_served(config, probe).await
}

async fn create(node: &Node, config: &Config) -> Result<()> {
    let Config { keyspace, table, .. } = config;
    self::keyspace(node, config).await?;
    match node.session.query_unpaged(create_table(config), ()).await.map_err(error::of_execution) {
        Err(error) if error.kind() == ErrorKind::Auth => {
            Err(error.context(format_args!("the table {keyspace}.{table} is missing")))
        }
        created => created.map(drop),
    }
}

/// Repeats a first use of the table while it fails. A node knows of a new table a moment before it
/// can serve it, and the other nodes learn of it later still.
pub(crate) async fn once_served<T, F: Future<Output = Result<T>>>(
    config: &Config,
    first_use: impl Fn() -> F,
) -> Result<T> {
    let began = Instant::now();
    loop {
        match first_use().await {
            Err(error) if error.is_transient() && began.elapsed() < config.timeout / 2 => {
                sleep(Duration::from_millis(100)).await;
            }
            result => return result,
        }
    }
}
