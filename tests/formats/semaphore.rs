//! The entries of a semaphore with two holders and a waiter. They are leases and a value like any
//! other, so one sample serves every store.

use serde_json::Value as Json;
use ticklease::LeaseId;
use ticklease_core::{Acquire, Key, Swap};

use crate::support::{fixture::read_json_lines, manual::*, process::checkout, *};

/// Each entry's key, its holder's owner and its value.
fn sample() -> Vec<(String, String, Option<Json>)> {
    read_json_lines(&checkout().join("tests/formats/v1/semaphore"))
}

#[tokio::test]
async fn a_semaphore_is_stored_as_the_sample_is() {
    let (world, mut callers) = (Manual::starting("2026-01-01T00:00Z").await, Vec::new());
    for take in 1..=3 {
        let client = world.store.builder().owner(format!("web-{take}")).connect().await.unwrap();
        let slots = client.semaphore("exports", 3).unwrap();
        callers.push(tokio::spawn(async move { slots.acquire(take, None, &long()).await }));
        eventually!(take == 3 || callers.iter().all(|caller| caller.is_finished()));
    }
    eventually!(world.store.entries().await.len() == 4);
    let stored = world.store.entries().await.into_iter().map(|entry| {
        let value = entry.value.map(|value| serde_json::from_slice(&value.bytes).unwrap());
        (entry.key.as_str().to_owned(), entry.holder.unwrap().owner, value)
    });
    assert_eq!(stored.collect::<Vec<_>>(), sample());
}

on_every_store! {
    async fn a_stored_semaphore_keeps_its_holders_and_its_queue(store) {
        let (coordinator, client) = (store.coordinator().await, store.client().await);
        for (key, owner, value) in sample() {
            let mut acquire = Acquire::new(LeaseId::new(fastrand::u128(..)), [Key::new(&key).unwrap()], secs(600));
            (acquire.owner, acquire.swap) = (owner.into(), value.map(|value| Swap::new(None, value.to_string())));
            coordinator.acquire(&acquire).await.unwrap();
        }
        let slots = client.semaphore("exports", 3).unwrap();
        let status = slots.status().await.unwrap();
        let queue = || status.holders.iter().chain(&status.waiters);
        assert!(queue().map(|it| (&*it.owner, it.take)).eq([("web-1", 1), ("web-2", 2), ("web-3", 3)]));
        assert_eq!((status.taken, status.waiters[0].fence.get()), (3, 1_767_225_600_000_002));
        for permit in queue() {
            assert_eq!(reason(slots.try_acquire(1, &long()).await), SkipReason::Busy);
            client.force_revoke(&permit.key).await.unwrap().unwrap();
        }
        assert!(won(slots.try_acquire(3, &long()).await).fence() > status.waiters[0].fence);
    }
}
