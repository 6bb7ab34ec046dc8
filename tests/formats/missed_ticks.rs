//! The values of a job that catches up, with its history's blocks and the key that wakes loops.
//! Backends store them as they are, so one sample serves every store.

use serde_json::Value as Json;
use ticklease::{PauseOptions, TriggerOptions};

use crate::support::{
    fixture::{read_json_lines, write_json_lines},
    manual::*,
    process::checkout,
    *,
};

const FILE: &str = "missed_ticks";
/// Before the time of any machine that runs this.
const END: &str = "2026-01-31T12:00Z";

fn day(day: u32) -> Timestamp {
    jan(&format!("2026-01-{day:02}T03:00Z"))
}

fn options() -> JobOptions {
    let options = nightly().catch_up(days(4)).attempts(2).retry_delay(minutes(10));
    options.checkpoint_per_tick(true).history(400)
}

/// The keys and values of the sample.
pub fn sample() -> Vec<(String, Json)> {
    read_json_lines(&checkout().join("tests/formats/v1").join(FILE))
}

async fn fill() -> Store {
    let world = Manual::starting("2026-01-01T00:00Z").await;
    let job = world.store.builder().owner("writer").connect().await.unwrap().job("j", options());
    let job = job.unwrap();
    let running = job.start(world.work_if(|tick| tick.at() != day(2)));
    world.go_to("2026-01-20T12:00Z").await;
    job.trigger(&TriggerOptions::new()).await.unwrap();
    world.settle().await;
    running.stop().await.unwrap();

    world.go_to(END).await;
    let tick = won(job.try_tick().await);
    tick.save_checkpoint(super::CHECKPOINT).await.unwrap();
    hand_over(tick).await;
    job.pause_with(&PauseOptions::new().reason("audit é").duration(minutes(5))).await.unwrap();
    job.trigger(&TriggerOptions::new().at(day(21)).id("served")).await.unwrap();
    won(job.owed_ticks(None).next().await).release().await.unwrap();
    job.trigger(&TriggerOptions::new().at(day(22)).until(day(23)).id("waits")).await.unwrap();
    assert!(won(job.force_tick().await).let_expire());
    world.settle().await;
    world.store
}

async fn load(store: &Store) {
    for (key, value) in sample() {
        store.put(&key, &value).await;
    }
}

#[tokio::test]
async fn a_stored_job_goes_on_with_its_backlog_its_hand_over_and_its_requests() {
    if let Some(folder) = std::env::var_os("TICKLEASE_WRITE_SAMPLES") {
        let values = fill().await.entries().await.into_iter().map(|entry| {
            let value: Json = serde_json::from_slice(&entry.value.unwrap().bytes).unwrap();
            (entry.key.as_str().to_owned(), value)
        });
        write_json_lines(&checkout().join(folder).join(FILE), values);
    }
    let world = Manual::starting(END).await;
    load(&world.store).await;
    let status = world.status().await;
    let pause = status.paused.unwrap();
    assert_eq!(
        (pause.reason.unwrap(), pause.until),
        ("audit é".into(), Some(jan(END) + minutes(5)))
    );
    assert_eq!(
        (status.catch_up.as_deref(), status.owed, status.requested, status.missed),
        (Some("4d"), 2, 2, 6)
    );
    assert_eq!(world.operator.wait_for_trigger("j", "served").await, Ok(Outcome::Success));
    assert!(world.history().await.ends_with(
        "20 success, 20T12:00 trigger success, 21..27 x7 missed, 28 catch_up handed_over, \
         21 trigger success, 31 force lost"
    ));

    let has_its_checkpoint = |tick: &Tick| {
        tick.checkpoint().as_deref() == (tick.at() == day(28)).then_some(super::CHECKPOINT)
    };
    let _running = world.job(options()).await.start(world.work_if(has_its_checkpoint));
    world.go_to("2026-01-31T13:00Z").await;
    assert_eq!(
        world.ran().await,
        "22 trigger, 23 trigger, 28 catch_up, 29 catch_up, 30 catch_up, 31#2 catch_up"
    );

    // The next ring is added to the stored ones.
    world.trigger(TriggerOptions::new()).await;
    let bell = world.store.entries().await.remove(0).value.unwrap();
    assert_eq!(serde_json::from_slice::<Json>(&bell.bytes).unwrap()["count"], 5);
}

on_every_store! {
    async fn a_stored_history_reads_whole(store) {
        load(&store).await;
        let mut history = store.client().await.history("j", 400).await.unwrap();
        history.reverse();
        let mut ticks = Vec::from_iter((1..=20).map(day));
        ticks.insert(1, day(2));
        assert_eq!(Vec::from_iter(history[..21].iter().map(|entry| entry.tick)), ticks);
        let retry = &history[2];
        assert_eq!(
            (retry.attempt, retry.owner.as_deref(), retry.ended, retry.error.as_deref()),
            (2, Some("writer"), Some(day(2) + minutes(10)), Some("it broke"))
        );
    }
}
