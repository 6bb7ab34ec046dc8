//! The server's settings that bear on the guarantees.

use sqlx::{Connection, PgConnection};
use ticklease_core::{Finding, Result};

use crate::{error::SCHEMA_CURE, schema, server::Server, sql, standby};

pub(crate) async fn diagnose(server: &Server) -> Result<Vec<Finding>> {
    let mut connection = server.connect().await?.connection;
    let version = sql::text(&mut connection, "show server_version").await?;
    let mut findings = vec![
        Finding::ok("server", format!("PostgreSQL {version}")),
        revision(&mut connection, &server.config.schema).await?,
        rights(&mut connection, &server.config.schema).await?,
        durability(&mut connection).await?,
    ];
    findings.extend(replication(&mut connection).await?);
    let _ = connection.close().await;
    findings.push(match server.own_session().await? {
        Some(_) => Finding::ok("pooler", "no transaction pooler; waiters are woken by NOTIFY"),
        None => Finding::warning(
            "pooler",
            "behind a transaction pooler: every guarantee holds, but waiters poll and release=disconnect is refused",
            "connect to Postgres directly if a waiter must get a key within milliseconds",
        ),
    });
    Ok(findings)
}

async fn revision(connection: &mut PgConnection, schema: &str) -> Result<Finding> {
    let (known, found) = (schema::REVISION, schema::find(connection, schema).await?);
    let Some(found) = found.map(|found| found.revision) else {
        return Ok(Finding::error("schema", "the tables are missing", SCHEMA_CURE));
    };
    let query = format!(
        "select proname from pg_catalog.pg_proc
         where pronamespace = '\"{schema}\"'::regnamespace and has_function_privilege(oid, 'execute')"
    );
    let usable = sql::texts(&mut *connection, query).await?;
    let missing: Vec<_> =
        schema::functions(found).filter(|name| !usable.iter().any(|it| it == name)).collect();
    let query = format!(
        "select proowner::regrole::text from pg_catalog.pg_proc
         where oid = to_regproc('\"{schema}\".ticklease_v1_catch_up')
           and not has_sequence_privilege(proowner, '\"{schema}\".ticklease_numbers', 'update')"
    );
    let powerless = sql::texts(connection, query).await?.pop();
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

async fn rights(connection: &mut PgConnection, schema: &str) -> Result<Finding> {
    let query = format!(
        "select p || ' on ticklease_entries' from unnest(array['select', 'insert', 'update', 'delete']) p
         where not has_table_privilege('\"{schema}\".ticklease_entries', p)
         union all select 'usage on ticklease_numbers'
         where not has_sequence_privilege('\"{schema}\".ticklease_numbers', 'usage, update')"
    );
    let missing = sql::texts(connection, query).await?;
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

async fn durability(connection: &mut PgConnection) -> Result<Finding> {
    if sql::text(&mut *connection, "show fsync").await? == "off" {
        return Ok(Finding::warning(
            "durability",
            "fsync is off: after a power cut a tick can run again and fences can go back",
            "set fsync = on",
        ));
    }
    Ok(match sql::text(connection, "show synchronous_commit").await?.as_str() {
        "off" => Finding::ok(
            "durability",
            "synchronous_commit is off; ticklease turns it on for its own commits",
        ),
        _ => Finding::ok("durability", "commits wait for the disk"),
    })
}

async fn replication(connection: &mut PgConnection) -> Result<Option<Finding>> {
    if sql::texts(&mut *connection, "select 1 from pg_stat_replication").await?.is_empty() {
        return Ok(None);
    }
    let query = "select current_setting('synchronous_standby_names') <> ''
                 and current_setting('synchronous_commit') <> 'local'";
    Ok(Some(match sql::text(connection, query).await?.as_str() {
        "t" if !standby::can_hear_warnings() => Finding::warning(
            "replication",
            "commits wait for a standby, but this program logs through `log` alone, and so does not notice if such a wait is cancelled",
            "install a tracing subscriber, or check the fence in the job's writes",
        ),
        "t" => Finding::ok("replication", "commits wait for a standby"),
        _ => Finding::warning(
            "replication",
            "commits do not wait for a standby: a failover can forget the last grants, so a tick can run twice",
            "set synchronous_standby_names and synchronous_commit = on, or check the fence in the job's writes",
        ),
    }))
}
