//! The server's settings that bear on the guarantees.

use sqlx::Connection;
use ticklease_core::{Finding, Result, kit::Lane};

use crate::{
    database::{Database, Source},
    error::SCHEMA_CURE,
    schema,
    server::Server,
    standby,
    wire::Wire,
};

pub(crate) async fn diagnose(database: &Database) -> Result<Vec<Finding>> {
    let schema = &database.config.schema;
    match &database.source {
        Source::Url(server, _) => {
            let mut connection = server.connect().await?.connection;
            let deafness = (!standby::can_hear_warnings()).then_some(LOGS_THROUGH_LOG);
            let mut findings = settings(&mut connection, schema, deafness).await?;
            let _ = connection.close().await;
            findings.push(pooler(server).await?);
            findings.extend(server.findings());
            Ok(findings)
        }
        Source::Service(pool) => {
            let mut borrowed = pool.borrower.get(Lane::Calls).await?;
            let mut wire = pool.wire(&mut borrowed)?;
            let mut findings = settings(&mut wire, schema, Some(THROUGH_A_POOL)).await?;
            borrowed.keep();
            findings.push(Finding::ok("pooler", "through the service's own pool; waiters poll"));
            Ok(findings)
        }
    }
}

/// Why a client does not hear the server's warnings, and the cure.
type Deafness = (&'static str, &'static str);

const LOGS_THROUGH_LOG: Deafness =
    ("this program logs through `log` alone", "install a tracing subscriber");
const THROUGH_A_POOL: Deafness = ("this client works through the service's pool", "connect by URL");

async fn settings(
    connection: &mut dyn Wire,
    schema: &str,
    deafness: Option<Deafness>,
) -> Result<Vec<Finding>> {
    let version = setting(connection, "server_version").await?;
    let mut findings = vec![
        Finding::ok("server", format!("PostgreSQL {version}")),
        revision(connection, schema).await?,
        rights(connection, schema).await?,
        durability(connection).await?,
    ];
    findings.extend(replication(connection, deafness).await?);
    Ok(findings)
}

async fn setting(connection: &mut dyn Wire, name: &str) -> Result<String> {
    connection.text(&format!("select current_setting('{name}')")).await
}

async fn pooler(server: &Server) -> Result<Finding> {
    Ok(match server.own_session().await? {
        Some(_) => Finding::ok("pooler", "no transaction pooler; waiters are woken by NOTIFY"),
        None => Finding::warning(
            "pooler",
            "behind a transaction pooler: every guarantee holds, but waiters poll and release=disconnect is refused",
            "connect to Postgres directly if a waiter must get a key within milliseconds",
        ),
    })
}

async fn revision(connection: &mut dyn Wire, schema: &str) -> Result<Finding> {
    let (known, found) = (schema::REVISION, schema::find(connection, schema).await?);
    let Some(found) = found.map(|found| found.revision) else {
        return Ok(Finding::error("schema", "the tables are missing", SCHEMA_CURE));
    };
    let query = format!(
        "select proname from pg_catalog.pg_proc
         where pronamespace = '\"{schema}\"'::regnamespace and has_function_privilege(oid, 'execute')"
    );
    let usable = connection.texts(&query).await?;
    let missing: Vec<_> =
        schema::functions(found).filter(|name| !usable.iter().any(|it| it == name)).collect();
    let query = format!(
        "select proowner::regrole::text from pg_catalog.pg_proc
         where oid = to_regproc('\"{schema}\".ticklease_v1_catch_up')
           and not has_sequence_privilege(proowner, '\"{schema}\".ticklease_numbers', 'update')"
    );
    let powerless = connection.texts(&query).await?.pop();
    Ok(if !missing.is_empty() {
        let message = format!("{} is missing, or this role may not call it", missing.join(", "));
        Finding::error("schema", message, SCHEMA_CURE)
    } else if found < known {
        let message = format!(
            "revision {found}, and this release has {known}: it works without the later fixes, \
             so fences can restart if the rows move to another server"
        );
        Finding::warning("schema", message, SCHEMA_CURE)
    } else if let Some(owner) = powerless {
        let message = format!(
            "revision {found}, but the tables' owner {owner} may not set the sequence, \
             so fences can restart if the rows move to another server"
        );
        Finding::warning("schema", message, SCHEMA_CURE)
    } else {
        Finding::ok("schema", format!("revision {found}"))
    })
}

async fn rights(connection: &mut dyn Wire, schema: &str) -> Result<Finding> {
    let query = format!(
        "select p || ' on ticklease_entries' from unnest(array['select', 'insert', 'update', 'delete']) p
         where not has_table_privilege('\"{schema}\".ticklease_entries', p)
         union all select 'usage on ticklease_numbers'
         where not has_sequence_privilege('\"{schema}\".ticklease_numbers', 'usage, update')"
    );
    let missing = connection.texts(&query).await?;
    Ok(if missing.is_empty() {
        Finding::ok("rights", "the role has every right it needs")
    } else {
        Finding::error(
            "rights",
            format!("the role lacks {}", missing.join(", ")),
            "run the grants at the top of `ticklease schema`",
        )
    })
}

async fn durability(connection: &mut dyn Wire) -> Result<Finding> {
    if setting(connection, "fsync").await? == "off" {
        return Ok(Finding::warning(
            "durability",
            "fsync is off: after a power cut a tick can run again and fences can go back",
            "set fsync = on",
        ));
    }
    Ok(match setting(connection, "synchronous_commit").await?.as_str() {
        "off" => Finding::ok(
            "durability",
            "synchronous_commit is off; ticklease turns it on for its own commits",
        ),
        _ => Finding::ok("durability", "commits wait for the disk"),
    })
}

async fn replication(
    connection: &mut dyn Wire,
    deafness: Option<Deafness>,
) -> Result<Option<Finding>> {
    if connection.texts("select 1 from pg_stat_replication").await?.is_empty() {
        return Ok(None);
    }
    let query = "select (current_setting('synchronous_standby_names') <> ''
                 and current_setting('synchronous_commit') <> 'local')::text";
    Ok(Some(match (connection.text(query).await?.as_str(), deafness) {
        ("true", Some((cause, cure))) => Finding::warning(
            "replication",
            format!(
                "commits wait for a standby, but {cause}, and so does not notice if such a wait is cancelled"
            ),
            format!("{cure}, or check the fence in the job's writes"),
        ),
        ("true", None) => Finding::ok("replication", "commits wait for a standby"),
        _ => Finding::warning(
            "replication",
            "commits do not wait for a standby: a failover can forget the last grants, so a tick can run twice",
            "set synchronous_standby_names and synchronous_commit = on, or check the fence in the job's writes",
        ),
    }))
}
