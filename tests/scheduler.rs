//! Many jobs on one timer.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use ticklease::Scheduler;

use crate::support::{faulty::Fault, sim::Sim, *};

type Runs = Log<(String, Timestamp, usize)>;

fn schedule(
    client: &Client,
    replica: usize,
    jobs: usize,
    options: &JobOptions,
    runs: &Runs,
) -> Scheduler {
    let scheduler = client.scheduler(16).unwrap();
    for tenant in 0..jobs {
        let (job, runs) =
            (client.job(&format!("tenant-{tenant:05}"), options.clone()).unwrap(), runs.clone());
        let work = move |tick: Tick| {
            runs.push((tick.key().into(), tick.at(), replica));
            std::future::ready(Ok::<_, String>(()))
        };
        scheduler.add(job, work).unwrap();
    }
    scheduler
}

#[track_caller]
fn assert_no_tick_twice(runs: &Runs) {
    let runs = runs.all();
    assert_eq!(
        runs.iter().map(|(job, tick, _)| (job, tick)).collect::<HashSet<_>>().len(),
        runs.len()
    );
}

on_every_store! {
    async fn two_replicas_share_a_hundred_jobs_which_are_listed_page_by_page(store) {
        let (clients, runs, options) = (store.clients::<2>().await, Log::new(), JobOptions::every(secs(3)).spread(true));
        let schedulers = [0, 1].map(|replica| schedule(&clients[replica], replica, 100, &options, &runs));
        eventually!(runs.all().iter().map(|(job, ..)| job).collect::<HashSet<_>>().len() == 100);
        eventually!(runs.all().iter().map(|(.., replica)| replica).collect::<HashSet<_>>().len() == 2);
        for scheduler in schedulers {
            scheduler.stop().await.unwrap();
        }
        assert_no_tick_twice(&runs);

        let (mut names, mut after) = (Vec::new(), None);
        while names.is_empty() || after.is_some() {
            let page = clients[0].jobs_page("tenant-", after.as_deref(), 30).await.unwrap();
            names.extend(page.items.into_iter().map(|job| job.name));
            after = page.next;
        }
        assert_eq!(names, (0..100).map(|tenant| format!("tenant-{tenant:05}")).collect::<Vec<_>>());
    }
}

#[tokio::test(start_paused = true)]
async fn one_client_runs_every_tick_of_twenty_thousand_jobs_spread_over_the_period_on_a_few_tasks()
{
    let (sim, runs) = (Sim::starting("00:00:00"), Log::new());
    let _scheduler =
        schedule(&sim.client().await, 0, 20_000, &JobOptions::every(secs(60)).spread(true), &runs);
    sim.go_to("00:02:01").await;
    assert!(tokio::runtime::Handle::current().metrics().num_alive_tasks() <= 16 + 2);
    assert_no_tick_twice(&runs);
    let mut per_second = HashMap::<i64, usize>::new();
    let in_two_periods = runs.all().into_iter().filter(|(_, tick, _)| *tick <= sim::at("00:02:00"));
    in_two_periods
        .for_each(|(_, tick, _)| *per_second.entry(tick.as_second() % 60).or_default() += 1);
    assert_eq!(per_second.values().sum::<usize>(), 40_000);
    assert!(
        per_second.len() == 60 && per_second.values().all(|runs| (500..840).contains(runs)),
        "{per_second:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_slower_replica_gets_its_share() {
    let (sim, runs, options) =
        (Sim::starting("00:00:00"), Log::new(), JobOptions::every(secs(60)).spread(true));
    let (slow, faults) = sim.faulty().await;
    faults.always(Some(Fault::DelayReply(ms(5))));
    let clients = [sim.client().await, sim.client().await, slow];
    let _schedulers =
        [0, 1, 2].map(|replica| schedule(&clients[replica], replica, 300, &options, &runs));
    sim.go_to("00:03:01").await;
    assert_no_tick_twice(&runs);
    let shares = [0, 1, 2].map(|replica| runs.all().iter().filter(|run| run.2 == replica).count());
    assert!(runs.len() >= 900 && shares.iter().all(|share| *share > 225), "{shares:?}");
}

#[tokio::test(start_paused = true)]
async fn the_limit_is_taken_before_the_claim_and_jobs_come_and_go() {
    let sim = Sim::starting("00:00:00");
    let (client, started) = (sim.client().await, Arc::new(AtomicUsize::new(0)));
    let scheduler = client.scheduler(2).unwrap();
    let add = |name: &str| {
        let started = started.clone();
        scheduler.add(
            client.job(name, JobOptions::every(secs(60)).run_on_start(true)).unwrap(),
            move |_| {
                started.fetch_add(1, SeqCst);
                async {
                    tokio::time::timeout(secs(6), std::future::pending::<()>()).await.or(Ok::<
                        _,
                        String,
                    >(
                        ()
                    ))
                }
            },
        )
    };
    ["a", "b", "c", "d"].into_iter().try_for_each(add).unwrap();
    assert_eq!(kind(add("a")), ErrorKind::InvalidArgument);
    sim.go_to("00:00:01").await;
    assert_eq!((started.load(SeqCst), client.jobs("").await.unwrap().len()), (2, 2));

    assert_eq!(
        (scheduler.remove("d").await, scheduler.remove("d").await, sim.now()),
        (Ok(true), Ok(false), sim::at("00:00:01"))
    );
    assert_eq!((scheduler.remove("a").await, sim.now()), (Ok(true), sim::at("00:00:06")));
    add("e").unwrap();
    let page = scheduler.names_page(None, 2);
    assert_eq!(
        (page.items, scheduler.names_page(page.next.as_deref(), 2).items),
        (vec!["b".into(), "c".into()], vec!["e".into()])
    );
    sim.go_to("00:01:59").await;
    assert_eq!(started.load(SeqCst), 4 + 3);
    scheduler.stop().await.unwrap();
}
