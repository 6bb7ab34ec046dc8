//! The server's settings that bear on the guarantees.

use std::sync::Arc;

use sqlx::Connection;
use ticklease_core::{ErrorKind, Finding, Result, kit::Lane};

use crate::{
    call::Call,
    database::{Database, Source},
    error::SCHEMA_CURE,
    schema::{REVISION, Schema},
    wire::Wire,
};

pub(crate) async fn diagnose(database: &Arc<Database>) -> Result<Vec<Finding>> {
    let mut findings = match &database.source {
        Source::Url(server, _) => {
            let mut connection = server.connect().await?;
            let findings = settings(&mut Wire::Own(&mut connection), &database.schema).await?;
            let _ = connection.close().await;
            findings
        }
        Source::Service(borrower) => {
            let mut borrowed = borrower.get(Lane::Calls).await?;
            let findings =
                settings(&mut Wire::Lent(borrowed.connection()?), &database.schema).await?;
            borrowed.keep();
            findings
        }
    };
    // The lease that the doctor takes tries the other rights.
    findings.push(match database.run(Lane::Calls, &Call::purge()).await {
        Ok(_) => Finding::ok("rights", "the role may call the procedure and purge"),
        Err(error) if error.is_transient() => return Err(error),
        Err(error) => Finding::error("rights", error.message(), SCHEMA_CURE),
    });
    Ok(findings)
}

async fn settings(wire: &mut Wire<'_>, schema: &Schema) -> Result<Vec<Finding>> {
    // This fails inside a caller's transaction, which the last statement would commit.
    wire.execute("set transaction isolation level read committed").await?;
    let version = wire.text("select version()").await?;
    let product = if version.contains("MariaDB") { "MariaDB" } else { "MySQL" };
    let mut findings = vec![
        Finding::ok("server", format!("{product} {version}")),
        tables(wire, schema).await?,
        durability(wire).await?,
    ];
    findings.extend(replication(wire).await?);
    if setting(wire, "max_allowed_packet").await?.parse().is_ok_and(|bytes: u64| bytes < 4 << 20) {
        let problem = "max_allowed_packet is under 4 MB, so the largest writes fail";
        findings.push(Finding::warning("packets", problem, "set it to 16M or more"));
    }
    wire.execute("commit and no chain no release").await?;
    Ok(findings)
}

/// Empty if the server has no such variable, as each product and plug-in has its own.
async fn setting(wire: &mut Wire<'_>, name: &str) -> Result<String> {
    match wire.text(&format!("select coalesce(concat(@@global.{name}), '')")).await {
        Err(error) if error.message().contains("Unknown system variable") => Ok(String::new()),
        value => value,
    }
}

async fn is_on(wire: &mut Wire<'_>, name: &str) -> Result<bool> {
    Ok(["1", "ON"].contains(&setting(wire, name).await?.as_str()))
}

async fn tables(wire: &mut Wire<'_>, schema: &Schema) -> Result<Finding> {
    let found = schema.find(wire).await?;
    Ok(if found.tables < 2 || !found.has_procedure {
        let problem = format!(
            "a table or the procedure ticklease_r{REVISION} is missing, or this role may not use it"
        );
        Finding::error("schema", problem, SCHEMA_CURE)
    } else if found.transactional_tables < 2 {
        let problem =
            "a table is not in InnoDB, so it has no row locks and a key can have two holders";
        Finding::error("schema", problem, "alter ticklease's two tables with engine = InnoDB")
    } else {
        Finding::ok("schema", format!("revision {REVISION}, in the database {:?}", schema.name))
    })
}

async fn durability(wire: &mut Wire<'_>) -> Result<Finding> {
    let flush = setting(wire, "innodb_flush_log_at_trx_commit").await?;
    Ok(match flush.as_str() {
        "0" | "2" => Finding::warning(
            "durability",
            format!(
                "innodb_flush_log_at_trx_commit is {flush}: after a {} a tick can run again",
                if flush == "0" { "crash" } else { "power cut" }
            ),
            "set innodb_flush_log_at_trx_commit = 1",
        ),
        _ if is_on(wire, "log_bin").await? && setting(wire, "sync_binlog").await? != "1" => {
            Finding::warning(
                "durability",
                "sync_binlog is not 1: a power cut can undo the last grants, so a tick can run again",
                "set sync_binlog = 1",
            )
        }
        _ => Finding::ok("durability", "commits wait for the disk"),
    })
}

async fn replication(wire: &mut Wire<'_>) -> Result<Option<Finding>> {
    let warning = |problem, cure| Ok(Some(Finding::warning("replication", problem, cure)));
    let is_grouped = !setting(wire, "group_replication_group_name").await?.is_empty();
    if is_on(wire, "wsrep_on").await?
        || is_grouped && !is_on(wire, "group_replication_single_primary_mode").await?
    {
        return warning(
            "the cluster takes writes on several nodes, which share neither row locks nor a clock",
            "lead every client to the same node",
        );
    }
    if is_grouped {
        return Ok(Some(Finding::ok("replication", "a group with a single primary")));
    }
    if is_on(wire, "rpl_semi_sync_source_enabled").await?
        || is_on(wire, "rpl_semi_sync_master_enabled").await?
    {
        return warning(
            "semi-synchronous replication stops waiting for a replica after its timeout, and a failover can then forget the last grants",
            "raise that timeout and use the wait point AFTER_SYNC, or check the fence in the job's writes",
        );
    }
    // Only a role with the PROCESS right sees the replicas.
    let replicas = "select concat(count(*)) from information_schema.processlist where command like 'Binlog Dump%'";
    match wire.text(replicas).await {
        Ok(count) if count != "0" => warning(
            "commits do not wait for a replica: a failover can forget the last grants, so a tick can run twice",
            "use a group with a single primary, or check the fence in the job's writes",
        ),
        Err(error) if error.kind() == ErrorKind::Unavailable => Err(error),
        _ => Ok(None),
    }
}
