//! A job's record and history, with values in their fields that no replica would write.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
};
use serde_json::{Value as Json, json};
use ticklease::TriggerOptions;

use super::{check, stored::paused_runtime};
use crate::{
    formats::missed_ticks::sample,
    support::{manual::*, *},
};

/// A JSON pointer to everything within `value`.
fn places(value: &Json, at: &str) -> Vec<String> {
    let inner: Vec<(String, &Json)> = match value {
        Json::Array(items) => items.iter().enumerate().map(|(n, it)| (n.to_string(), it)).collect(),
        Json::Object(fields) => fields.iter().map(|(name, it)| (name.clone(), it)).collect(),
        _ => Vec::new(),
    };
    let below = inner.into_iter().flat_map(|(name, it)| places(it, &format!("{at}/{name}")));
    below.chain([at.into()]).collect()
}

/// Mostly of the type that `value` has, so that the record can still be read.
fn edges_of(value: &Json) -> Json {
    match value {
        Json::Number(_) => json!([0, 1, 15, 17, -1, u32::MAX, i64::MAX, i64::MIN, u64::MAX]),
        Json::String(text) if text.parse::<Timestamp>().is_ok() => json!([
            Timestamp::MIN,
            Timestamp::MAX,
            "2024-01-01T00:00:00Z",
            "2026-01-29T03:00:00.000000001Z",
            "2026-01-31T12:00:30Z",
            "2026-01-02T03:00:00Z",
            null
        ]),
        Json::String(_) => json!(["", "-", "0", "36500d", "success", "handed_over", "force", null]),
        Json::Array(items) => json!([[], items.iter().rev().chain(items).collect::<Vec<_>>()]),
        _ => json!([null, {}, false]),
    }
}

#[test]
fn no_value_in_a_jobs_record_or_history_makes_a_call_panic_or_hang() {
    let (keys, values): (Vec<_>, Vec<_>) = sample().into_iter().unzip();
    let values = Json::Array(values);
    // A block has many entries, which are all alike.
    let is_wanted = |place: &String| {
        place.matches('/').count() > 1
            && (!place.contains("/entries/") || place.contains("/entries/2"))
    };
    let places = Vec::from_iter(places(&values, "").into_iter().filter(is_wanted));
    check("records", 300, vec((select(places), any::<Index>()), 1..4), |changes| {
        let mut values = values.clone();
        for (place, choice) in changes {
            if let Some(value) = values.pointer_mut(&place) {
                *value = choice.get(edges_of(value).as_array().unwrap()).clone();
            }
        }
        paused_runtime().block_on(async {
            let world = Manual::starting("2026-01-31T13:00Z").await;
            for (key, value) in keys.iter().zip(values.as_array().unwrap()) {
                world.store.put(key, value).await;
            }
            tokio::time::timeout(PATIENCE, use_in_every_way(&world)).await.unwrap();
        });
    });
}

async fn use_in_every_way(world: &Manual) {
    let client = &world.operator;
    let job = client.job("j", nightly().catch_up(days(4)).attempts(2).checkpoint_per_tick(true));
    let job = job.unwrap();
    let backfill =
        TriggerOptions::new().at(jan("2026-01-19T03:00Z")).until(jan("2026-01-31T03:00Z"));
    let work = async |tick: Tick| tick.save_checkpoint(b"page").await;
    job.status().await.unwrap();
    let results = [
        job.history(usize::MAX).await.map(drop),
        job.trigger(&backfill).await.map(drop),
        job.run_owed(work).await.map(drop),
        job.force_tick().await.map(drop),
        job.forget().await,
        job.resume_skipping().await,
        client.cancel_triggers("j").await.map(drop),
        client.close().await,
    ];
    for error in results.into_iter().filter_map(Result::err) {
        let is_explained = matches!(
            error.kind(),
            ErrorKind::IncompatibleStore | ErrorKind::ClockSkew | ErrorKind::InvalidArgument
        );
        assert!(is_explained, "{error}");
    }
}
