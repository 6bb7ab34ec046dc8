//! Records as a replica of 0.1 leaves them, and what it reads in today's. `compat` has real ones.

use serde_json::{Value as Json, json};
use ticklease::TriggerOptions;

use crate::support::{manual::*, *};

fn old_claim(day: u32, outcome: &str) -> Json {
    let tick = jan(&format!("{day}T03:00"));
    json!({
        "tick": tick, "attempt": 1, "trigger": "loop", "lease": format!("{day:032}"),
        "owner": "old", "started": tick, "ended": tick, "outcome": outcome,
    })
}

/// Writes what 0.1 does for a run, which is to keep the fields that it does not know.
async fn old_run(world: &Manual, day: u32, outcome: &str) {
    let mut record = world.record().await;
    record["last"] = old_claim(day, outcome);
    if outcome == "success" {
        record["last_success"] = old_claim(day, outcome);
    }
    world.store.put("k:j", &record).await;
}

#[tokio::test]
async fn after_an_upgrade_only_the_ticks_since_the_last_old_claim_are_owed() {
    let world = Manual::starting("6T12:00").await;
    let schedule = json!({"cron": "0 3 * * *", "tz": "UTC"});
    world
        .store
        .put("k:j", &json!({"format": 1, "schedule": schedule, "since": jan("1T00:00")}))
        .await;
    old_run(&world, 4, "success").await;
    let _running = world.job(nightly().catch_up(days(7))).await.start(world.work());
    assert_eq!(world.ran().await, "5 catch_up, 6 catch_up");
    assert_eq!(world.trigger(nights(3, 4)).await, "3 unknown, 4 succeeded");
}

#[tokio::test]
async fn an_old_claim_moves_the_cursor_and_the_gap_before_it_is_unknown() {
    let (world, job) = Manual::after_one_night(nightly().catch_up(days(7)).attempts(2)).await;
    world.go_to("5T12:00").await;
    old_run(&world, 4, "failure").await;
    let _running = job.start(world.work());
    assert_eq!(world.ran().await, "4#2 catch_up, 5 catch_up");
    assert!(world.history().await.starts_with("1 success, 2..3 x2 unknown, 4 failure, 4#2"));
    assert_eq!(world.status().await.missed, 0);
    assert_eq!(world.trigger(nights(2, 2)).await, "2 unknown");
    assert_eq!(world.trigger(nights(2, 2).again(true)).await, "2");
}

#[tokio::test]
async fn a_request_is_dropped_if_an_old_replica_may_have_run_its_tick() {
    let (world, job) = Manual::after_one_night(nightly()).await;
    for day in ["2T03:00", "3T03:00"] {
        world.go_to(day).await;
        fail(won(job.try_tick().await)).await;
    }
    assert_eq!(world.trigger(nights(2, 3)).await, "2, 3");
    old_run(&world, 3, "success").await;
    world.go_to("4T03:00").await;
    old_run(&world, 4, "failure").await;
    let _running = job.start(world.work());
    assert_eq!(world.ran().await, "2 trigger");
    assert_eq!(world.trigger(nights(3, 4)).await, "4, 3 succeeded");
}

#[tokio::test]
async fn an_old_forget_arms_the_current_tick_and_never_the_window() {
    let (world, job) = Manual::after_one_night(nightly().catch_up(days(7))).await;
    world.go_to("4T03:10").await;
    old_run(&world, 4, "success").await;
    let mut record = world.record().await;
    record.as_object_mut().unwrap().retain(|field, _| field != "last" && field != "since");
    world.store.put("k:j", &record).await;
    let _running = job.start(world.work());
    assert_eq!(world.ran().await, "4");
    assert_eq!(world.history().await, "1 success, 2..3 x2 unknown, 4 success");
}

#[tokio::test]
async fn a_lost_run_stays_in_the_history_though_an_old_claim_replaces_it() {
    let world = Manual::starting("1T03:00").await;
    assert!(won(world.job(nightly()).await.try_tick().await).let_expire());
    world.go_to("2T03:00").await;
    old_run(&world, 2, "success").await;
    assert_eq!(world.history().await, "1 lost, 2 success");
}

#[tokio::test]
async fn a_claim_looks_out_of_attempts_to_an_old_replica_that_could_not_retry_it_rightly() {
    for (options, is_barred) in [
        (nightly().catch_up(days(7)), false),
        (nightly().checkpoint_per_tick(true), true),
        (nightly().retry_delay(minutes(1)), true),
    ] {
        let (world, _) = Manual::after_one_night(options.attempts(5)).await;
        assert_eq!(world.record().await["last"]["attempt"].as_u64() >= Some(5), is_barred);
        assert_eq!(world.status().await.last_run.unwrap().attempt, 1);
    }
}

#[tokio::test]
async fn a_jobs_first_run_is_shown_to_an_old_replica_if_it_is_of_a_tick_that_has_just_passed() {
    for (start, is_shown) in [("1T02:00", true), ("1T04:00", false)] {
        let world = Manual::starting(start).await;
        let job = world.job(nightly()).await;
        let _running = job.start(world.work());
        world.settle().await;
        job.pause().await.unwrap();
        world.go_to("2T03:00:30").await;
        world.trigger(nights(1, 1).again(true)).await;
        assert!(world.ran().await.ends_with("trigger"));
        let last = &world.record().await["last"];
        assert_eq!(last["tick"] == json!(jan("1T03:00")), is_shown, "{last}");
    }
}

#[tokio::test]
async fn only_a_request_for_the_current_tick_is_shown_to_an_old_replica() {
    let (world, job) = Manual::after_one_night(nightly()).await;
    world.go_to("3T12:00").await;
    let _running = job.start(world.work());
    for (request, tick, trigger) in [
        (TriggerOptions::new(), "1T03:00", "call"),
        (nights(2, 2), "1T03:00", "call"),
        (nights(3, 3), "3T03:00", "force"),
        (nights(1, 1).again(true), "3T03:00", "force"),
    ] {
        world.trigger(request).await;
        assert!(world.ran().await.ends_with("trigger"));
        let last = &world.record().await["last"];
        assert_eq!((&last["tick"], &last["trigger"]), (&json!(jan(tick)), &json!(trigger)));
    }
}
