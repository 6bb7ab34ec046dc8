//! Which tick a try gets.

use crate::support::{
    faulty::Fault,
    sim::{Sim, at},
    *,
};

async fn run(job: &ticklease::Job) -> Timestamp {
    let tick = won(job.try_tick().await);
    tick.release().await.unwrap();
    tick.at()
}

#[tokio::test(start_paused = true)]
async fn five_callers_at_any_phase_and_with_wrong_clocks_run_each_tick_once() {
    for seed in 0..20 {
        let (sim, runs, mut random) =
            (Sim::starting("00:00:00"), Log::new(), fastrand::Rng::with_seed(seed));
        let callers = [0, 0, 2, 3600, -3600].map(|skew| {
            let (phase, sim, runs) = (ms(random.u64(..1000)), &sim, &runs);
            async move {
                let job = sim.skewed(skew).await.job("j", JobOptions::every(secs(1))).unwrap();
                let mut timer =
                    tokio::time::interval_at(tokio::time::Instant::now() + phase, secs(1));
                for _ in 0..30 {
                    timer.tick().await;
                    drop(job.try_run(runs.work()).await.unwrap());
                }
            }
        });
        futures_util::future::join_all(callers).await;
        runs.assert_every(secs(1));
        assert!(runs.len() >= 30);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lone_timer_that_jitters_around_the_tick_misses_none() {
    let (sim, runs, mut random) =
        (Sim::starting("00:00:00"), Log::new(), fastrand::Rng::with_seed(7));
    let (job, start) = (
        sim.client().await.job("j", JobOptions::every(secs(10))).unwrap(),
        tokio::time::Instant::now(),
    );
    for round in 1..=200 {
        tokio::time::sleep_until(start + secs(10 * round) + ms(random.u64(..400)) - ms(200)).await;
        drop(job.try_run(runs.work()).await.unwrap());
    }
    runs.assert_every(secs(10));
    assert!(runs.len() >= 199);
}

#[tokio::test(start_paused = true)]
async fn a_near_tick_is_waited_for_and_never_granted_early() {
    let sim = Sim::starting("02:59:54");
    let job = sim.client().await.job("j", JobOptions::every(secs(3600))).unwrap();
    assert_eq!(run(&job).await, at("02:00:00"));
    sim.go_to("02:59:56").await;
    assert_eq!((run(&job).await, sim.now()), (at("03:00:00"), at("03:00:00")));
    // With a long period, the coming tick is preferred even to an unclaimed one.
    sim.go_to("04:59:58").await;
    assert_eq!(run(&job).await, at("05:00:00"));
}

#[tokio::test(start_paused = true)]
async fn a_cron_tick_is_claimable_for_an_hour() {
    let sim = Sim::starting("04:00:00");
    let client = sim.client().await;
    let job = |name, options: JobOptions| client.job(name, options).unwrap();
    assert_eq!(run(&job("a", JobOptions::cron("0 3 * * *"))).await, at("03:00:00"));
    sim.go_to("04:00:01").await;
    let attempt = job("b", JobOptions::cron("0 3 * * *")).try_tick().await.unwrap();
    let skip = attempt.skipped().unwrap();
    assert_eq!(
        (skip.reason, skip.next_at, skip.store_time),
        (SkipReason::NotDue, Some(at("2030-01-02T03:00:00Z")), sim.now())
    );
    assert_eq!(
        reason(job("a", JobOptions::cron("0 3 * * *")).try_tick().await),
        SkipReason::AlreadyRan
    );
    assert_eq!(
        run(&job("b", JobOptions::cron("0 3 * * *").late(secs(7200)))).await,
        at("03:00:00")
    );
}

#[tokio::test(start_paused = true)]
async fn a_fire_time_names_its_tick() {
    let sim = Sim::starting("10:00:30");
    let job = sim.client().await.job("j", JobOptions::every(secs(60))).unwrap();
    assert_eq!(reason(job.try_tick_at(at("09:59:10")).await), SkipReason::NotDue);
    assert_eq!(kind(job.try_tick_at(at("10:02:00")).await), ErrorKind::ClockSkew);
    let tick = won(job.try_tick_at(at("10:01:00.2")).await);
    assert_eq!(
        (tick.at(), sim.now(), tick.release().await),
        (at("10:01:00"), at("10:01:00"), Ok(true))
    );
    assert_eq!(reason(job.try_tick_at(at("10:00:00")).await), SkipReason::AlreadyRan);
}

#[tokio::test(start_paused = true)]
async fn replicas_on_different_schedules_both_run_only_later_ticks() {
    let sim = Sim::starting("10:10:00");
    let client = sim.client().await;
    let [old, new] =
        [600, 900].map(|period| client.job("j", JobOptions::every(secs(period))).unwrap());
    assert_eq!(run(&old).await, at("10:10:00"));
    assert_eq!(reason(new.try_tick().await), SkipReason::AlreadyRan);
    sim.go_to("10:30:00").await;
    assert_eq!(run(&new).await, at("10:30:00"));
    assert_eq!(reason(old.try_tick().await), SkipReason::AlreadyRan);
}

#[tokio::test(start_paused = true)]
async fn a_forced_run_ignores_the_record_but_not_the_lease() {
    let sim = Sim::starting("03:00:00");
    let job = sim.client().await.job("j", JobOptions::cron("0 3 * * *").attempts(5)).unwrap();
    run(&job).await;
    job.pause().await.unwrap();
    let forced = won(job.force_tick().await);
    assert_eq!(
        (forced.at(), forced.attempt(), reason(job.force_tick().await)),
        (at("03:00:00"), 2, SkipReason::Busy)
    );
    forced.finish(&Err::<(), _>("no")).await.unwrap();
    job.resume().await.unwrap();
    assert_eq!(reason(job.try_tick().await), SkipReason::AlreadyRan);
}

#[tokio::test(start_paused = true)]
async fn a_claim_is_retried_after_a_timeout_and_one_that_is_cancelled_is_refunded() {
    let sim = Sim::starting("00:00:00");
    let (client, faults) = sim.faulty().await;
    let job = client.job("j", JobOptions::every(secs(3600))).unwrap();
    faults.next("acquire", Fault::DelayReply(secs(2)));
    assert!(tokio::time::timeout(secs(1), job.try_tick()).await.is_err());
    sim.go_to("00:00:03").await;

    faults.next("acquire", Fault::DelayReply(secs(60)));
    let tick = won(job.try_tick().await);
    // The deadline counts from the first request, not from the retry five seconds later.
    assert_eq!((tick.attempt(), tick.remaining()), (1, ms(24_699)));
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_the_work_is_recorded_as_a_failure() {
    let sim = Sim::starting("00:00:00");
    let job = sim.client().await.job("j", JobOptions::every(secs(3600))).unwrap();
    let theirs = job.clone();
    let panicked = tokio::spawn(async move {
        theirs
            .try_run::<(), String, _>(|_| async { std::panic::resume_unwind(Box::new(())) })
            .await
            .is_ok()
    });
    assert!(panicked.await.is_err());
    eventually!(job.status().await.unwrap().last_run.unwrap().outcome == Outcome::Failure);
}

#[tokio::test(start_paused = true)]
async fn work_elsewhere_is_told_and_keeps_the_key_when_the_call_is_dropped() {
    let (sim, elsewhere) = (Sim::starting("00:00:00"), Log::new());
    let job = sim.client().await.job("j", JobOptions::every(secs(3600))).unwrap();
    let call = job.try_run(|tick| {
        elsewhere.push(tick);
        std::future::pending::<Result<(), String>>()
    });
    assert!(tokio::time::timeout(secs(1), call).await.is_err());
    assert!(elsewhere.all()[0].is_cancelled());
    assert_eq!(reason(job.try_tick().await), SkipReason::Busy);
}
