//! The server's settings that bear on the guarantees.

use redis::InfoDict;
use ticklease_core::{Finding, Result};

use crate::{connection::subscribe, server::Server, tls::Tls};

pub(crate) async fn diagnose(server: &Server) -> Result<Vec<Finding>> {
    let mut link = server.connect().await?;
    let channel = format!("{}freed", server.config.prefix);
    let mut findings = match redis::cmd("INFO").query_async::<InfoDict>(&mut *link.connection).await
    {
        Ok(info) => {
            let mut ask = redis::cmd("CONFIG");
            let fsync = ask
                .arg("GET")
                .arg("appendfsync")
                .query_async::<(String, String)>(&mut *link.connection)
                .await;
            settings(&info, fsync.ok().map(|(_, policy)| policy), server.config.replicas)
        }
        Err(_) => vec![Finding::warning(
            "settings",
            "this user may not run INFO, so eviction and persistence are unknown",
            "run doctor once as a user with +info and +config|get",
        )],
    };
    let may_publish =
        redis::cmd("PUBLISH").arg(&channel).arg("").exec_async(&mut *link.connection).await.is_ok();
    let subscription = subscribe(&server.config, &link.host, &server.config.login, &channel);
    findings.push(match may_publish && subscription.await.is_ok() {
        true => Finding::ok("wakeups", "waiters are woken by pub/sub"),
        false => Finding::warning(
            "wakeups",
            "this user may not use the namespace's channel, so waiters poll",
            "give the user &ticklease:* +publish +subscribe +ping",
        ),
    });
    findings.extend(server.config.tls.as_ref().and_then(Tls::finding));
    Ok(findings)
}

fn settings(info: &InfoDict, fsync: Option<String>, awaited_replicas: usize) -> Vec<Finding> {
    let text = |name| info.get::<String>(name).unwrap_or_default();
    let server = match text("valkey_version") {
        version if version.is_empty() => format!("Redis {}", text("redis_version")),
        version => format!("Valkey {version}"),
    };
    let mut findings = vec![Finding::ok("server", server)];
    findings.push(match text("maxmemory_policy") {
        policy if policy.starts_with("allkeys") => Finding::warning(
            "eviction",
            format!("maxmemory-policy is {policy}: when memory is full, leases and the record of past ticks can vanish"),
            "set maxmemory-policy to noeviction or a volatile-* policy, or use another server",
        ),
        policy => Finding::ok("eviction", format!("maxmemory-policy is {policy}, which spares ticklease's keys")),
    });
    const CURE: &str =
        "set appendonly yes and appendfsync always, or check the fence in the job's writes";
    let forgets = |what: &str| {
        Finding::warning("persistence", format!("{what}, so a tick can run twice"), CURE)
    };
    findings.push(match (text("aof_enabled") == "1", fsync.as_deref()) {
        (true, Some("always")) => {
            Finding::ok("persistence", "every write is on disk before it is acknowledged")
        }
        (true, Some(policy)) => {
            forgets(&format!("appendfsync is {policy}: a power cut forgets the last grants"))
        }
        (true, None) => forgets(
            "appendfsync cannot be read: unless it is always, a power cut forgets the last grants",
        ),
        (false, _) => {
            forgets("there is no append-only file: a restart forgets leases and past ticks")
        }
    });
    match info.get::<usize>("connected_slaves").unwrap_or(0) {
        0 => {}
        replicas if replicas > awaited_replicas => findings.push(Finding::warning(
            "replication",
            format!("writes wait for {awaited_replicas} of {replicas} replicas: a failover can forget the last grants"),
            format!("add replicas={replicas} to the URL, or check the fence in the job's writes"),
        )),
        _ => findings.push(Finding::ok("replication", "writes wait for every replica")),
    }
    findings
}
