//! What a client does for as long as the store is down, on virtual time.

use std::sync::Arc;

use tokio::{runtime::Handle, sync::Notify, time::sleep};

use crate::support::{
    faulty::Fault,
    sim::{Sim, at},
    *,
};

#[tokio::test(start_paused = true)]
async fn retries_back_off_and_replicas_do_not_retry_in_step() {
    let sim = Sim::starting("00:00:00");
    let mut replicas = Vec::new();
    for _ in 0..20 {
        let (client, faults) = sim.faulty().await;
        faults.always(Some(Fault::Refuse));
        let running =
            client.job("j", JobOptions::every(secs(60))).unwrap().start(Log::new().work());
        let waiting = tokio::spawn(async move { client.acquire("k", None, &long()).await });
        replicas.push((faults, running, waiting));
    }
    sleep(secs(60)).await;
    replicas.iter().for_each(|(faults, ..)| _ = faults.take_calls());
    let mut callers = Vec::new();
    for _ in 0..600 {
        sleep(ms(100)).await;
        callers.push(
            replicas.iter().filter(|(faults, ..)| faults.take_calls().contains(&"read")).count(),
        );
    }
    // Each loop looks every 2.5 to 5 s, and its three tries may fall into two samples.
    let (all, most) = (callers.iter().sum::<usize>(), callers.iter().max().unwrap());
    assert!((20 * 12..20 * 24 * 2).contains(&all) && *most < 10, "{all} looks, and {most} at once");
}

#[tokio::test(start_paused = true)]
async fn what_waits_to_be_undone_is_bounded_and_ends_with_its_ttl() {
    let (client, faults) = Sim::starting("00:00:00").faulty().await;
    let tasks = || Handle::current().metrics().num_alive_tasks();
    let idle = tasks();
    faults.always(Some(Fault::Refuse));
    let options = ttl(secs(10));
    let tries = (0..15_000).map(|n| client.try_acquire(n.to_string(), &options));
    assert!(futures_util::future::join_all(tries).await.iter().all(Result::is_err));
    sleep(secs(1)).await;
    assert!((idle + 1..=idle + 10_000).contains(&tasks()), "{} tasks", tasks());
    sleep(secs(20)).await;
    assert_eq!(tasks(), idle);
}

#[tokio::test(start_paused = true)]
async fn a_claim_that_a_frozen_store_applies_long_after_its_ttl_costs_no_later_tick() {
    let (sim, runs) = (Sim::starting("00:00:01"), Log::new());
    let (client, faults) = sim.faulty().await;
    let job = client.job("j", JobOptions::every(secs(10)).ttl(secs(30))).unwrap();
    let _running = job.start(runs.work());
    sim.go_to("00:00:15").await;

    let (thaw, applied) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    faults.next("acquire", Fault::ArriveLate(thaw.clone(), applied.clone()));
    sim.go_to("00:00:19.999").await;
    faults.always(Some(Fault::Refuse));
    sim.go_to("00:02:01").await;
    thaw.notify_one();
    applied.notified().await;
    assert_eq!(sim.client().await.holders("").await.unwrap().len(), 1);
    faults.always(None);

    sim.go_to("00:02:25").await;
    assert_eq!(runs.all(), ["00:00:10", "00:02:00", "00:02:10", "00:02:20"].map(at));
    let history = job.history(100).await.unwrap();
    assert!(history.iter().all(|run| run.outcome != "lost"), "{history:?}");
}
