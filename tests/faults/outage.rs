//! What a client does for as long as the store is down, on virtual time.

use tokio::{runtime::Handle, time::sleep};

use crate::support::{faulty::Fault, sim::Sim, *};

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
