//! The deployment, as it bears on the guarantees.

use mongodb::bson::doc;
use ticklease_core::{Finding, Result};

use crate::{error::convert, link::Link};

pub(crate) async fn diagnose(link: Link) -> Result<Vec<Finding>> {
    let build = link.database.run_command(doc! { "buildInfo": 1 }).await.map_err(convert)?;
    let mut findings = vec![Finding::ok(
        "server",
        format!("MongoDB {}", build.get_str("version").unwrap_or_default()),
    )];
    findings.push(match link.has_transactions {
        true => Finding::ok("topology", "replicated: writes wait for a majority, and reads go to the primary"),
        false => Finding::warning(
            "topology",
            "a standalone server: jobs, single keys and elections work; leases on several keys and the ledger do not",
            "start mongod with --replSet and run rs.initiate(); one node is enough",
        ),
    });
    findings.extend(link.is_sharded.then(|| {
        Finding::warning(
            "routers",
            "leases expire by the clock of the mongos that is asked: if one is ahead of another, a key can have two holders for that long",
            "keep the clocks of all routers set with NTP, or use a replica set, or check the fence in the job's writes",
        )
    }));
    if link
        .collection
        .list_index_names()
        .await
        .is_ok_and(|names| !names.iter().any(|name| name == "purge_at_1"))
    {
        findings.push(Finding::warning(
            "purge",
            "the TTL index is missing, so the documents of one-off keys pile up",
            "run createIndex({purge_at: 1}, {expireAfterSeconds: 0, sparse: true}) on the collection",
        ));
    }
    Ok(findings)
}
