//! The `limit` option of jobs.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::SeqCst},
};

use ticklease::Semaphore;
use tokio::time::sleep;

use crate::support::{
    sim::{Sim, at},
    *,
};

fn hourly(slots: &Semaphore) -> JobOptions {
    JobOptions::every(secs(3600)).limit(slots)
}

#[tokio::test(start_paused = true)]
async fn with_no_permit_free_a_try_skips_as_limited_and_uses_up_no_tick() {
    let client = Sim::starting("12:10:00").client().await;
    let slots = client.semaphore("s", 1).unwrap();
    let [a, b] = ["a", "b"].map(|name| client.job(name, hourly(&slots)).unwrap());
    let running = won(a.try_tick().await);
    assert_eq!(reason(b.try_tick().await), SkipReason::Limited);
    assert_eq!(reason(b.force_tick().await), SkipReason::Limited);
    assert_eq!(reason(a.try_tick().await), SkipReason::Busy);
    assert_eq!(
        (client.metrics().skips_limited, kind(running.detach())),
        (2, ErrorKind::Unsupported)
    );
    running.release().await.unwrap();
    assert_eq!(reason(a.try_tick().await), SkipReason::AlreadyRan);
    assert_eq!(won(b.try_tick().await).attempt(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_tick_that_was_limited_on_the_jobs_first_try_is_owed() {
    let sim = Sim::starting("12:10:00");
    let client = sim.client().await;
    let slots = client.semaphore("s", 1).unwrap();
    let job = client.job("j", hourly(&slots).catch_up(secs(86_400))).unwrap();
    let held = won(slots.try_acquire(1, &long()).await);
    assert_eq!(reason(job.try_tick().await), SkipReason::Limited);
    held.release().await.unwrap();
    sim.go_to("13:10:00").await;
    assert_eq!(won(job.try_tick().await).at(), at("12:00:00"));
}

#[tokio::test(start_paused = true)]
async fn losing_the_permit_cancels_the_run() {
    let client = Sim::starting("12:10:00").client().await;
    let slots = client.semaphore("s", 1).unwrap();
    let job = client.job("j", hourly(&slots)).unwrap();
    let run = job.try_run(async |_| {
        client.revoke("s").await?.unwrap();
        std::future::pending::<ticklease::Result<()>>().await
    });
    let error = run.await.unwrap_err();
    assert!(error.kind() == ErrorKind::LeaseLost && error.message().contains("permit"), "{error}");
    assert_eq!(job.status().await.unwrap().last_run.unwrap().outcome, Outcome::Failure);
    assert_eq!(slots.status().await.unwrap().taken, 0);
}

#[tokio::test(start_paused = true)]
async fn the_permit_ends_as_its_tick_does() {
    let sim = Sim::starting("12:10:00");
    let (client, observer) = (sim.client().await, sim.client().await.semaphore("s", 9).unwrap());
    let slots = client.semaphore("s", 9).unwrap();
    let tick = async |name, options| won(client.job(name, options).unwrap().try_tick().await);
    let taken = async |after| {
        sleep(after).await;
        observer.status().await.unwrap().taken
    };
    drop(tick("dropped", hourly(&slots)).await);
    tick("refunded", hourly(&slots)).await.refund();
    assert_eq!(taken(ms(1)).await, 0);

    // Their work may still be running.
    let (left, hung) = (tick("left", hourly(&slots)).await, hourly(&slots).max_hold(secs(40)));
    let _hung = tick("hung", hung).await;
    left.let_expire();
    assert_eq!([taken(secs(29)).await, taken(secs(2)).await, taken(secs(10)).await], [2, 1, 0]);

    let _idle = tick("idle", hourly(&slots)).await;
    client.close().await.unwrap();
    assert_eq!(taken(ms(1)).await, 0);
}

#[tokio::test(start_paused = true)]
async fn a_client_queues_once_for_all_its_jobs_and_no_permit_is_left_idle() {
    let (sim, runs) = (Sim::starting("11:59:59"), Log::new());
    let (running, most) = (Arc::new(AtomicU32::new(0)), Arc::new(AtomicU32::new(0)));
    let mut schedulers = Vec::new();
    for _ in 0..3 {
        let client = sim.builder().owner(unique("replica")).connect().await.unwrap();
        let (slots, scheduler) = (client.semaphore("s", 3).unwrap(), client.scheduler(3).unwrap());
        for n in 0..60 {
            let (runs, running, most) = (runs.clone(), running.clone(), most.clone());
            let work = move |_| {
                let (runs, running) = (runs.clone(), running.clone());
                most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
                async move {
                    sleep(secs(10)).await;
                    running.fetch_sub(1, SeqCst);
                    runs.push(n);
                    Ok::<_, String>(())
                }
            };
            scheduler.add(client.job(&format!("j{n}"), hourly(&slots)).unwrap(), work).unwrap();
        }
        schedulers.push(scheduler);
    }
    let observer = sim.client().await.semaphore("s", 3).unwrap();
    sim.go_to("12:00:05").await;
    assert_eq!(observer.status().await.unwrap().waiters.len(), 3);
    sim.go_to("12:03:25").await;
    let mut ran = runs.all();
    ran.sort_unstable();
    assert_eq!((ran, most.load(SeqCst)), ((0..60).collect(), 3));
    assert_eq!(observer.status().await.unwrap().taken, 0);
}

#[tokio::test(start_paused = true)]
async fn jobs_that_wait_for_a_permit_keep_no_other_from_running_and_stop_at_once() {
    let (sim, limited, free) = (Sim::starting("11:59:59"), Log::new(), Log::new());
    let client = sim.client().await;
    let (slots, scheduler) = (client.semaphore("s", 1).unwrap(), client.scheduler(1).unwrap());
    let _held = won(slots.try_acquire(1, &long()).await);
    for name in ["a", "b"] {
        scheduler.add(client.job(name, hourly(&slots)).unwrap(), limited.work()).unwrap();
    }
    scheduler.add(client.job("free", JobOptions::every(secs(60))).unwrap(), free.work()).unwrap();
    sim.go_to("12:05:30").await;
    assert_eq!((limited.len(), free.len(), slots.status().await.unwrap().waiters.len()), (0, 6, 1));
    scheduler.stop().await.unwrap();
    sleep(ms(1)).await;
    assert_eq!(slots.status().await.unwrap().waiters, []);
}

#[tokio::test(start_paused = true)]
async fn a_replica_whose_scheduler_is_full_keeps_no_permit_from_the_others() {
    let (sim, runs) = (Sim::starting("11:59:59"), Log::new());
    let client = sim.client().await;
    let (slots, scheduler) = (client.semaphore("s", 1).unwrap(), client.scheduler(1).unwrap());
    let held = won(slots.try_acquire(1, &long()).await);
    for n in 0..20 {
        scheduler.add(client.job(&format!("j{n}"), hourly(&slots)).unwrap(), runs.work()).unwrap();
    }
    let slow = client.job("slow", JobOptions::every(secs(3600)).offset(secs(10))).unwrap();
    let work = async |_| {
        sleep(secs(30)).await;
        Ok::<_, String>(())
    };
    scheduler.add(slow, work).unwrap();
    sim.go_to("12:00:15").await;
    held.release().await.unwrap();
    sim.go_to("12:00:17").await;
    assert_eq!((slots.status().await.unwrap().taken, runs.len()), (0, 0));
    sim.go_to("12:00:42").await;
    assert_eq!(runs.len(), 20);
}

#[tokio::test(start_paused = true)]
async fn a_loop_waits_for_a_permit_only_while_its_tick_is_claimable() {
    let (sim, runs) = (Sim::starting("11:59:59"), Log::new());
    let client = sim.client().await;
    let slots = client.semaphore("s", 1).unwrap();
    let _loop = client.job("j", hourly(&slots).late(secs(600))).unwrap().start(runs.work());
    for (release, ran) in [("12:09:00", 1), ("13:11:00", 1), ("14:00:30", 2)] {
        let held = won(slots.try_acquire(1, &long()).await);
        sim.go_to(release).await;
        held.release().await.unwrap();
        sleep(ms(1)).await;
        assert_eq!(runs.len(), ran, "{release}");
    }
}

#[tokio::test]
async fn limited_loops_run_on_a_clock_that_a_test_moves() {
    let url = format!("memory://{}?now=2030-01-01T11:59:00Z", unique("m"));
    let (client, runs) = (connect(&url).await.unwrap(), Log::new());
    let (slots, scheduler) = (client.semaphore("s", 1).unwrap(), client.scheduler(8).unwrap());
    for n in 0..10 {
        scheduler.add(client.job(&format!("j{n}"), hourly(&slots)).unwrap(), runs.work()).unwrap();
    }
    client.advance(secs(3700)).await.unwrap();
    assert_eq!(runs.len(), 20);
}
