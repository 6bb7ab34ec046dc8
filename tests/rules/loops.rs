//! What a loop runs, and when.

use crate::support::{
    faulty::Fault,
    sim::{Sim, at},
    *,
};

#[tokio::test(start_paused = true)]
async fn five_loops_run_each_tick_once_from_the_next_one_on() {
    let (sim, runs, mut loops) = (Sim::starting("00:00:00.4"), Log::new(), Vec::new());
    for _ in 0..5 {
        loops.push(
            sim.client().await.job("j", JobOptions::every(secs(1))).unwrap().start(runs.work()),
        );
        tokio::time::sleep(ms(70)).await;
    }
    sim.go_to("00:00:30.5").await;
    runs.assert_every(secs(1));
    assert_eq!((runs.len(), runs.all()[0]), (30, at("00:00:01")));
}

#[tokio::test(start_paused = true)]
async fn run_on_start_takes_the_current_tick() {
    let sim = Sim::starting("00:10:00");
    let job =
        sim.client().await.job("j", JobOptions::every(secs(3600)).run_on_start(true)).unwrap();
    assert_eq!((job.wait_tick().await.unwrap().at(), sim.now()), (at("00:00:00"), at("00:10:00")));
}

#[tokio::test(start_paused = true)]
async fn after_downtime_there_is_one_late_run_and_no_burst() {
    let (sim, runs) = (Sim::starting("00:00:30"), Log::new());
    let start = async || {
        sim.client().await.job("j", JobOptions::every(secs(60))).unwrap().start(runs.work())
    };
    let first = start().await;
    sim.go_to("00:00:40").await;
    first.stop().await.unwrap();
    sim.go_to("00:10:05").await;
    let _second = start().await;
    sim.go_to("00:10:59").await;
    assert_eq!(runs.all(), [at("00:10:00")]);
}

#[tokio::test(start_paused = true)]
async fn a_process_that_restarts_more_often_than_its_period_runs_every_tick() {
    let (sim, runs) = (Sim::starting("00:00:01"), Log::new());
    for _ in 0..31 {
        let client = sim.client().await;
        let _running = client.job("j", JobOptions::every(secs(30))).unwrap().start(runs.work());
        tokio::time::sleep(secs(8)).await;
        client.close().await.unwrap();
        tokio::time::sleep(secs(2)).await;
    }
    runs.assert_every(secs(30));
    assert_eq!(runs.len(), 10);
}

#[tokio::test(start_paused = true)]
async fn a_blip_a_busy_key_or_a_pause_at_the_tick_does_not_cost_the_day() {
    let (sim, runs) = (Sim::starting("02:59:00"), Log::new());
    let ((client, faults), other) = (sim.faulty().await, sim.client().await);
    let _loops = ["blip", "busy", "paused"]
        .map(|name| client.job(name, JobOptions::cron("0 3 * * *")).unwrap().start(runs.work()));
    let lease = take(&other, "busy", &long()).await;
    other.pause("paused").await.unwrap();
    sim.go_to("02:59:59").await;
    faults.always(Some(Fault::Refuse));
    sim.go_to("03:10:00").await;
    assert!(faults.count("read") < 3 * 3 * 600 / 2, "retries do not back off");
    faults.always(None);
    sim.go_to("03:10:06").await;
    assert_eq!(runs.len(), 1);
    lease.release().await.unwrap();
    other.resume("paused").await.unwrap();
    sim.go_to("03:10:12").await;
    assert_eq!(runs.all(), [at("03:00:00"); 3]);

    other.forget("blip").await.unwrap();
    sim.go_to("03:11:13").await;
    assert_eq!(runs.len(), 4);
}

#[tokio::test(start_paused = true)]
async fn failed_attempts_are_repeated_with_backoff_across_replicas() {
    let (sim, tries, mut loops) = (Sim::starting("02:59:59"), Log::new(), Vec::new());
    for _ in 0..3 {
        let tries = tries.clone();
        let fail = move |tick: Tick| {
            tries.push((tick.attempt(), tokio::time::Instant::now()));
            if tick.attempt() == 3 {
                std::panic::resume_unwind(Box::new(()));
            }
            async move {
                if tick.attempt() == 2 {
                    std::panic::resume_unwind(Box::new(()))
                } else {
                    Err("no")
                }
            }
        };
        loops.push(
            sim.client()
                .await
                .job("j", JobOptions::cron("0 3 * * *").attempts(4))
                .unwrap()
                .start(fail),
        );
    }
    sim.go_to("03:30:00").await;
    let tries = tries
        .all()
        .into_iter()
        .map(|(attempt, time)| (attempt, (time - tries.all()[0].1).as_secs()));
    assert_eq!(tries.collect::<Vec<_>>(), [(1, 0), (2, 1), (3, 3), (4, 7)]);
}

#[tokio::test(start_paused = true)]
async fn a_stop_gives_the_work_its_grace_renewing_meanwhile_and_then_cancels_it() {
    for (work_takes, stop_ends, outcome) in
        [(8, "00:00:08", Outcome::Success), (60, "00:00:11", Outcome::Failure)]
    {
        let sim = Sim::starting("00:00:00");
        let job = sim
            .client()
            .await
            .job("j", JobOptions::every(secs(5)).run_on_start(true).ttl(secs(1)))
            .unwrap();
        let running = job.start(move |_| async move {
            tokio::time::sleep(secs(work_takes)).await;
            Ok::<_, String>(())
        });
        sim.go_to("00:00:01").await;
        running.stop().await.unwrap();
        let status = job.status().await.unwrap();
        let run = status.last_run.unwrap();
        assert_eq!(
            (sim.now(), run.tick, run.outcome, status.holder),
            (at(stop_ends), at("00:00:00"), outcome, None)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_that_lost_its_lease_drops_the_work_and_rejoins() {
    let (sim, started) = (Sim::starting("00:00:00"), Log::new());
    let ((client, faults), work) = (sim.faulty().await, started.work());
    let job = client.job("j", JobOptions::every(secs(60)).run_on_start(true).ttl(secs(9))).unwrap();
    let _running = job.start(move |tick| {
        drop(work(tick));
        std::future::pending::<Result<(), String>>()
    });
    sim.go_to("00:00:01").await;
    faults.always(Some(Fault::Silence));
    sim.go_to("00:00:30").await;
    faults.always(None);
    sim.go_to("00:01:01").await;
    assert_eq!((started.all(), client.metrics().losses), (vec![at("00:00:00"), at("00:01:00")], 1));
}

#[tokio::test(start_paused = true)]
async fn a_time_of_day_runs_once_across_both_daylight_saving_changes() {
    for (start, cron, expected) in [
        ("2030-03-10T05:00:00Z", "30 2 * * *", &["2030-03-10T07:00:00Z"][..]),
        ("2030-03-10T05:00:00Z", "30 1 * * *", &["2030-03-10T06:30:00Z"]),
        (
            "2030-03-10T05:00:00Z",
            "30 2,14 * * *",
            &["2030-03-10T07:00:00Z", "2030-03-10T18:30:00Z"],
        ),
        ("2030-11-03T04:00:00Z", "30 2 * * *", &["2030-11-03T07:30:00Z"]),
        ("2030-11-03T04:00:00Z", "30 1 * * *", &["2030-11-03T05:30:00Z"]),
        (
            "2030-11-03T04:00:00Z",
            "30 2,14 * * *",
            &["2030-11-03T07:30:00Z", "2030-11-03T19:30:00Z"],
        ),
        (
            "2030-11-03T04:00:00Z",
            "30 1,14 * * *",
            &["2030-11-03T05:30:00Z", "2030-11-03T19:30:00Z"],
        ),
    ] {
        let (sim, runs) = (Sim::starting(start), Log::new());
        let job =
            sim.client().await.job("j", JobOptions::cron(cron).tz("America/New_York")).unwrap();
        let _running = job.start(runs.work());
        tokio::time::sleep(secs(17 * 3600)).await;
        assert_eq!(
            runs.all(),
            expected.iter().map(|time| at(time)).collect::<Vec<_>>(),
            "{cron} from {start}"
        );
    }
}
