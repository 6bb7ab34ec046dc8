//! Checks that nothing stays held past its TTL, in a way that a slow machine cannot fail.

use std::time::{Duration, Instant};

use ticklease::Holder;

use crate::support::*;

/// That of every lease in `tests/programs/witness.rs`.
const TTL: Duration = secs(2);

/// How many keys outlast the TTL, once their holders are dead.
///
/// The TTL counts from when a read that showed the holders was answered, and a later read is
/// judged by when it was sent, so a delay never counts against the store. A last request of the
/// dead can be applied late, and a new etcd leader restarts every TTL. Both show as an expiry
/// that has moved, and the count starts again.
pub async fn overdue_keys(client: &Client) -> usize {
    let (resolution, lateness) = Kind::of(client.store()).expiry_resolution_and_lateness();
    let (began, mut due, mut before) = (Instant::now(), Instant::now(), Vec::<Holder>::new());
    let mut has_written = false;
    loop {
        assert!(began.elapsed() < PATIENCE, "no answer, or an expiry keeps moving: {before:?}");
        let sent = Instant::now();
        if let Ok(holders) = client.holders("").await {
            let is_unmoved = |now: &Holder| {
                before
                    .iter()
                    .any(|it| it.lease_id == now.lease_id && now.until <= it.until + resolution)
            };
            if holders.is_empty() {
                return 0;
            } else if !holders.iter().all(is_unmoved) {
                (due, has_written) = (Instant::now() + TTL + resolution + lateness, false);
            } else if sent > due && has_written {
                eprintln!("held past the TTL: {holders:?}");
                return holders.len();
            } else if sent > due {
                // etcd frees a key by a write, which a slow disk holds up. This one queues behind it.
                has_written = client.pause(&unique("barrier")).await.is_ok();
            }
            before = holders;
        }
        tokio::time::sleep(ms(50)).await;
    }
}

on_stores! {
    [Shared]

    async fn the_check_finds_a_key_that_outlasts_the_ttl_and_no_other(store) {
        let client = store.client().await;
        take(&client, "in-time", &ttl(TTL)).await.let_expire();
        let _lease = take(&client, "late", &long()).await;
        assert_eq!(overdue_keys(&client).await, 1);
    }
}
