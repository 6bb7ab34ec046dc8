//! Real processes on real servers, under one fault after another. A round meets each fault once.
//! Rounds go on until each guarantee has been put to the test, and for `STORM_SECONDS`.

use std::{collections::BTreeMap, time::Instant};

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use serde_json::json;
use ticklease::LedgerOptions;
use tokio::{runtime::Handle, task::block_in_place, time::sleep};

use super::{
    expiry,
    history::{self, Findings},
    sites::{self, Site},
};
use crate::support::{cli::*, proxy::Proxy, *};

const REPLICAS: usize = 3;

/// What an upheaval has of the replicas.
pub struct Replicas<'a> {
    /// Each one's proxies, in the order of the site's ports.
    pub proxies: &'a [Vec<Proxy>],
    /// The first one's URL.
    pub url: &'a str,
    shell: &'a Shell,
}

impl Replicas<'_> {
    /// Blocks until each job has had another tick.
    pub fn await_ticks(&self) {
        Handle::current().block_on(await_ticks(self.shell));
    }
}

fn ticks(shell: &Shell, job: &str) -> usize {
    shell.lines("history").iter().filter(|line| line.starts_with(&format!("tick {job} "))).count()
}

async fn await_ticks(shell: &Shell) {
    let before = ["once", "twice"].map(|job| (job, ticks(shell, job)));
    // MongoDB keeps a dead client's transaction, and with it the keys, for a minute.
    let end = Instant::now() + 3 * PATIENCE;
    while before.iter().any(|(job, count)| ticks(shell, job) == *count) {
        assert!(Instant::now() < end, "the ticks did not resume");
        sleep(ms(100)).await;
    }
}

/// The site's URL, through new proxies.
async fn proxied(mut url: String, ports: &[u16]) -> (String, Vec<Proxy>) {
    let mut proxies = Vec::new();
    for (n, port) in ports.iter().enumerate() {
        proxies.push(Proxy::to(*port).await);
        url = url.replace(&format!("{{{n}}}"), &format!("127.0.0.1:{}", proxies[n].port));
    }
    (url, proxies)
}

async fn storm(name: &str, site: impl FnOnce() -> Site) -> Findings {
    let _place = BUSY.acquire().await;
    let Site { url, ports, mut upheaval, pools } = block_in_place(site);
    let (urls, proxies): (Vec<_>, Vec<_>) =
        join_all((0..REPLICAS).map(|_| proxied(url.clone(), &ports))).await.into_iter().unzip();
    let store = Store::at(Kind::of(&url), urls[0].clone());
    let (shell, operator) = (Shell::new(Some(&store)), store.client().await);
    let ledger = operator.ledger("ledger", LedgerOptions::new()).unwrap();
    operator.pause("paused").await.unwrap();
    let has_ledger = store.kind.has(Trait::MultiKey);
    assert!(!has_ledger || ledger.tombstone("down", b"kept").await.unwrap());
    operator.close().await.unwrap();

    let start = |n: usize| {
        shell
            .program(built("replica"))
            .arg("witness")
            .env("TICKLEASE_URL", &urls[n])
            .envs((n < pools).then_some(("THROUGH_A_POOL", "1")))
            .spawn()
            .unwrap()
    };
    let mut replicas: [_; REPLICAS] = std::array::from_fn(start);
    await_ticks(&shell).await;
    let mut plan = vec!["kill", "stop"];
    plan.extend(["reset", "delay", "silence"].iter().filter(|_| !ports.is_empty()));
    plan.extend(upheaval.is_some().then_some("upheaval"));
    let time = std::env::var("STORM_SECONDS").map_or(secs(0), |text| secs(text.parse().unwrap()));
    let (began, mut faults) = (Instant::now(), BTreeMap::<&str, usize>::new());
    let has_met_everything = || {
        let counts = history::check(&shell.lines("history")).counts;
        let has_all = |names: &[&str]| names.iter().all(|name| counts.contains_key(name));
        has_all(&["ticks", "takeovers", "checkpoints"])
            && (!has_ledger || has_all(&["pins", "swept"]))
    };
    while faults.is_empty() || began.elapsed() < time || !has_met_everything() {
        assert!(began.elapsed() < time + 5 * PATIENCE, "the history has too little to check");
        fastrand::shuffle(&mut plan);
        for mut fault in plan.clone() {
            let (victim, span) = (fastrand::usize(..REPLICAS), ms(fastrand::u64(1000..3500)));
            // Mostly one replica is cut off while the others go on, and sometimes all are.
            let cut = if fastrand::u8(..4) == 0 { 0..REPLICAS } else { victim..victim + 1 };
            let links = || proxies[cut.clone()].iter().flatten();
            match fault {
                "kill" => {
                    let mut old = std::mem::replace(&mut replicas[victim], start(victim));
                    if let Some(status) = old.try_wait().unwrap() {
                        panic!("a replica ended with {status}: {}", finish(old).await.stderr);
                    }
                }
                "stop" => {
                    signal(&replicas[victim], Signal::SIGSTOP);
                    sleep(span).await;
                    signal(&replicas[victim], Signal::SIGCONT);
                }
                "reset" => links().for_each(Proxy::reset),
                "delay" => {
                    links().for_each(|proxy| proxy.delay_by_up_to(ms(1500)));
                    sleep(span).await;
                    links().for_each(|proxy| proxy.delay_by_up_to(ms(0)));
                }
                "silence" => {
                    links().for_each(Proxy::silence_all);
                    sleep(span).await;
                    links().for_each(Proxy::silence_open);
                }
                _ => {
                    let replicas = Replicas { proxies: &proxies, url: &urls[0], shell: &shell };
                    fault = block_in_place(|| upheaval.as_mut().unwrap()(&replicas));
                }
            }
            *faults.entry(fault).or_default() += 1;
            sleep(ms(fastrand::u64(200..2000))).await;
        }
    }

    await_ticks(&shell).await;
    for mut replica in replicas {
        replica.start_kill().unwrap();
        assert_eq!(finish(replica).await.status, -1, "a replica ended by itself");
    }
    let operator = store.client().await;
    let overdue = expiry::overdue_keys(&operator).await;
    let mut findings = history::check(&shell.lines("history"));
    if overdue > 0 {
        findings.violations.insert("a key held past its TTL", overdue);
    }
    let ledger = operator.ledger("ledger", LedgerOptions::new()).unwrap();
    if has_ledger && ledger.get("down", b"kept").await.unwrap().is_none() {
        findings.violations.insert("a live tombstone deleted", 1);
    }
    if operator.job_status("paused").await.unwrap().is_none_or(|job| job.paused.is_none()) {
        findings.violations.insert("a pause undone", 1);
    }
    operator.close().await.unwrap();
    let Findings { violations, counts } = &findings;
    print_counts(
        json!({ "name": name, "faults": faults, "checked": counts, "violations": violations }),
    );
    findings
}

async fn assert_guarantees_hold(name: &str, site: impl FnOnce() -> Site) {
    let findings = storm(name, site).await;
    assert!(findings.violations.is_empty(), "{findings:?}");
}

mod the_guarantees_hold_on {
    use super::{assert_guarantees_hold, sites};

    // The replicas also compete for several keys at once, and for a ledger.
    each_store!(
        [Shared, MultiKey]
            | kind
            | assert_guarantees_hold(kind.name(), || kind.crashable().into()).await
    );

    macro_rules! other_sites {
        ($($site:ident),*) => {$(
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $site() {
                assert_guarantees_hold(stringify!($site), sites::$site).await;
            }
        )*};
    }

    other_sites!(
        kubernetes,
        postgres_through_two_pools_and_a_url,
        postgres_with_a_synchronous_standby,
        redis_under_sentinel,
        mongodb_of_three
    );
}

/// This also shows that the storm and its checker can fail.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_redis_that_saves_nothing_breaks_guarantees_and_its_ticks_resume() {
    let violations =
        storm("redis_that_saves_nothing", || redis::crashable("").into()).await.violations;
    assert!(violations.contains_key("a pause undone"));
}

/// `make faults` runs these, and `make test` leaves them out by this module's name.
mod long {
    use crate::{
        faults::{
            cluster, full_disks, partitions,
            sites::{self, Site},
        },
        support::disk,
    };

    fn assert_guarantees_hold(name: &str, site: fn() -> Site) {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(2).enable_all().build().unwrap();
        runtime.block_on(super::assert_guarantees_hold(name, site));
    }

    #[test]
    fn the_guarantees_hold_when_the_members_of_etcd_are_partitioned() {
        assert_guarantees_hold("etcd, partitioned", partitions::etcd);
    }

    #[test]
    fn the_guarantees_hold_when_the_members_of_mongodb_are_partitioned() {
        assert_guarantees_hold("mongodb, partitioned", partitions::mongodb);
    }

    #[test]
    fn the_guarantees_hold_when_a_redis_cluster_fails_over_and_is_resharded() {
        assert_guarantees_hold("redis cluster", cluster::redis);
    }

    #[test]
    fn the_guarantees_hold_and_ticks_go_on_when_a_cassandra_of_three_loses_a_node() {
        assert_guarantees_hold("cassandra of three", sites::cassandra_of_three);
    }

    mod the_guarantees_hold_when_the_disk_fills_under {
        use super::*;

        macro_rules! storms {
            ($($site:ident),*) => {$(
                #[test]
                fn $site() {
                    let name = concat!(stringify!($site), ", full disk");
                    disk::with_small_disk(|| assert_guarantees_hold(name, full_disks::$site));
                }
            )*};
        }

        storms!(sqlite, postgres, redis, etcd);
    }
}
