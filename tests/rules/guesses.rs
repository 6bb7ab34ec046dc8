//! A claim with no read before it, from the record as the client last saw it.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use parking_lot::Mutex;
use ticklease::{Clock, Job, PauseOptions, VirtualClock};

use crate::support::{
    faulty::Faults,
    sim::{Sim, at},
    *,
};

/// A host's clock, which a test moves against the store's by some milliseconds.
#[derive(Clone)]
struct Moved(VirtualClock, Arc<Mutex<i64>>);

impl Clock for Moved {
    fn monotonic(&self) -> Duration {
        let millis = self.0.monotonic().as_millis() as i64 + 3_600_000 + *self.1.lock();
        ms(millis as u64)
    }

    fn wall(&self) -> Timestamp {
        self.0.wall()
    }
}

/// A job of every minute that has run at 00:00, and how far its host's clock is moved.
async fn after_a_run(sim: &Sim) -> (Job, Faults, Arc<Mutex<i64>>) {
    let (faults, clock) =
        (Faults::default(), Moved(VirtualClock::starting_at(sim.now()), Arc::default()));
    let builder = sim.builder().registry(faults.wrap(sim.registry())).clock(clock.clone());
    let job = builder.connect().await.unwrap().job("j", JobOptions::every(secs(60))).unwrap();
    won(job.try_tick().await).release().await.unwrap();
    assert_eq!(faults.take_calls(), ["read", "acquire", "release"]);
    (job, faults, clock.1)
}

on_every_store! {
    async fn a_tick_takes_two_calls_where_the_record_is_as_the_last_release_left_it(store) {
        let (client, faults) = store.faulty().await;
        let job = client.job("j", rarely().attempts(3)).unwrap();
        for attempt in 1..=3 {
            faults.take_calls();
            let tick = won(job.try_tick().await);
            assert_eq!(tick.attempt(), attempt);
            tick.finish(&Err::<(), _>("no")).await.unwrap();
            assert_eq!(faults.take_calls().first(), Some(if attempt == 1 { &"read" } else { &"acquire" }));
        }
        assert_eq!(reason(job.try_tick().await), SkipReason::AlreadyRan);
    }
}

on_stores! { [MergesCalls]
    async fn releases_that_share_a_round_trip_each_tell_their_own_version(store) {
        let (client, faults) = store.faulty().await;
        let jobs: Vec<_> = (0..20).map(|n| client.job(&format!("j{n}"), rarely().attempts(2)).unwrap()).collect();
        let ticks = join_all(jobs.iter().map(async |job| won(job.try_tick().await))).await;
        join_all(ticks.iter().map(async |tick| tick.finish(&Err::<(), _>("no")).await.unwrap())).await;
        faults.take_calls();
        let _ticks = join_all(jobs.iter().map(async |job| won(job.try_tick().await))).await;
        assert_eq!((faults.count("read"), faults.count("acquire")), (0, 20));
    }
}

#[tokio::test(start_paused = true)]
async fn a_timer_that_fires_on_the_tick_wins_it_in_one_call_and_ends_it_in_another() {
    let sim = Sim::starting("00:00:00");
    let (job, faults, _) = after_a_run(&sim).await;
    for tick in ["00:01:00", "00:02:00", "00:03:00"] {
        sim.go_to(tick).await;
        let runs = Log::new();
        assert!(matches!(job.try_run(runs.work()).await, Ok(Ran::Succeeded(()))));
        assert_eq!((runs.all(), faults.take_calls()), (vec![at(tick)], vec!["acquire", "release"]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_makes_one_call_between_its_tick_and_its_work() {
    // With a second attempt, the loop looks at the tick again after its run.
    for (has_scheduler, attempts) in [(false, 1), (true, 1), (true, 2)] {
        let (sim, calls) = (Sim::starting("00:00:30"), Log::new());
        let (client, faults) = sim.faulty().await;
        let (job, scheduler) = (
            client.job("j", JobOptions::every(secs(60)).attempts(attempts)).unwrap(),
            client.scheduler(1).unwrap(),
        );
        let (counted, noted) = (faults.clone(), calls.clone());
        let work = move |_| {
            noted.push(counted.take_calls());
            std::future::ready(Ok::<_, String>(()))
        };
        let _running = if has_scheduler {
            scheduler.add(job, work).map(|()| None).unwrap()
        } else {
            Some(job.start(work))
        };
        for minute in 0..3 {
            sim.go_to(&format!("00:0{minute}:59.999")).await;
            faults.take_calls();
        }
        sim.go_to("00:03:01").await;
        assert_eq!(calls.all(), [["acquire"]; 3]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_scheduler_that_lost_a_tick_reads_before_the_next_until_it_has_won_one() {
    let sim = Sim::starting("00:00:30");
    let (client, faults) = sim.faulty().await;
    let (options, scheduler) = (JobOptions::every(secs(60)), client.scheduler(1).unwrap());
    scheduler.add(client.job("j", options.clone()).unwrap(), Log::new().work()).unwrap();
    sim.go_to("00:00:59.999").await;
    let gate = faults.hold("acquire");
    let other = sim.client().await.job("j", options).unwrap();
    gate.meanwhile(async { won(other.try_tick().await).release().await.unwrap() }).await;
    for (minute, calls) in [(1, &["read", "acquire", "release"][..]), (2, &["acquire", "release"])]
    {
        sim.go_to(&format!("00:0{minute}:59.999")).await;
        faults.take_calls();
        sim.go_to(&format!("00:0{}:00.3", minute + 1)).await;
        assert_eq!(faults.take_calls(), calls);
    }
}

#[tokio::test(start_paused = true)]
async fn a_record_that_has_changed_costs_no_more_calls_than_a_read_would_have() {
    let sim = Sim::starting("00:00:00");
    let (job, faults, _) = after_a_run(&sim).await;
    let other = sim.client().await.job("j", JobOptions::every(secs(60))).unwrap();
    sim.go_to("00:01:00").await;
    won(other.try_tick().await).release().await.unwrap();
    assert_eq!(reason(job.try_tick().await), SkipReason::AlreadyRan);
    assert_eq!(faults.take_calls(), ["acquire"]);

    other.pause().await.unwrap();
    sim.go_to("00:02:00").await;
    assert_eq!(reason(job.try_tick().await), SkipReason::Paused);
    assert_eq!(faults.take_calls(), ["acquire"]);

    // No answer but a grant rests on what the client remembers.
    other.resume().await.unwrap();
    won(job.try_tick().await).release().await.unwrap();
    assert_eq!(faults.take_calls(), ["read", "acquire", "release"]);
}

#[tokio::test(start_paused = true)]
async fn a_host_whose_clock_is_a_little_fast_holds_its_claim_until_the_tick_has_come() {
    let sim = Sim::starting("00:00:00");
    let (job, faults, moved) = after_a_run(&sim).await;
    sim.go_to("00:00:59.7").await;
    *moved.lock() = 300;
    let tick = won(job.try_tick().await);
    assert!(tick.at() == at("00:01:00") && sim.now() >= tick.at(), "granted at {}", sim.now());
    assert_eq!(faults.take_calls(), ["acquire"]);
}

#[tokio::test(start_paused = true)]
async fn a_try_that_is_cancelled_while_it_holds_an_early_claim_uses_up_no_tick() {
    let sim = Sim::starting("00:00:00");
    let (job, _, moved) = after_a_run(&sim).await;
    sim.go_to("00:00:59.7").await;
    *moved.lock() = 300;
    assert!(tokio::time::timeout(ms(100), job.try_tick()).await.is_err());
    sim.go_to("00:01:01").await;
    let tick = won(job.try_tick().await);
    assert_eq!((tick.at(), tick.attempt()), (at("00:01:00"), 1));
}

#[tokio::test(start_paused = true)]
async fn a_claim_from_a_clock_that_has_jumped_is_taken_back_and_the_stores_time_decides() {
    for (now, jump, granted) in
        [("00:00:20", 45_000, None), ("00:05:20", -240_000, Some("00:05:00"))]
    {
        let sim = Sim::starting("00:00:00");
        let (job, faults, moved) = after_a_run(&sim).await;
        sim.go_to(now).await;
        *moved.lock() = jump;
        let tick = job.try_tick().await.unwrap().granted();
        assert_eq!(faults.take_calls()[0], "acquire");
        assert_eq!(tick.map(|tick| (tick.at(), tick.attempt())), granted.map(|tick| (at(tick), 1)));

        sim.go_to("00:10:00").await;
        let tick = won(job.try_tick().await);
        assert_eq!((tick.at(), tick.attempt()), (at("00:10:00"), 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_grant_that_tells_no_time_is_checked_with_a_read() {
    for (now, jump, granted) in [("00:01:00", 0, Some("00:01:00")), ("00:00:20", 45_000, None)] {
        let sim = Sim::starting("00:00:00");
        let (job, faults, moved) = after_a_run(&sim).await;
        faults.hide_acquires_time();
        sim.go_to(now).await;
        *moved.lock() = jump;
        let tick = job.try_tick().await.unwrap().granted();
        assert_eq!(faults.take_calls()[..2], ["acquire", "read"]);
        assert_eq!(tick.map(|tick| tick.at()), granted.map(at));
    }
}

#[tokio::test(start_paused = true)]
async fn a_guess_neither_ends_a_pause_nor_passes_a_tick_as_missed() {
    for pause in [None, Some(secs(70))] {
        let sim = Sim::starting("00:00:00");
        let (job, faults, moved) = after_a_run(&sim).await;
        if let Some(duration) = pause {
            job.pause_with(&PauseOptions::new().duration(duration)).await.unwrap();
            assert_eq!(reason(job.try_tick().await), SkipReason::Paused);
        }
        sim.go_to("00:00:20").await;
        *moved.lock() = if pause.is_some() { 60_000 } else { 600_000 };
        faults.take_calls();
        assert!(job.try_tick().await.unwrap().skipped().is_some());
        assert_eq!(faults.take_calls(), ["read"]);
    }
}
