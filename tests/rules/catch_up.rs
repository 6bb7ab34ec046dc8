//! Which ticks are owed, and in which order they come.

use ticklease::{JobState, PauseOptions};

use crate::support::{manual::*, *};

fn weekly_window() -> JobOptions {
    nightly().catch_up(days(7))
}

#[tokio::test]
async fn owed_ticks_come_oldest_first_and_one_at_a_time() {
    let (world, job) = Manual::after_one_night(weekly_window()).await;
    world.go_to("4T03:10").await;
    let status = world.status().await;
    assert_eq!((status.owed, status.owed_since, status.missed), (3, Some(jan("2T03:00")), 0));
    let tick = won(job.try_tick().await);
    assert_eq!(told(&tick), "2 catch_up");
    assert_eq!(reason(world.job(weekly_window()).await.try_tick().await), SkipReason::Busy);
    tick.release().await.unwrap();
    let _loops = [job.start(world.work()), world.job(weekly_window()).await.start(world.work())];
    assert_eq!(world.ran().await, "3 catch_up, 4");
    assert_eq!((world.status().await.owed, world.status().await.state), (0, JobState::Idle));
}

#[tokio::test]
async fn nothing_is_owed_from_before_the_first_start() {
    let world = Manual::starting("5T12:00").await;
    let job = world.job(weekly_window()).await;
    assert_eq!(reason(job.try_tick().await), SkipReason::NotDue);
    assert_eq!(world.history().await, "");
    world.go_to("7T12:00").await;
    let _running = job.start(world.work());
    assert_eq!(world.ran().await, "6 catch_up, 7 catch_up");

    let world = Manual::starting("5T03:01").await;
    let _running = world.job(weekly_window()).await.start(world.work());
    world.go_to("6T03:00").await;
    assert_eq!(world.history().await, "6 success");
}

#[tokio::test]
async fn a_tick_is_owed_to_the_end_of_its_window_and_then_missed() {
    for (now, history) in [
        ("5T03:00", "1 success, 2..2 x1 missed, 3 catch_up running"),
        ("5T03:00:01", "1 success, 2..3 x2 missed, 4 catch_up running"),
    ] {
        let (world, job) = Manual::after_one_night(nightly().catch_up(days(2))).await;
        world.go_to(now).await;
        let _tick = won(job.try_tick().await);
        assert_eq!(world.history().await, history);
    }
}

#[tokio::test]
async fn the_ticks_that_a_long_run_passes_by_are_owed_or_else_missed() {
    let every = JobOptions::every(minutes(5));
    for (options, rest) in [
        (every.clone().catch_up(days(1)), "1T03:05 catch_up success, 1T03:10 catch_up success"),
        (every, "1T03:05..1T03:10 x2 missed"),
    ] {
        let world = Manual::starting("1T03:00").await;
        let job = world.job(options).await;
        let slow = won(job.try_tick().await);
        world.go_to("1T03:16").await;
        slow.release().await.unwrap();
        let _running = job.start(world.work());
        world.settle().await;
        assert_eq!(world.history().await, format!("1 success, {rest}, 1T03:15 success"));
    }
}

#[tokio::test]
async fn retries_hold_up_later_ticks_until_the_attempts_or_the_window_end() {
    let paced = |attempts, window| {
        nightly().catch_up(days(window)).attempts(attempts).retry_delay(minutes(20 * 60))
    };
    // The third attempt is at 4T15:00, and a fourth would be at 7T23:00.
    for options in [paced(3, 7), paced(9, 5)] {
        let (world, job) = Manual::after_one_night(options).await;
        let _running = job.start(world.work_if(|tick| tick.at() != jan("2T03:00")));
        world.go_to("4T14:59").await;
        assert_eq!(world.ran().await, "2, 2#2 catch_up");
        let status = world.status().await;
        assert_eq!((status.owed, status.retry_at), (2, Some(jan("4T15:00"))));
        assert_eq!(status.state, JobState::Idle);
        world.go_to("4T15:00").await;
        assert_eq!(world.ran().await, "2#3 catch_up, 3 catch_up, 4 catch_up");
        world.go_to("8T00:00").await;
        assert_eq!(world.ran().await, "5, 6, 7");
    }
}

#[tokio::test]
async fn the_ticks_of_a_pause_are_owed_unless_the_resume_skips_them() {
    let (world, job) = Manual::after_one_night(weekly_window().attempts(2)).await;
    let _running = job.start(world.work());
    job.pause().await.unwrap();
    world.go_to("3T12:00").await;
    assert_eq!((world.ran().await.as_str(), world.status().await.owed), ("", 2));
    job.resume().await.unwrap();
    assert_eq!(world.ran().await, "2 catch_up, 3 catch_up");

    job.pause().await.unwrap();
    world.go_to("5T03:10").await;
    job.resume_skipping().await.unwrap();
    world.go_to("6T03:00").await;
    assert_eq!(world.ran().await, "6");
    assert!(world.history().await.ends_with("4..5 x2 missed, 6 success"));
    assert_eq!(world.entries().await[3].error.as_deref(), Some("skipped on resuming"));
    assert_eq!(world.trigger(nights(4, 5)).await, "4, 5");
}

#[tokio::test]
async fn a_resume_that_skips_drops_a_retry_too() {
    let (world, job) = Manual::after_one_night(weekly_window().attempts(2)).await;
    world.go_to("3T12:00").await;
    fail(won(job.try_tick().await)).await;
    job.resume_skipping().await.unwrap();
    assert_eq!(reason(job.try_tick().await), SkipReason::NotDue);
    assert_eq!(world.history().await, "1 success, 2 catch_up failure, 3..3 x1 missed");
}

#[tokio::test]
async fn a_timed_pause_lifts_itself_and_a_later_pause_replaces_it() {
    let (world, job) = Manual::after_one_night(weekly_window()).await;
    let _running = job.start(world.work());
    let pause = |reason: &str, count| PauseOptions::new().reason(reason).duration(days(count));
    job.pause_with(&pause("audit", 9)).await.unwrap();
    world.go_to("1T12:00").await;
    world.operator.pause_with("j", &pause("migration", 2)).await.unwrap();
    world.go_to("3T11:59:59").await;
    let shown = world.status().await.paused.unwrap();
    assert_eq!(
        (&*shown.by, shown.at, shown.reason.as_deref(), shown.until),
        ("operator", jan("1T12:00"), Some("migration"), Some(jan("3T12:00")))
    );
    world.go_to("3T13:00").await;
    assert_eq!(world.starts().await, "1, 3T12:00, 3T12:00");

    // A replica of 0.1 knows no end, so it is lifted in the store even if nothing is due.
    job.pause_with(&PauseOptions::new().duration(minutes(5))).await.unwrap();
    world.go_to("3T13:05").await;
    assert_eq!(world.record().await.get("paused"), None);

    job.pause_with(&pause("short", 1)).await.unwrap();
    job.pause().await.unwrap();
    world.go_to("9T00:00").await;
    assert_eq!(world.status().await.paused.map(|it| (it.reason, it.until)), Some((None, None)));
    for wrong in [pause("none", 0), pause(&"x".repeat(1025), 1)] {
        assert_eq!(kind(job.pause_with(&wrong).await), ErrorKind::InvalidArgument);
    }
}

#[tokio::test]
async fn a_forced_run_keeps_the_backlog_and_its_tick_is_not_run_again() {
    let (world, job) = Manual::after_one_night(weekly_window().attempts(2)).await;
    world.go_to("4T12:00").await;
    fail(won(job.try_tick().await)).await;
    won(job.force_tick().await).release().await.unwrap();
    assert_eq!(world.status().await.owed, 1);
    let _running = job.start(world.work());
    world.go_to("4T12:01").await;
    assert_eq!(world.ran().await, "2#2 catch_up, 3 catch_up");
    let status = world.status().await;
    let latest = [status.last_run, status.last_success].map(|run| short(run.unwrap().tick));
    assert_eq!(latest, ["4", "4"]);
    world.go_to("5T03:00").await;
    assert_eq!((world.ran().await.as_str(), world.status().await.missed), ("5", 0));
}

#[tokio::test]
async fn forget_arms_one_tick_again_and_keeps_the_history() {
    let (world, job) = Manual::after_one_night(weekly_window()).await;
    let _running = job.start(world.work());
    world.go_to("3T09:00").await;
    assert_eq!(world.ran().await, "2, 3");
    job.forget().await.unwrap();
    world.go_to("4T09:00").await;
    assert_eq!(
        world.history().await,
        "1 success, 2 success, 3 success, 3 catch_up success, 4 success"
    );
}

#[tokio::test]
async fn forget_amid_a_backlog_repeats_the_last_claim_and_loses_no_owed_tick() {
    let (world, job) = Manual::after_one_night(weekly_window()).await;
    world.go_to("4T12:00").await;
    won(job.try_tick().await).release().await.unwrap();
    job.forget().await.unwrap();
    job.forget().await.unwrap();
    assert_eq!(world.status().await.owed, 3);
    let _running = job.start(world.work());
    assert_eq!(world.ran().await, "2 catch_up, 3 catch_up, 4 catch_up");
}

#[tokio::test]
async fn a_claim_that_is_taken_back_leaves_no_entry_and_the_tick_owed() {
    let (world, job) = Manual::after_one_night(weekly_window()).await;
    world.go_to("3T12:00").await;
    won(job.try_tick().await).refund();
    world.settle().await;
    assert_eq!(world.history().await, "1 success");
    assert_eq!(told(&won(job.try_tick().await)), "2 catch_up");
}

#[tokio::test]
async fn run_owed_takes_all_in_turn_and_stops_at_a_failure_or_a_hand_over() {
    let (world, job) = Manual::after_one_night(weekly_window()).await;
    world.go_to("7T12:00").await;
    let ran = job.run_owed(world.work_if(|tick| tick.at() != jan("3T03:00"))).await;
    assert!(matches!(ran, Ok(Ran::Failed(_))), "{ran:?}");
    assert_eq!(world.ran().await, "2 catch_up, 3 catch_up");

    let hands_over = world.work_if(|tick| {
        if tick.at() == jan("5T03:00") {
            tick.hand_over();
        }
        true
    });
    assert!(matches!(job.run_owed(hands_over).await, Ok(Ran::Succeeded(2))));
    assert!(matches!(job.run_owed_at(jan("6T03:00"), world.work()).await, Ok(Ran::Succeeded(2))));
    assert_eq!(world.ran().await, "4 catch_up, 5 catch_up, 5 catch_up, 6 catch_up");

    assert_eq!(world.trigger(nights(3, 3)).await, "3");
    assert!(matches!(job.run_owed(world.work()).await, Ok(Ran::Succeeded(2))));
    assert_eq!(world.ran().await, "7 catch_up, 3 trigger");
    let Ok(Ran::Skipped(skip)) = job.run_owed(world.work()).await else { panic!("it ran") };
    assert_eq!(skip.reason, SkipReason::AlreadyRan);
}

#[tokio::test]
async fn run_owed_leaves_the_ticks_that_come_meanwhile_to_the_next_call() {
    let (world, job) = Manual::after_one_night(weekly_window()).await;
    world.go_to("3T12:00").await;
    let slow = |_| world.operator.advance(days(1));
    assert!(matches!(job.run_owed(slow).await, Ok(Ran::Succeeded(2))));
    assert_eq!(world.status().await.owed, 2);
}

#[tokio::test]
async fn the_metrics_count_missed_ticks_once_and_follow_the_backlog() {
    let (world, _) = Manual::after_one_night(nightly().catch_up(days(3))).await;
    world.go_to("6T12:00").await;
    let [first, second] = world.store.clients().await;
    let [a, b] = [&first, &second].map(|it| it.job("j", nightly().catch_up(days(3))).unwrap());
    let tick = won(a.try_tick().await);
    world.go_to("6T12:02").await;
    hand_over(tick).await;
    let m = first.metrics();
    assert_eq!((m.missed_ticks, m.owed_ticks, m.hand_overs, m.failures), (2, 2, 1, 0));
    assert_eq!((m.run_duration.count, m.run_duration.sum_seconds), (1, 120.0));

    assert!(matches!(b.run_owed(world.work()).await, Ok(Ran::Succeeded(3))));
    let m = second.metrics();
    assert_eq!((m.missed_ticks, m.owed_ticks, m.run_duration.count), (0, 0, 3));
    drop(a);
    assert_eq!(first.metrics().owed_ticks, 0);
}
