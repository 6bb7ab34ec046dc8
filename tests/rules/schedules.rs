//! A schedule that changes, and one that does not fit the caller's timer.

use crate::support::{manual::*, *};

#[tokio::test]
async fn a_loop_with_another_schedule_starts_at_its_next_tick() {
    for window in [None, Some(days(7))] {
        let daily = |cron| window.into_iter().fold(JobOptions::cron(cron), JobOptions::catch_up);
        let world = Manual::starting("1T13:00").await;
        let before = world.job(daily("37 13 * * *")).await.start(world.work());
        world.go_to("1T14:27").await;
        before.stop().await.unwrap();
        let _after = world.job(daily("7 14 * * *")).await.start(world.work());
        world.go_to("2T15:00").await;
        assert_eq!(world.history().await, "1T13:37 success, 2T14:07 success");
    }
}

#[tokio::test]
async fn a_loop_whose_record_is_gone_starts_at_its_next_tick() {
    for options in [nightly(), nightly().catch_up(days(7)), nightly().run_on_start(true)] {
        let world = Manual::starting("1T02:00").await;
        let _running = world.job(options).await.start(world.work());
        world.go_to("2T03:10").await;
        world.operator.delete_job("j").await.unwrap();
        world.go_to("3T12:00").await;
        assert!(world.ran().await.ends_with("1, 2, 3"));
    }
}

#[tokio::test]
async fn a_change_gives_up_what_was_owed_and_the_history_says_so() {
    let (world, _) = Manual::after_one_night(nightly().catch_up(days(7))).await;
    world.go_to("3T12:30").await;
    let _running =
        world.job(JobOptions::cron("@hourly").catch_up(days(7))).await.start(world.work());
    world.go_to("3T13:00").await;
    assert_eq!(world.history().await, "1 success, 2..3 x2 missed, 3T13:00 success");
    assert_eq!(world.entries().await[1].error.as_deref(), Some("the schedule was changed"));
}

#[tokio::test]
async fn catch_up_is_from_when_the_change_was_first_seen() {
    let (world, _) = Manual::after_one_night(nightly().catch_up(days(7))).await;
    world.go_to("1T12:00").await;
    let job = world.job(JobOptions::cron("0 5 * * *").catch_up(days(7))).await;
    let first = job.start(world.work());
    assert_eq!(world.ran().await, "");
    first.stop().await.unwrap();
    world.go_to("3T12:00").await;
    let _running = job.start(world.work());
    assert_eq!(world.ran().await, "2T05:00 catch_up, 3T05:00 catch_up");
}

#[tokio::test]
async fn a_try_with_another_schedule_that_is_skipped_gives_up_nothing() {
    let (world, job) = Manual::after_one_night(nightly().catch_up(days(7))).await;
    world.go_to("3T12:00").await;
    let mistyped = world.job(JobOptions::cron("0 5 * * *").catch_up(days(7))).await;
    assert_eq!(reason(mistyped.try_tick().await), SkipReason::NotDue);
    let _running = job.start(world.work());
    assert_eq!(world.ran().await, "2 catch_up, 3 catch_up");
}

#[tokio::test]
async fn another_spelling_of_the_schedule_is_no_change() {
    for spelling in [
        JobOptions::cron("0 0 3 * * *"),
        JobOptions::cron("00 03 * * 0-6").tz("Etc/UTC"),
        JobOptions::every(days(1)).offset(minutes(180)),
    ] {
        let (world, _) = Manual::after_one_night(nightly().catch_up(days(7))).await;
        world.go_to("3T12:00").await;
        let _running = world.job(spelling.catch_up(days(7))).await.start(world.work());
        assert_eq!(world.ran().await.replace(" catch_up", ""), "2, 3");
    }
}

#[tokio::test]
async fn while_replicas_disagree_the_ticks_of_both_run_once() {
    let world = Manual::starting("1T00:00").await;
    let mut loops = Vec::new();
    for cron in ["0 3 * * *", "0 5 * * *"] {
        let job = world.job(JobOptions::cron(cron).catch_up(days(7))).await;
        loops.push(job.start(world.work()));
    }
    for time in ["1T04:00", "1T12:00", "2T12:00"] {
        world.go_to(time).await;
    }
    assert_eq!(world.ran().await, "1, 1T05:00, 2, 2T05:00");
}

#[tokio::test]
async fn the_coming_ticks_are_listed_with_no_store_call() {
    let world = Manual::starting("1T03:00").await;
    let (client, faults) = world.store.faulty().await;
    let job = client.job("j", nightly()).unwrap();
    assert_eq!(job.ticks(Some(jan("1T03:00")), 2), Ok(vec![jan("2T03:00"), jan("3T03:00")]));
    assert_eq!(kind(job.ticks(None, usize::MAX)), ErrorKind::InvalidArgument);
    assert_eq!(faults.take_calls(), [""; 0]);
}

fn hint(attempt: ticklease::Result<Attempt<Tick>>) -> String {
    attempt.unwrap().skipped().unwrap().hint.clone().unwrap_or_default()
}

#[tokio::test]
async fn a_timer_that_does_not_fit_the_schedule_is_told_the_likely_cause() {
    let paris_timer = ["2030-03-31T01:30+01:00", "2030-04-01T01:30+02:00"];
    for (options, [first, second], cause) in [
        (JobOptions::cron("0 3 * * MON-FRI"), ["4T03:00", "5T03:00"], "the same days"),
        (JobOptions::every(days(1)), paris_timer, "when the clocks change"),
        (nightly(), ["1T03:00", "2T05:00"], "time zone"),
    ] {
        let world = Manual::starting(first).await;
        let job = world.job(options).await;
        won(job.try_tick().await).release().await.unwrap();
        assert_eq!(hint(job.try_tick().await), "", "a second replica's timer is no mistake");
        world.go_to(second).await;
        let hint = hint(job.try_tick().await);
        assert!(hint.contains(cause), "{hint:?}");
    }
}

#[tokio::test]
async fn a_tick_that_is_past_is_named_with_the_command_that_runs_it() {
    let (world, job) = Manual::after_one_night(nightly()).await;
    world.go_to("3T09:00").await;
    let hint = hint(job.try_tick_at(jan("2T03:00")).await);
    assert!(hint.contains("trigger") && hint.contains("--at 2030-01-02T03:00:00Z"), "{hint:?}");

    // A replica that comes up after `late` runs nothing, and `forget` does not change that.
    let _running = job.start(world.work());
    job.forget().await.unwrap();
    assert_eq!(world.ran().await, "");
    let status = world.status().await;
    assert_eq!(
        (status.owed, status.missed, status.missed_from, status.missed_until),
        (0, 2, Some(jan("2T03:00")), Some(jan("3T03:00")))
    );
    assert_eq!(world.trigger(nights(2, 3)).await, "2, 3");
    assert_eq!(world.ran().await, "2 trigger, 3 trigger");
}
