use ticklease_core::{Released, Swap, Value, limits};

use crate::harness::{Check, LONG, Store, lease, names};

impl Store<'_> {
    /// Takes, renews and frees a lease with the longest keys, owner and label.
    pub(crate) async fn serves_a_lease_of(&self, keys: usize, value_bytes: usize) -> Check {
        let names = (0..keys).map(|n| format!("{n:x<0$}", limits::STORED_KEY_BYTES));
        let mut request = lease(names, LONG)?;
        request.owner = "o".repeat(limits::TEXT_BYTES).into();
        request.label = "é".repeat(limits::TEXT_BYTES / 2).into();
        request.swap = Some(Swap::new(None, vec![7; value_bytes]));
        let fence = self.granted(&request).await?.fence;
        let entries = self.page("", None, 100).await?;
        ensure_eq!(entries.len(), keys);
        for holder in entries.into_iter().map(|entry| entry.holder) {
            ensure!(holder.is_some_and(|it| it.fence == fence && it.label == *request.label));
        }
        ensure!(self.extend(&request, LONG).await?);
        ensure_eq!(self.free(&request).await?, Released::Freed);
        ensure_eq!(self.page("", None, 100).await?.len(), 1);
        Ok(())
    }
}

cases! {
    async fn a_grant_shows_its_holder(store) {
        let mut request = lease(["a"], LONG)?;
        (request.owner, request.label) = ("host:1".into(), "nightly".into());
        let grant = store.granted(&request).await?;
        ensure_eq!(grant.value, None::<Value>);
        let Some(holder) = store.entry("a").await?.holder else { wrong!("the key has no holder") };
        ensure_eq!((holder.id, holder.fence, holder.revoked), (request.id, grant.fence, false));
        ensure_eq!((holder.owner.as_str(), holder.label.as_str()), ("host:1", "nightly"));
        let seconds = holder.until.duration_since(holder.since).as_secs();
        ensure!((595..=605).contains(&seconds));
    }

    async fn a_held_key_is_refused_with_its_entry(store) {
        let version = store.put("a", "state").await?;
        let first = store.take(["a"], LONG).await?;
        for waiting in [false, true] {
            let mut second = lease(["a"], LONG)?;
            second.waiting = waiting;
            let entry = store.refused(&second).await?;
            ensure!(entry.is_held_by(first.id));
            ensure_eq!(entry.value, Some(Value::new("state", version)));
        }
        ensure!(store.entry("a").await?.is_held_by(first.id));
    }

    async fn keys_are_taken_all_or_none(store) {
        let first = store.take(["c", "d"], LONG).await?;
        let version = store.put("d", "state").await?;
        let entry = store.refused(&lease(["a", "d", "c", "z"], LONG)?).await?;
        ensure_eq!((entry.key.as_str(), entry.version()), ("d", Some(version)));
        ensure!(entry.is_held_by(first.id));
        let entries = store.page("", None, 10).await?;
        ensure_eq!(names(&entries), ["c", "d"]);
    }

    async fn a_grant_returns_the_first_keys_value(store) {
        store.put("a", "of a").await?;
        let version = store.put("b", "of b").await?;
        let grant = store.granted(&lease(["b", "a"], LONG)?).await?;
        ensure_eq!(grant.value, Some(Value::new("of b", version)));
    }

    async fn a_repeated_acquire_returns_the_same_grant(store) {
        let mut request = lease(["a"], LONG)?;
        request.swap = Some(Swap::new(None, "claim"));
        let first = store.granted(&request).await?;
        request.ttl = LONG * 10;
        let second = store.granted(&request).await?;
        ensure_eq!((first.fence, &first.value), (second.fence, &second.value));
        let Some(holder) = store.entry("a").await?.holder else { wrong!("the key has no holder") };
        ensure!(holder.until.duration_since(holder.since).as_secs() < 700);
    }

    async fn a_repeated_acquire_of_several_keys_returns_the_same_grant(store) {
        let request = lease(["a", "b"], LONG)?;
        ensure_eq!(store.granted(&request).await?.fence, store.granted(&request).await?.fence);
    }

    async fn an_acquire_writes_only_over_the_version_that_it_expects(store) {
        let old = store.put("a", "old").await?;
        let current = store.put("a", "current").await?;
        let mut request = lease(["a"], LONG)?;
        for expected in [None, Some(old)] {
            request.swap = Some(Swap::new(expected, "claim"));
            let entry = store.refused(&request).await?;
            ensure_eq!((&entry.holder, &entry.value), (&None, &Some(Value::new("current", current))));
            ensure_eq!(store.entry("a").await?, entry);
        }
        request.swap = Some(Swap::new(Some(current), "claim"));
        let grant = store.granted(&request).await?;
        ensure_eq!(store.entry("a").await?.value, grant.value.clone());
        ensure!(grant.value.is_some_and(|value| value.bytes == "claim" && value.version > current));
    }

    async fn a_refused_swap_on_an_absent_key_leaves_nothing(store) {
        let mut request = lease(["a"], LONG)?;
        request.swap = Some(Swap::new(Some(store.put("other", "").await?), "claim"));
        ensure!(store.refused(&request).await?.is_empty());
        ensure!(store.page("a", None, 10).await?.is_empty());
    }

    async fn a_claim_that_arrives_again_after_its_release_is_refused(store) {
        let mut request = lease(["a"], LONG)?;
        request.swap = Some(Swap::new(None, "claim"));
        store.granted(&request).await?;
        ensure_eq!(store.free(&request).await?, Released::Freed);
        store.refused(&request).await?;
        ensure!(store.entry("a").await?.holder.is_none());
    }

    async fn fences_grow_across_releases(store) {
        let mut last = None;
        for _ in 0..20 {
            let request = lease(["a"], LONG)?;
            let fence = Some(store.granted(&request).await?.fence);
            ensure!(fence > last);
            last = fence;
            store.free(&request).await?;
        }
    }

    async fn a_fence_exceeds_the_earlier_fences_of_all_its_keys(store) {
        let mut last = None;
        for names in [&["b"][..], &["b"], &["b"], &["a", "b"], &["a"], &["c", "a"], &["c"]] {
            let request = lease(names, LONG)?;
            let fence = Some(store.granted(&request).await?.fence);
            ensure!(fence > last);
            last = fence;
            store.free(&request).await?;
        }
    }

    async fn a_lease_takes_64_keys_of_the_longest_kind(store) {
        store.serves_a_lease_of(limits::KEYS_PER_LEASE, limits::VALUE_BYTES).await?;
    }

    async fn the_shortest_and_the_longest_ttl_are_served(store) {
        store.take(["short"], limits::MIN_TTL).await?;
        let long = store.take(["long"], limits::MAX_TTL).await?;
        ensure!(store.extend(&long, limits::MAX_TTL).await?);
        store.expired("short").await?;
        ensure!(store.entry("long").await?.is_held_by(long.id));
    }
}
