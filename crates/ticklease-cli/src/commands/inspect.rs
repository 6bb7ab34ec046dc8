//! The subcommands that only report.

use std::time::Duration;

use serde_json::json;
use ticklease::{Client, Severity, format_duration};

use super::control::known_job;
use crate::{
    exit::{self, Result},
    output::{print, print_json, say},
    report,
};

pub(super) enum Format {
    Table,
    Json,
    Prometheus,
}

pub(super) async fn status(client: &Client, prefix: &str, format: Format) -> Result {
    let jobs = client.jobs(prefix).await?;
    if let Format::Prometheus = format {
        print(report::prometheus(client.namespace(), &jobs))?;
        return Ok(exit::OK);
    }
    let (leases, now) = (client.holders(prefix).await?, client.store_time().await?);
    match format {
        Format::Json => print_json(&json!({
            "store": client.store(), "namespace": client.namespace(), "store_time": now, "jobs": jobs, "leases": leases,
        }))?,
        _ => print(report::status(client, prefix, now, &jobs, &leases))?,
    }
    Ok(exit::OK)
}

pub(super) async fn check(client: &Client, name: &str, max_age: Duration) -> Result {
    let job = known_job(client, name).await?;
    let ended = job.last_success.as_ref().and_then(|run| run.ended);
    let is_recent = ended.is_some_and(|ended| {
        Duration::try_from(job.store_time.duration_since(ended)).unwrap_or_default() <= max_age
    });
    let last = ended.map_or("has never succeeded".into(), |ended| {
        format!("last succeeded {}", report::relative(ended, job.store_time))
    });
    if is_recent {
        say(format_args!("OK: {name:?} {last}"))?;
        return Ok(exit::OK);
    }
    let reasons: String = report::notes(&job).iter().map(|note| format!("; {note}")).collect();
    say(format_args!(
        "STALE: {name:?} {last}, and the limit is {}{reasons}",
        format_duration(max_age)
    ))?;
    Ok(exit::NO)
}

pub(super) async fn doctor(client: &Client, as_json: bool) -> Result {
    let findings = client.doctor().await?;
    match as_json {
        true => print_json(
            &json!({ "store": client.store(), "namespace": client.namespace(), "findings": findings }),
        )?,
        false => print(report::doctor(client, &findings))?,
    }
    Ok(if findings.iter().any(|finding| finding.severity == Severity::Error) {
        exit::STORE
    } else {
        exit::OK
    })
}
