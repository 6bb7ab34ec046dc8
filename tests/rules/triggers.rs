//! Runs that are asked for: extra ones, and past ticks.

use ticklease::{JobState, TriggerOptions};

use crate::support::{faulty::Fault, manual::*, sim::Sim, *};

#[tokio::test]
async fn an_extra_run_is_served_once_also_in_a_pause_and_leaves_the_schedule_alone() {
    let (world, job) = Manual::after_one_night(nightly()).await;
    let before = world.record().await;
    job.pause().await.unwrap();
    world.go_to("1T12:00").await;
    assert_eq!(world.trigger(TriggerOptions::new()).await, "1T12:00");
    assert_eq!(reason(job.try_tick().await), SkipReason::Paused);
    let status = world.status().await;
    assert_eq!((status.requested, status.requested_since), (1, Some(jan("1T12:00"))));
    let _loops = [job.start(world.work()), world.job(nightly()).await.start(world.work())];
    assert_eq!(world.ran().await, "1T12:00 trigger");
    let after = world.record().await;
    assert_eq!(
        (&after["last"], &after["last_success"]),
        (&before["last"], &before["last_success"])
    );
    assert!(world.entries().await[1].extra && world.status().await.requested == 0);
}

#[tokio::test]
async fn only_ticks_that_failed_or_were_missed_are_requested_unless_again() {
    let world = Manual::starting("2T03:00").await;
    let job = world.job(nightly().catch_up(days(2))).await;
    won(job.try_tick().await).release().await.unwrap();
    world.go_to("3T03:00").await;
    fail(won(job.try_tick().await)).await;
    world.go_to("7T12:00").await;
    let running = won(job.try_tick().await);
    let left_out = "1 unknown, 2 succeeded, 6 running, 7 owed";
    assert_eq!(world.trigger(nights(1, 7).dry_run(true)).await, format!("3, 4, 5, {left_out}"));
    assert_eq!(world.status().await.requested, 0);
    assert_eq!(world.trigger(TriggerOptions::new().at(jan("5T02:59"))).await, "4");
    assert_eq!(world.trigger(nights(3, 5)).await, "3, 5, 4 requested");
    assert_eq!(world.trigger(nights(2, 3).again(true)).await, "2, 3 requested");
    assert_eq!(world.trigger(nights(7, 7).again(true)).await, "7 owed");
    let nothing = job.trigger(&nights(1, 1)).await.unwrap();
    assert_eq!((nothing.id, nothing.requested), (None, vec![]));

    running.release().await.unwrap();
    let _running = job.start(world.work());
    assert_eq!(world.ran().await, "7 catch_up, 4 trigger, 3 trigger, 5 trigger, 2 trigger");
    assert_eq!(world.trigger(nights(3, 5)).await, "3 succeeded, 4 succeeded, 5 succeeded");
    let status = world.status().await;
    assert_eq!((status.missed, short(status.last_run.unwrap().tick).as_str()), (0, "7"));
}

#[tokio::test]
async fn a_missed_tick_that_is_run_twice_counts_once_against_its_gap() {
    let (world, job) = Manual::after_one_night(nightly()).await;
    world.go_to("3T12:00").await;
    let _running = job.start(world.work_if(|_| false));
    for _ in 0..2 {
        assert_eq!(world.trigger(nights(2, 2)).await, "2");
        assert_eq!((world.ran().await.as_str(), world.status().await.missed), ("2 trigger", 1));
    }
}

#[tokio::test]
async fn a_requested_tick_that_has_run_meanwhile_is_not_run_again() {
    let (world, job) = Manual::after_one_night(nightly()).await;
    world.go_to("4T12:00").await;
    let id = job.trigger(&nights(2, 4)).await.unwrap().id.unwrap();
    won(job.force_tick().await).release().await.unwrap();
    let _running = job.start(world.work());
    assert_eq!(world.ran().await, "2 trigger, 3 trigger");
    assert_eq!(world.operator.wait_for_trigger("j", &id).await, Ok(Outcome::Success));
}

#[tokio::test]
async fn a_tick_that_waits_for_its_retry_gets_none_after_a_request_has_run_it() {
    let options = nightly().catch_up(days(7)).attempts(2).retry_delay(days(2));
    let (world, job) = Manual::after_one_night(options).await;
    world.go_to("2T03:00").await;
    let running = won(job.try_tick().await);
    assert_eq!(world.trigger(nights(2, 2).again(true)).await, "2");
    fail(running).await;
    world.go_to("3T12:00").await;
    let _running = job.start(world.work());
    assert_eq!(world.ran().await, "2 trigger, 3 catch_up");
}

#[tokio::test]
async fn a_requested_tick_that_a_new_window_makes_owed_runs_once() {
    let (world, _) = Manual::after_one_night(nightly()).await;
    world.go_to("5T12:00").await;
    assert_eq!(world.trigger(nights(3, 5)).await, "3, 4, 5");
    let _running = world.job(nightly().catch_up(days(7))).await.start(world.work());
    let ran = world.ran().await.replace(" trigger", "").replace(" catch_up", "");
    let mut ticks: Vec<_> = ran.split(", ").collect();
    ticks.sort_unstable();
    assert_eq!(ticks, ["2", "3", "4", "5"]);
}

#[tokio::test]
async fn a_request_stays_through_failures_and_lost_holders_until_it_is_out_of_attempts() {
    let (world, job) =
        Manual::after_one_night(nightly().attempts(3).retry_delay(minutes(10))).await;
    world.go_to("4T02:00").await;
    let id = job.trigger(&nights(2, 3)).await.unwrap().id.unwrap();
    assert!(won(job.owed_ticks(None).next().await).let_expire());
    world.go_to("4T02:50").await;
    let _running = job.start(world.work_if(|tick| tick.at() != jan("2T03:00")));
    world.go_to("4T12:00").await;
    assert_eq!(
        world.history().await,
        "1 success, 2..3 x2 missed, 2 trigger lost, 2#2 trigger failure, 4 success, \
         2#3 trigger failure, 3 trigger success"
    );
    assert_eq!(world.starts().await, "1, 4T02:00, 4T02:50, 4, 4T03:10, 4T03:10");
    assert_eq!(world.operator.wait_for_trigger("j", &id).await, Ok(Outcome::Failure));
}

#[tokio::test]
async fn a_backfill_and_a_backlog_take_turns() {
    let world = Manual::starting("1T03:00").await;
    let job = world.job(nightly().catch_up(days(3))).await;
    won(job.try_tick().await).release().await.unwrap();
    world.go_to("7T12:00").await;
    world.trigger(nights(2, 4)).await;
    let noted = world.work();
    let slow = |tick| async {
        noted(tick).await.unwrap();
        world.operator.advance(secs(1)).await
    };
    assert!(matches!(job.run_owed(slow).await, Ok(Ran::Succeeded(6))));
    let ran = world.ran().await.replace(" trigger", "").replace(" catch_up", "");
    assert_eq!(ran, "5, 6, 2, 7, 3, 4");
}

#[tokio::test]
async fn a_wrong_request_is_refused_with_its_cause() {
    let world = Manual::starting("9T03:00").await;
    let job = world.job(JobOptions::every(minutes(1))).await;
    won(job.try_tick().await).release().await.unwrap();
    let from = |time| TriggerOptions::new().at(jan(time)).again(true);
    let refused = async |name, options: TriggerOptions, cause| {
        let error = world.operator.trigger(name, &options).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.message().contains(cause),
            "{error}"
        );
    };
    refused("j", from("9T03:01"), "future").await;
    refused("j", from("9T02:00").until(jan("9T03:02")), "future").await;
    refused("j", from("9T02:00").until(jan("9T01:00")), "before").await;
    refused("j", from("1T00:00").until(jan("1T16:40")), "1000").await;
    refused("j", TriggerOptions::new().until(jan("9T01:00")), "needs at").await;
    refused("j", TriggerOptions::new().id("x".repeat(129)), "id").await;
    refused("typo", TriggerOptions::new(), "check the name").await;

    for (first, last) in [("1T00:00", "1T16:39"), ("2T00:00", "2T16:39")] {
        let most = job.trigger(&from(first).until(jan(last))).await.unwrap();
        assert_eq!(most.requested.len(), 1000);
    }
    refused("j", TriggerOptions::new(), "no room").await;
    assert_eq!(world.operator.cancel_triggers("j").await, Ok(2000));
    for _ in 0..20 {
        world.trigger(TriggerOptions::new()).await;
    }
    refused("j", TriggerOptions::new(), "no room").await;
}

#[tokio::test]
async fn a_cancelled_request_is_not_served_and_a_running_one_goes_on() {
    let (world, job) = Manual::after_one_night(nightly()).await;
    world.go_to("4T12:00").await;
    let id = job.trigger(&nights(2, 4)).await.unwrap().id.unwrap();
    let running = won(job.owed_ticks(None).next().await);
    assert_eq!(world.status().await.current_run.unwrap().cause, "trigger");
    assert_eq!(job.cancel_triggers().await, Ok(3));
    assert!(running.release().await.unwrap());
    assert!(matches!(job.run_owed(world.work()).await, Ok(Ran::Skipped(_))));
    assert_eq!(world.operator.wait_for_trigger("j", &id).await, Ok(Outcome::Abandoned));
    assert_eq!(world.operator.wait_for_trigger("j", "other").await, Ok(Outcome::Unknown));
    assert_eq!(world.trigger(nights(2, 4)).await, "3, 4, 2 succeeded");
}

#[tokio::test]
async fn a_call_that_is_repeated_with_its_id_adds_nothing_even_after_the_run() {
    let (world, job) = Manual::after_one_night(nightly()).await;
    let once = TriggerOptions::new().id("deploy-7");
    assert_eq!([world.trigger(once.clone()).await, world.trigger(once.clone()).await], ["1", ""]);
    let _running = job.start(world.work());
    world.go_to("1T12:00").await;
    assert_eq!(job.trigger(&once).await.unwrap().id.as_deref(), Some("deploy-7"));
    assert_eq!(world.ran().await, "1 trigger");
}

#[tokio::test(start_paused = true)]
async fn a_request_whose_reply_is_lost_is_served_once_and_reported_as_made() {
    let (sim, runs) = (Sim::starting("12:00:00"), Log::new());
    let _running = sim.client().await.job("j", nightly()).unwrap().start(runs.work());
    let (operator, faults) = sim.faulty().await;
    sim.go_to("12:00:01").await;
    faults.next("commit", Fault::LoseReply);
    let repeat = faults.hold("commit");
    let options = TriggerOptions::new();
    let (answer, ()) = tokio::join!(
        operator.trigger("j", &options),
        repeat.meanwhile(async {
            let job = sim.client().await.job("j", nightly()).unwrap();
            assert!(matches!(job.run_owed(runs.work()).await, Ok(Ran::Succeeded(1))));
        })
    );
    sim.go_to("12:02:00").await;
    assert_eq!((answer.unwrap().requested, runs.len()), (runs.all(), 1));
}

#[tokio::test]
async fn a_job_with_no_ticks_runs_only_when_it_is_triggered_or_forced() {
    let world = Manual::starting("1T12:00").await;
    let job = world.job(JobOptions::cron("-").attempts(2).catch_up(days(7))).await;
    let _running = job.start(world.work_if(|tick| tick.attempt() == 2));
    world.go_to("9T12:00").await;
    assert_eq!(reason(job.try_tick().await), SkipReason::NotDue);
    assert_eq!(job.ticks(None, 5), Ok(vec![]));
    let status = world.status().await;
    assert_eq!((status.state, status.next_at, status.owed), (JobState::Idle, None, 0));
    assert_eq!(kind(job.trigger(&nights(2, 2)).await), ErrorKind::InvalidArgument);

    world.trigger(TriggerOptions::new()).await;
    world.go_to("9T13:00").await;
    won(job.force_tick().await).release().await.unwrap();
    world.go_to("20T00:00").await;
    assert_eq!(
        world.history().await,
        "9T12:00 trigger failure, 9T12:00#2 trigger success, 9T13:00 force success"
    );
    assert_eq!(world.status().await.last_success.unwrap().tick, jan("9T13:00"));
}
