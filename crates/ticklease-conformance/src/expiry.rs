use std::time::Duration;

use ticklease_core::{Released, limits};
use tokio::time::Instant;

use crate::harness::{LONG, SHORT, key, lease, renewal};

cases! {
    async fn a_lease_expires_and_not_before_its_ttl(store) {
        let (sent, ttl) = (Instant::now(), Duration::from_millis(2500));
        let first = lease(["a"], ttl)?;
        let fence = store.granted(&first).await?.fence;
        let version = store.put("a", "state").await?;
        store.expired("a").await?;
        ensure!(sent.elapsed() >= ttl - Duration::from_millis(20));
        let grant = store.granted(&lease(["a"], LONG)?).await?;
        ensure!(grant.fence > fence);
        ensure_eq!(grant.value.map(|value| value.version), Some(version));
    }

    async fn an_expired_entry_is_invisible(store) {
        store.take(["a"], SHORT).await?;
        store.expired("a").await?;
        ensure!(store.page("", None, 10).await?.is_empty());
        ensure!(store.revoke(&key("a")?).await?.outcome.is_none());
    }

    async fn an_expired_lease_is_never_revived(store) {
        let request = store.take(["a"], SHORT).await?;
        store.expired("a").await?;
        ensure!(!store.extend(&request, LONG).await?);
        ensure!(store.entry("a").await?.is_empty());
    }

    async fn a_late_renewal_leaves_the_successor_alone(store) {
        let first = store.take(["a"], LONG).await?;
        store.free(&first).await?;
        ensure!(!store.extend(&first, LONG).await?);
        let second = store.take(["a"], LONG).await?;
        ensure!(!store.extend(&first, limits::MIN_TTL).await?);
        store.take(["witness"], SHORT).await?;
        store.expired("witness").await?;
        ensure!(store.entry("a").await?.is_held_by(second.id));
    }

    async fn a_renewal_can_shorten_a_lease(store) {
        let request = store.take(["a"], LONG).await?;
        ensure!(store.extend(&request, SHORT).await?);
        store.expired("a").await?;
    }

    async fn a_renewal_moves_every_key(store) {
        let request = store.take(["a", "b"], LONG).await?;
        ensure!(store.extend(&request, SHORT).await?);
        store.expired("a").await?;
        store.expired("b").await?;
    }

    async fn a_renewed_lease_lasts_while_one_left_out_expires(store) {
        // The machine may stall for longer than the TTL; then the case starts again.
        for round in 0.. {
            let (sent, ttl) = (Instant::now(), Duration::from_secs(2));
            let (kept, left) = (format!("kept-{round}"), format!("left-{round}"));
            let request = lease([&kept], ttl)?;
            let fence = store.granted(&request).await?.fence;
            store.take([&left], ttl).await?;
            if !store.extend(&request, LONG).await? {
                ensure!(sent.elapsed() >= ttl);
                continue;
            }
            store.expired(&left).await?;
            ensure!(store.entry(&kept).await?.holder.is_some_and(|h| h.id == request.id && h.fence == fence));
            ensure_eq!(store.free(&request).await?, Released::Freed);
            break;
        }
    }

    async fn a_renewal_with_the_same_ttl_moves_the_expiry(store) {
        let request = store.take(["a"], LONG).await?;
        let before = store.entry("a").await?.holder.map(|holder| holder.until);
        tokio::time::sleep(Duration::from_secs(3)).await;
        ensure!(store.extend(&request, LONG).await?);
        let after = store.entry("a").await?.holder.map(|holder| holder.until);
        ensure!(before.zip(after).is_some_and(|(before, after)| after.duration_since(before).as_secs() >= 1));
    }

    async fn a_full_batch_is_answered_lease_by_lease(store) {
        let (mut batch, mut expected) = (Vec::new(), Vec::new());
        for n in 0..limits::RENEW_KEYS {
            let request = lease([format!("k{}", n / 2)], LONG)?;
            // Each key is in the batch twice: for its holder, and for a lease that never held it.
            let held = n % 2 == (n / 2) % 2;
            if held {
                store.granted(&request).await?;
            }
            batch.push(renewal(&request, LONG));
            expected.push(held);
        }
        ensure_eq!(store.renew(&batch).await?.outcome, expected);
    }
}
