//! The cluster's state, as it bears on the guarantees.

use etcd_client::{AlarmAction, AlarmType, GetOptions, StatusResponse};
use futures_util::future::join_all;
use ticklease_core::{Finding, Result};

use crate::link::{Cluster, Link};

/// The default of `--quota-backend-bytes`. etcd 3.4 and 3.5 do not tell a client its quota.
const DEFAULT_QUOTA: i64 = 2 << 30;

pub(crate) async fn diagnose(cluster: &Cluster) -> Result<Vec<Finding>> {
    let link = cluster.connect().await?;
    let mut findings = vec![endpoints(cluster).await];
    let mut maintenance = link.client.maintenance_client();
    match (
        maintenance.status().await,
        maintenance.alarm(AlarmAction::Get, AlarmType::None, None).await,
    ) {
        (Ok(status), Ok(alarms)) => {
            let alarms: Vec<_> = alarms
                .alarms()
                .iter()
                .map(|member| format!("{:?}", member.alarm()).to_uppercase())
                .collect();
            findings.extend([version(status.version()), quota(&status), alarm(&alarms)]);
            findings.extend(compaction(&link, &status).await);
        }
        _ => findings.push(Finding::warning(
            "settings",
            "this user may not ask for the status, so the quota and the alarms are unknown",
            "run doctor once as root",
        )),
    }
    Ok(findings)
}

async fn endpoints(cluster: &Cluster) -> Finding {
    let config = &cluster.config;
    let tries = config.hosts.iter().map(|host| async move {
        let opened =
            tokio::time::timeout(config.timeout / 2, Link::open(config.clone(), host.clone()))
                .await;
        (!matches!(opened, Ok(Ok(_)))).then(|| host.to_string())
    });
    let down: Vec<String> =
        join_all(tries.collect::<Vec<_>>()).await.into_iter().flatten().collect();
    match down.is_empty() {
        true => Finding::ok("endpoints", "every endpoint in the URL answers"),
        false => Finding::warning(
            "endpoints",
            format!("no answer from {}", down.join(", ")),
            "bring them back, or correct the URL",
        ),
    }
}

fn version(version: &str) -> Finding {
    let numbers: Vec<u32> = version.split('.').filter_map(|number| number.parse().ok()).collect();
    match numbers[..] {
        [3, 4, 0..31] | [3, 5, 0..13] => Finding::warning(
            "server",
            format!("etcd {version}: a leader that stalls can revoke leases that were renewed"),
            "upgrade to the latest patch release, or check the fence in the job's writes",
        ),
        _ => Finding::ok("server", format!("etcd {version}")),
    }
}

fn quota(status: &StatusResponse) -> Finding {
    let (quota, which) = match status.db_size_quota() {
        quota @ 1.. => (quota, "its quota"),
        _ => (DEFAULT_QUOTA, "this etcd does not tell its quota, and the default"),
    };
    let size =
        format!("the database has {} MiB; {which} is {} MiB", status.db_size() >> 20, quota >> 20);
    match status.db_size() > quota / 5 * 4 {
        true => Finding::warning(
            "quota",
            size,
            "compact and defragment etcd, or raise --quota-backend-bytes",
        ),
        false => Finding::ok("quota", size),
    }
}

fn alarm(alarms: &[String]) -> Finding {
    match alarms {
        [] => Finding::ok("alarms", "none"),
        _ => Finding::error(
            "alarms",
            format!("{} is raised, so nothing can be acquired", alarms.join(", ")),
            "compact and defragment etcd, then run etcdctl alarm disarm",
        ),
    }
}

/// Each tick adds revisions, and by default etcd keeps them all.
async fn compaction(link: &Link, status: &StatusResponse) -> Option<Finding> {
    let revision = status.header()?.revision();
    let oldest = link
        .kv
        .clone()
        .get(link.layout().format.as_str(), Some(GetOptions::new().with_revision(1)))
        .await;
    (oldest.is_ok() && revision > 100_000).then(|| {
        Finding::warning(
            "compaction",
            format!("none of {revision} revisions was ever compacted, so the database grows until its quota stops writes"),
            "start etcd with --auto-compaction-retention=1h",
        )
    })
}
