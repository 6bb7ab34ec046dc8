//! Runs that another replica goes on with, and the checkpoints that it goes on from.

use ticklease::{PauseOptions, TriggerOptions};

use crate::support::{manual::*, *};

#[tokio::test]
async fn a_stop_hands_the_tick_to_another_loop_at_once_and_uses_no_attempt() {
    let (world, started) = (Manual::starting("1T03:00").await, Log::new());
    let (job, log) = (world.job(nightly().run_on_start(true)).await, started.clone());
    let leaving = job.start(move |tick| {
        log.push(());
        async move {
            tick.wait_stopping().await;
            tick.hand_over();
            tick.save_checkpoint(b"5").await
        }
    });
    eventually!(started.len() == 1);
    let goes_on = world.work_if(|tick| tick.checkpoint().is_some_and(|page| page == b"5"));
    let _staying = world.job(nightly()).await.start(goes_on);
    leaving.stop().await.unwrap();
    eventually!(world.history().await == "1 handed_over, 1 success");
}

#[tokio::test]
async fn work_that_hands_over_and_then_outlasts_its_grace_is_still_handed_over() {
    let (world, started) = (Manual::starting("1T03:00").await, Log::new());
    let (job, log) = (world.job(nightly().run_on_start(true).grace(ms(20))).await, started.clone());
    let running = job.start(move |tick| {
        tick.hand_over();
        log.push(());
        std::future::pending::<Result<(), String>>()
    });
    eventually!(started.len() == 1);
    running.stop().await.unwrap();
    assert_eq!(world.history().await, "1 handed_over");
}

#[tokio::test]
async fn a_tick_that_was_handed_over_is_no_success_and_comes_first_however_late() {
    let world = Manual::starting("1T03:00").await;
    let job = world.job(nightly()).await;
    hand_over(won(job.try_tick().await)).await;
    let status = world.status().await;
    let run = status.last_run.unwrap();
    assert_eq!(
        (run.outcome, &*run.outcome_name, status.last_success),
        (Outcome::Abandoned, "handed_over", None)
    );
    world.go_to("1T20:00").await;
    hand_over(won(job.try_tick().await)).await;
    world.go_to("3T03:10").await;
    world.trigger(TriggerOptions::new()).await;
    let _running = job.start(world.work());
    let ran = world.ran().await;
    assert_eq!(ran, "1, 3, 3T03:10 trigger");
    assert_eq!(world.trigger(nights(1, 2)).await, "2, 1 succeeded");
}

#[tokio::test]
async fn a_loop_that_is_alone_goes_on_with_its_own_hand_over_after_a_moment() {
    let (world, runs) = (Manual::starting("1T02:59").await, Log::new());
    let _running = world.job(nightly()).await.start(world.work_if(move |tick| {
        runs.push(());
        if runs.len() < 3 {
            tick.hand_over();
        }
        true
    }));
    world.go_to("1T04:00").await;
    assert_eq!(world.history().await, "1 handed_over, 1 handed_over, 1 success");
    assert_eq!(world.starts().await, "1, 1T03:00:02, 1T03:00:04");
}

#[tokio::test]
async fn a_pause_holds_a_hand_over_up_and_a_failure_after_one_is_a_failure() {
    let world = Manual::starting("1T03:00").await;
    let job = world.job(nightly()).await;
    hand_over(won(job.try_tick().await)).await;
    job.pause_with(&PauseOptions::new().duration(minutes(600))).await.unwrap();
    assert_eq!(reason(job.try_tick().await), SkipReason::Paused);
    world.go_to("1T13:00").await;
    let tick = won(job.try_tick().await);
    tick.hand_over();
    fail(tick).await;
    assert_eq!(reason(job.try_tick().await), SkipReason::AlreadyRan);
    assert_eq!(world.history().await, "1 handed_over, 1 failure");
}

#[tokio::test]
async fn a_forced_or_requested_run_that_is_handed_over_goes_on_as_such() {
    let (world, job) = Manual::after_one_night(nightly()).await;
    world.go_to("3T12:00").await;
    hand_over(won(job.force_tick().await)).await;
    assert_eq!(world.trigger(nights(2, 3)).await, "2, 3 owed");
    let mut owed = job.owed_ticks(None);
    won(owed.next().await).release().await.unwrap();
    hand_over(won(owed.next().await)).await;
    won(owed.next().await).release().await.unwrap();
    assert_eq!(
        world.history().await,
        "1 success, 2..2 x1 missed, 3 force handed_over, 3 force success, \
         2 trigger handed_over, 2 trigger success"
    );
}

#[tokio::test]
async fn a_per_tick_checkpoint_passes_only_between_the_runs_of_its_tick() {
    let options = nightly().checkpoint_per_tick(true).attempts(2).retry_delay(minutes(10));
    let (world, job) = Manual::after_one_night(options).await;
    let plain = take(&world.operator, "j", &long()).await;
    plain.save_checkpoint(b"shared").await.unwrap();
    plain.release().await.unwrap();
    // Each run adds its day to the checkpoint that it finds.
    let run = async |now, expected: &str, succeeds| {
        world.go_to(now).await;
        let tick = won(job.owed_ticks(None).next().await);
        let found = String::from_utf8(tick.checkpoint().unwrap_or_default()).unwrap();
        assert_eq!(format!("{}:{found}", told(&tick)), expected);
        tick.save_checkpoint((found + &short(tick.at())).as_bytes()).await.unwrap();
        tick.finish(&if succeeds { Ok(()) } else { Err("it broke") }).await.unwrap();
    };
    run("2T03:00", "2:", false).await;
    run("2T03:10", "2#2:2", false).await;
    run("3T03:00", "3:", false).await;
    world.trigger(nights(2, 2)).await;
    run("3T03:05", "2 trigger:22", true).await;
    run("3T03:10", "3#2:3", true).await;
    world.trigger(nights(3, 3).again(true)).await;
    run("3T04:00", "3 trigger:", true).await;
    assert_eq!(world.record().await.get("tick_checkpoints"), None);
    assert_eq!(take(&world.operator, "j", &long()).await.checkpoint().unwrap(), b"shared");
}
