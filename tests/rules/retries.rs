//! When a tick that has failed gets its next attempt.

use crate::support::{manual::*, *};

#[tokio::test]
async fn the_retry_delay_doubles_and_a_try_is_told_when_it_ends() {
    let world = Manual::starting("1T02:59").await;
    let job = world.job(nightly().attempts(6).retry_delay(minutes(10))).await;
    let _running = job.start(world.work_if(|tick| tick.attempt() == 5));
    world.go_to("1T04:40").await;
    let attempt = job.try_tick().await.unwrap();
    let skip = attempt.skipped().unwrap();
    assert_eq!(
        (skip.reason, skip.retry_at, &skip.hint),
        (SkipReason::NotDue, Some(jan("1T05:30")), &None)
    );
    world.go_to("2T02:59").await;
    assert_eq!(world.starts().await, "1, 1T03:10, 1T03:30, 1T04:10, 1T05:30");
    assert_eq!(world.status().await.last_success.unwrap().attempt, 5);
}

#[tokio::test]
async fn a_later_attempt_may_start_up_to_an_hour_after_it_became_possible() {
    let given_late = nightly().late(minutes(60));
    for (options, now, is_granted) in [
        (nightly(), "1T04:01", true),
        (nightly(), "1T05:01", true),
        (nightly(), "1T05:01:01", false),
        (nightly().retry_delay(minutes(30)), "1T05:31", true),
        (nightly().retry_delay(minutes(30)), "1T05:31:01", false),
        (given_late, "1T04:01", false),
    ] {
        let world = Manual::starting("1T03:00").await;
        let job = world.job(options.attempts(3).ttl(minutes(30))).await;
        let tick = won(job.try_tick().await);
        world.go_to("1T04:01").await;
        fail(tick).await;
        world.go_to(now).await;
        let second = job.try_tick().await.unwrap().granted();
        assert_eq!(second.map(|tick| tick.attempt()), is_granted.then_some(2), "{now}");
    }
}

#[tokio::test]
async fn a_holder_that_is_lost_hours_into_its_run_is_followed_by_a_second_attempt() {
    let world = Manual::starting("1T03:00").await;
    let options = nightly().attempts(2).ttl(minutes(5));
    let tick = won(world.job(options.clone()).await.try_tick().await);
    let _running = world.job(options).await.start(world.work());
    world.go_to("1T07:00").await;
    assert!(tick.let_expire());
    world.go_to("1T07:06").await;
    assert_eq!(world.history().await, "1 lost, 1#2 success");
}

#[tokio::test]
async fn without_catch_up_the_next_tick_ends_the_retries() {
    let world = Manual::starting("1T02:59").await;
    let job = world.job(nightly().attempts(9).retry_delay(minutes(10 * 60))).await;
    let _running = job.start(world.work_if(|tick| tick.at() != jan("1T03:00")));
    world.go_to("3T00:00").await;
    assert_eq!(world.history().await, "1 failure, 1#2 failure, 2 success");
}
