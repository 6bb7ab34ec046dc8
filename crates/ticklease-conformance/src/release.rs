use std::time::Duration;

use futures_util::FutureExt;
use ticklease_core::{Released, Swap, Value};

use crate::harness::{LONG, SHORT, key, keys, lease, release};

cases! {
    async fn a_release_frees_its_key_once_and_keeps_the_value(store) {
        let request = store.take(["a"], LONG).await?;
        let version = store.put("a", "state").await?;
        ensure_eq!(store.free(&request).await?, Released::Freed);
        ensure_eq!(store.free(&request).await?, Released::NotHeld);
        let entry = store.entry("a").await?;
        ensure_eq!((entry.holder, entry.value), (None, Some(Value::new("state", version))));
        store.take(["a"], LONG).await?;
    }

    async fn a_release_frees_every_key_and_leaves_nothing(store) {
        let request = store.take(["a", "b", "c"], LONG).await?;
        ensure_eq!(store.free(&request).await?, Released::Freed);
        ensure!(store.page("", None, 10).await?.is_empty());
    }

    async fn a_late_release_leaves_the_successor_alone(store) {
        let first = store.take(["a"], LONG).await?;
        store.free(&first).await?;
        let second = store.take(["a"], LONG).await?;
        let mut late = release(&first);
        for swap in [None, Some(Swap::new(None, "stale"))] {
            late.swap = swap;
            ensure_eq!(store.release(&late).await?.outcome, Released::NotHeld);
        }
        let entry = store.entry("a").await?;
        ensure!(entry.is_held_by(second.id) && entry.value.is_none());
    }

    async fn a_release_writes_only_over_the_version_that_it_expects(store) {
        let old = store.put("a", "old").await?;
        let request = store.take(["a"], LONG).await?;
        let current = store.put("a", "paused").await?;
        let mut finish = release(&request);
        for expected in [None, Some(old)] {
            finish.swap = Some(Swap::new(expected, "done"));
            let Released::Conflict(entry) = store.release(&finish).await?.outcome else { wrong!("no conflict") };
            ensure_eq!(entry.value, Some(Value::new("paused", current)));
            ensure!(store.entry("a").await?.is_held_by(request.id));
        }
        finish.swap = Some(Swap::new(Some(current), "done"));
        let reply = store.release(&finish).await?;
        ensure_eq!(reply.outcome, Released::Freed);
        let entry = store.entry("a").await?;
        ensure!(reply.written.is_none_or(|version| Some(version) == entry.version()));
        ensure!(entry.holder.is_none() && entry.value.is_some_and(|v| v.bytes == "done" && v.version > current));
    }

    async fn an_expired_lease_writes_nothing_on_release(store) {
        let request = store.take(["a"], SHORT).await?;
        store.expired("a").await?;
        let mut finish = release(&request);
        finish.swap = Some(Swap::new(None, "stale"));
        ensure_eq!(store.release(&finish).await?.outcome, Released::NotHeld);
        ensure!(store.entry("a").await?.is_empty());
    }

    async fn a_release_of_keys_held_in_part_frees_only_that_part(store) {
        let (mine, theirs) = (store.take(["a"], LONG).await?, store.take(["b"], LONG).await?);
        let mut finish = release(&mine);
        (finish.keys, finish.swap) = (keys(["a", "b"])?.into(), Some(Swap::new(None, "stale")));
        ensure_eq!(store.release(&finish).await?.outcome, Released::NotHeld);
        ensure!(store.entry("a").await?.is_empty());
        ensure!(store.entry("b").await?.is_held_by(theirs.id));
    }

    async fn a_revoked_lease_keeps_its_key_but_is_not_renewed(store) {
        ensure!(store.revoke(&key("a")?).await?.outcome.is_none());
        ensure!(store.entry("a").await?.is_empty());
        let request = store.take(["a"], LONG).await?;
        let holder = store.revoke(&key("a")?).await?.outcome;
        ensure!(holder.is_some_and(|holder| holder.id == request.id && holder.revoked));
        ensure!(!store.extend(&request, LONG).await?);
        ensure!(store.refused(&lease(["a"], LONG)?).await?.holder.is_some_and(|holder| holder.revoked));
        ensure_eq!(store.free(&request).await?, Released::Freed);
        let next = store.take(["a"], LONG).await?;
        ensure!(store.extend(&next, LONG).await?);
    }

    async fn revoking_one_key_stops_the_whole_lease_from_renewing(store) {
        let request = store.take(["a", "b"], LONG).await?;
        store.revoke(&key("b")?).await?;
        ensure!(!store.extend(&request, LONG * 10).await?);
        let Some(holder) = store.entry("a").await?.holder else { wrong!("the key was freed") };
        ensure!(holder.until.duration_since(holder.since).as_secs() < 700);
    }

    async fn a_backend_that_listens_tells_of_a_release(store) {
        let other = store.neighbour(&store.namespace).await?;
        let wakeups = other.wakeups(&keys(["a"])?);
        let listening = async {
            while !wakeups.is_listening() {
                wakeups.woken().await;
            }
        };
        let wait = Duration::from_secs(if store.setup.expects_wakeups { 60 } else { 2 });
        let listens = tokio::time::timeout(wait, listening).await.is_ok();
        ensure!(listens || !store.setup.expects_wakeups);
        // Several times, so that the hint that listening has begun cannot pass for that of a release.
        for _ in (0..3).filter(|_| listens) {
            let (held, mut waiting) = (store.take(["a"], LONG).await?, lease(["a"], LONG)?);
            waiting.waiting = true;
            other.refused(&waiting).await?;
            let _ = wakeups.woken().now_or_never();
            store.free(&held).await?;
            ensure!(tokio::time::timeout(Duration::from_secs(30), wakeups.woken()).await.is_ok());
            ensure!(wakeups.is_listening());
        }
    }
}
