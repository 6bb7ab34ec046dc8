//! Leases through the client, on every store.

use std::time::{Duration, Instant};

use ticklease::limits;
use ticklease_core::{Commit, Key, Write};

use crate::support::*;

on_every_store! {
    #[needs(MultiKey)]
    async fn a_held_key_is_busy_and_names_its_holder(store) {
        let [a, b] = store.clients().await;
        let lease = take(&a, ["x", "y", "x"], &long().label("segment-7")).await;
        assert_eq!(lease.keys().collect::<Vec<_>>(), ["x", "y"]);
        let attempt = b.try_acquire(["w", "y"], &long()).await.unwrap();
        let holder = attempt.skipped().unwrap().holder.as_deref().unwrap();
        assert_eq!((&*holder.key, &*holder.owner, &*holder.label), ("y", "replica-0", "segment-7"));
        assert_eq!((holder.lease_id, holder.fence), (lease.id(), lease.fence()));

        let error = b.acquire("x", Some(ms(200)), &long()).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Busy && error.message().contains("replica-0"), "{error}");
        assert!(lease.release().await.unwrap());
        assert!(!lease.is_held() && !lease.release().await.unwrap());
    }

    async fn waiters_get_the_key_one_after_the_other(store) {
        let (clients, fences) = (store.clients::<3>().await, Log::new());
        let turns = clients.iter().cycle().take(12).map(|client| async {
            let lease = client.acquire("x", None, &long()).await.unwrap();
            fences.push(lease.fence());
            tokio::task::yield_now().await;
            fences.push(lease.fence());
            assert!(lease.release().await.unwrap());
        });
        futures_util::future::join_all(turns).await;
        assert!(fences.len() == 24 && fences.all().is_sorted());
    }

    async fn a_lease_is_renewed_and_a_dead_holders_passes_on_after_its_ttl(store) {
        let [a, b] = store.clients().await;
        let (kept, sent) = (take(&a, store.keys(["kept", "too"]), &ttl(secs(3))).await, Instant::now());
        let dead = take(&a, "dead", &ttl(secs(4))).await;
        dead.let_expire();
        let successor = b.acquire("dead", None, &long()).await.unwrap();
        assert!(sent.elapsed() >= secs(4) && successor.fence() > dead.fence());
        assert!(kept.is_held() && a.metrics().renewals >= 2);
        assert_eq!(reason(b.try_acquire("too", &long()).await), SkipReason::Busy);
    }

    async fn a_dropped_lease_and_those_of_a_closed_client_are_released(store) {
        let [a, b] = store.clients().await;
        drop(take(&a, "dropped", &long()).await);
        eventually!(b.holders("").await.unwrap().is_empty());

        let (held, _blocker) = (take(&a, "held", &long()).await, take(&b, "blocked", &long()).await);
        let options = long();
        let (waited, closed) = tokio::join!(a.acquire("blocked", None, &options), a.close());
        assert_eq!((kind(waited), closed, held.is_held()), (ErrorKind::Closed, Ok(()), false));
        assert!(b.holders("held").await.unwrap().is_empty());
        assert_eq!(kind(a.try_acquire("x", &long()).await), ErrorKind::Closed);
        assert_eq!(kind(a.holders("").await), ErrorKind::Closed);
    }

    async fn a_checkpoint_reaches_the_next_holder_but_a_stale_holder_saves_none(store) {
        let [a, b] = store.clients().await;
        let first = take(&a, "x", &long()).await;
        assert_eq!(first.checkpoint(), None);
        let largest = vec![0xff; limits::CHECKPOINT_BYTES];
        first.save_checkpoint(b"page 1").await.unwrap();
        first.save_checkpoint(&largest).await.unwrap();
        assert_eq!(kind(first.save_checkpoint(&[0; limits::CHECKPOINT_BYTES + 1]).await), ErrorKind::InvalidArgument);

        b.force_revoke("x").await.unwrap();
        let second = take(&b, "x", &long()).await;
        assert!(first.is_held());
        assert_eq!(kind(first.save_checkpoint(b"stale").await), ErrorKind::LeaseLost);
        assert!(!first.is_held() && second.checkpoint() == Some(largest));
        second.clear_checkpoint().await.unwrap();
        second.release().await.unwrap();
        assert_eq!(take(&a, "x", &long()).await.checkpoint(), None);
    }

    async fn a_token_lets_another_client_renew_and_release(store) {
        let [a, b] = store.clients().await;
        let lease = take(&a, store.keys(["x", "y"]), &long()).await;
        let token = lease.detach().unwrap();
        assert!(!lease.is_held());
        drop(lease);
        a.close().await.unwrap();

        b.renew(&token, None).await.unwrap();
        let stranger = connect(&store.url).await.unwrap();
        assert_eq!(kind(stranger.release(&token).await), ErrorKind::InvalidArgument);
        assert_eq!(kind(b.release(&token[..token.len() - 3]).await), ErrorKind::InvalidArgument);
        assert_eq!((b.release(&token).await, b.release(&token).await), (Ok(true), Ok(false)));
        assert_eq!(kind(b.renew(&token, None).await), ErrorKind::LeaseLost);

        let token = take(&b, "x", &long()).await.detach().unwrap();
        b.renew(&token, Some(ms(100))).await.unwrap();
        eventually!(b.holders("").await.unwrap().is_empty());
    }

    async fn a_revoked_lease_ends_for_its_holder_before_its_keys_free(store) {
        let ([a, b], keys) = (store.clients().await, store.keys(["x", "y"]));
        let lease = take(&a, &keys, &long()).await;
        assert_eq!(b.revoke("y").await.unwrap().unwrap().lease_id, lease.id());
        assert_eq!(kind(lease.renew().await), ErrorKind::LeaseLost);
        lease.wait_lost().await;
        assert_eq!(reason(b.try_acquire(keys[0], &long()).await), SkipReason::Busy);
        assert!(!lease.release().await.unwrap());

        let lease = take(&a, &keys, &long()).await;
        b.force_revoke("y").await.unwrap();
        assert!(take(&b, &keys, &long()).await.fence() > lease.fence());
        assert_eq!(b.force_revoke("nobody's").await, Ok(None));
    }

    async fn a_thousand_cancelled_acquires_leave_nothing_held(store) {
        let client = store.client().await;
        for batch in 0..20 {
            let cancelled = (0..50).map(|n| {
                let (client, key) = (&client, format!("k{batch}-{n}"));
                async move { drop(tokio::time::timeout(Duration::from_micros(n * 40), client.try_acquire(key, &long())).await) }
            });
            futures_util::future::join_all(cancelled).await;
            client.holders("").await.unwrap();
        }
        client.close().await.unwrap();
        assert_eq!(store.client().await.holders("").await.unwrap(), []);
    }

    async fn input_past_a_limit_is_invalid_and_never_busy(store) {
        let client = store.client().await;
        let _held = take(&client, "x", &long()).await;
        for options in [ttl(Duration::ZERO), ttl(ms(9)), ttl(Duration::MAX), long().max_hold(Duration::ZERO), long().label("l".repeat(1025))] {
            assert_eq!(kind(client.try_acquire("x", &options).await), ErrorKind::InvalidArgument);
            assert_eq!(kind(client.acquire("x", None, &options).await), ErrorKind::InvalidArgument);
        }
        let many = |count| (0..count).map(|n| format!("{n:k<512}")).collect::<Vec<_>>();
        for keys in [vec![], vec!["".into()], vec!["x".into(), "a\0b".into()], vec!["k".repeat(513)], vec!["k".repeat(10_000)], many(65)] {
            assert_eq!(kind(client.try_acquire(keys, &long()).await), ErrorKind::InvalidArgument);
        }
        assert!(take(&client, store.keys(many(64)), &ttl(limits::MAX_TTL)).await.release().await.unwrap());
        assert_eq!(kind(store.builder().owner("o".repeat(1025)).connect().await), ErrorKind::InvalidArgument);
        for namespace in ["", "a\0", &"n".repeat(129)] {
            assert_eq!(kind(store.builder().namespace(namespace).connect().await), ErrorKind::InvalidArgument);
        }
    }

    async fn a_damaged_or_newer_value_is_named_and_left_alone(store) {
        let (client, raw) = (store.client().await, store.coordinator().await);
        for (name, value) in [("torn", r#"{"format":1,"la"#), ("newer", r#"{"format":2}"#), ("odd", r#"{"format":1,"last":7}"#)] {
            let key = Key::new(&format!("k:{name}")).unwrap();
            raw.commit(&Commit::new(vec![], vec![Write::put(key.clone(), value)])).await.unwrap();
            let job = client.job(name, rarely()).unwrap();
            let errors = [job.try_tick().await.err(), job.forget().await.err(), client.try_acquire(name, &long()).await.err()];
            for error in errors.map(Option::unwrap) {
                assert!(error.kind() == ErrorKind::IncompatibleStore && error.message().contains(name), "{error}");
            }
            assert!(job.status().await.unwrap().problem.is_some());
            let stored = raw.read(&ticklease_core::Read::Keys(vec![key])).await.unwrap().outcome;
            assert_eq!(stored[0].value.as_ref().unwrap().bytes, value);
        }
        eventually!(client.holders("").await.unwrap().is_empty());
    }
}
