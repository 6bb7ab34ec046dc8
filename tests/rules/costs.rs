//! What history, catch-up and triggers cost, in store calls, bytes and time.

use ticklease::TriggerOptions;
use tokio::time::Instant;

use crate::support::{
    manual::*,
    sim::{Sim, at},
    *,
};

#[tokio::test]
async fn history_adds_no_store_call_before_the_work_and_no_bytes_to_a_poll() {
    let mut largest = Vec::new();
    for history in [0, 20, 10_000] {
        let world = Manual::starting("1T00:00").await;
        let (client, faults) = world.store.faulty().await;
        let job = client.job("j", JobOptions::every(secs(1)).history(history)).unwrap();
        let mut bytes = 0;
        for _ in 0..200 {
            world.operator.advance(secs(1)).await.unwrap();
            client.flush().await;
            faults.take_calls();
            let tick = won(job.try_tick().await);
            let calls = faults.take_calls();
            assert!(calls.len() <= 2 && calls.ends_with(&["acquire"]), "{calls:?}");
            tick.release().await.unwrap();
            bytes = bytes.max(world.record().await.to_string().len());
        }
        largest.push(bytes);
    }
    // The record names the option, and an entry may leave it just before or after it is read.
    assert!(largest[2] <= largest[1] + 128 && largest[1] <= largest[0] + 1500, "{largest:?}");
}

#[tokio::test(start_paused = true)]
async fn a_thousand_owed_ticks_drain_with_no_time_between_them() {
    for has_scheduler in [false, true] {
        let (sim, runs) = (Sim::starting("00:00:00"), Log::new());
        let client = sim.client().await;
        let job = client.job("j", JobOptions::every(secs(60)).catch_up(days(1))).unwrap();
        won(job.try_tick().await).release().await.unwrap();
        sim.go_to("16:40:30").await;
        let (log, times) = (runs.work(), Log::new());
        let noted = times.clone();
        let work = move |tick| {
            noted.push(Instant::now());
            log(tick)
        };
        let scheduler = client.scheduler(4).unwrap();
        let _running = if has_scheduler {
            scheduler.add(job, work).map(|()| None).unwrap()
        } else {
            Some(job.start(work))
        };
        sim.go_to("16:40:59").await;
        runs.assert_every(secs(60));
        assert_eq!((runs.len(), runs.all()[0]), (1000, at("00:01:00")));
        assert_eq!(times.all()[999] - times.all()[0], ms(0));
    }
}

#[tokio::test(start_paused = true)]
async fn with_no_notifications_one_poll_for_all_jobs_starts_a_trigger_within_a_second() {
    let (sim, runs) = (Sim::starting("12:00:00"), Log::new());
    let ((client, faults), operator) = (sim.faulty().await, sim.client().await);
    faults.deafen();
    let scheduler = client.scheduler(4).unwrap();
    for n in 0..100 {
        scheduler.add(client.job(&format!("j{n}"), nightly()).unwrap(), runs.work()).unwrap();
    }
    sim.go_to("12:00:05").await;
    faults.take_calls();
    sim.go_to("12:00:15").await;
    assert!(faults.take_calls().len() <= 15);

    operator.trigger("j7", &TriggerOptions::new()).await.unwrap();
    sim.go_to("12:00:16").await;
    assert_eq!(runs.len(), 1);

    // More requests than one poll can name.
    for n in 0..40 {
        operator.trigger(&format!("j{n}"), &TriggerOptions::new()).await.unwrap();
    }
    sim.go_to("12:00:17").await;
    assert_eq!(runs.len(), 41);
}
