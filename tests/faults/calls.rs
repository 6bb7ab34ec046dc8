//! Requests and replies that are lost or late, and connections that break or go silent.

use std::sync::Arc;

use tokio::sync::Notify;

use crate::support::{faulty::Fault, *};

on_every_store! {
    async fn a_tick_whose_grant_is_lost_is_granted_on_the_retry(store) {
        let (client, faults) = store.faulty().await;
        faults.next("acquire", Fault::LoseReply);
        faults.next("release", Fault::LoseReply);
        let job = client.job("j", rarely()).unwrap();
        let tick = won(job.try_tick().await);
        assert!(tick.attempt() == 1 && tick.release().await.unwrap());
        assert_eq!(job.status().await.unwrap().last_run.unwrap().outcome, Outcome::Success);
    }

    #[needs(Fast)]
    async fn a_grant_that_arrives_after_its_ttl_is_not_used_and_the_tick_still_runs(store) {
        let (client, faults) = store.faulty().await;
        faults.next("acquire", Fault::DelayReply(ms(3100)));
        let job = client.job("j", rarely().ttl(secs(3)).run_on_start(true)).unwrap();
        let tick = job.wait_tick().await.unwrap();
        assert_eq!((tick.attempt(), faults.count("acquire")), (1, 2));
        assert_eq!(client.holders("").await.unwrap()[0].lease_id, tick.id());
    }

    async fn a_claim_that_was_given_up_is_refunded_for_another_replica(store) {
        let (client, faults) = store.faulty().await;
        (0..3).for_each(|_| faults.next("acquire", Fault::LoseReply));
        assert_eq!(kind(client.job("j", rarely().ttl(secs(600))).unwrap().try_tick().await), ErrorKind::Unavailable);
        assert_eq!(store.client().await.job("j", rarely()).unwrap().wait_tick().await.unwrap().attempt(), 1);
    }

    async fn a_claim_that_was_given_up_cannot_land_later(store) {
        let ((client, faults), go, arrived) = (store.faulty().await, Arc::new(Notify::new()), Arc::new(Notify::new()));
        faults.next("acquire", Fault::ArriveLate(go.clone(), arrived.clone()));
        (0..2).for_each(|_| faults.next("acquire", Fault::Refuse));
        assert_eq!(kind(client.job("j", rarely()).unwrap().try_tick().await), ErrorKind::Unavailable);
        client.close().await.unwrap();
        go.notify_one();
        arrived.notified().await;
        assert_eq!(won(store.client().await.job("j", rarely()).unwrap().try_tick().await).attempt(), 1);
    }

    async fn a_release_goes_on_after_its_caller_is_cancelled_and_after_errors(store) {
        let (client, faults) = store.faulty().await;
        let job = client.job("j", rarely().ttl(secs(600))).unwrap();
        let tick = won(job.try_tick().await);
        (0..5).for_each(|_| faults.next("release", Fault::Refuse));
        assert!(futures_util::FutureExt::now_or_never(tick.release()).is_none());
        eventually!(job.status().await.unwrap().last_success.is_some());
        assert_eq!(client.holders("").await.unwrap(), []);
    }

    async fn a_holder_that_hears_nothing_gives_up_before_another_gets_the_key(store) {
        let (client, faults) = store.faulty().await;
        let lease = take(&client, "x", &ttl(secs(3))).await;
        faults.always(Some(Fault::Silence));
        let successor = store.client().await.acquire("x", None, &long()).await.unwrap();
        assert!(!lease.is_held());
        faults.always(None);
        assert_eq!((kind(lease.renew().await), lease.release().await), (ErrorKind::LeaseLost, Ok(false)));
        assert!(successor.renew().await.is_ok() && client.metrics().losses == 1);
    }

    #[needs(Fast)]
    async fn a_lease_survives_a_failed_renewal_and_a_stalled_one(store) {
        let (client, faults) = store.faulty().await;
        faults.next("renew", Fault::Refuse);
        faults.next("renew", Fault::Silence);
        let lease = take(&client, "x", &ttl(secs(4))).await;
        eventually!(client.metrics().renewals >= 3 || !lease.is_held());
        assert!(lease.release().await.unwrap());
    }
}

on_stores! {
    [Server]

    async fn a_connection_cut_on_the_reply_to_a_claim_does_not_lose_the_tick(store) {
        let (proxied, proxy) = Store { url: store.kind.unencrypted(&store.url), ..store.clone() }.proxied().await;
        let job = proxied.client().await.job("j", rarely()).unwrap();
        proxy.cut_reply_to(store.kind.text_of_a_claim());
        let tick = won(job.try_tick().await);
        assert!(proxy.has_cut() && tick.attempt() == 1 && tick.release().await.unwrap());
    }

    async fn a_lease_survives_a_reset_connection_and_a_silent_one(store) {
        let (proxied, proxy) = store.proxied().await;
        let client = proxied.client().await;
        let lease = take(&client, "x", &ttl(store.within_reach(secs(4)))).await;
        for (renewals, fault) in [proxy::Proxy::reset, proxy::Proxy::silence_open, |_: &_| {}].into_iter().enumerate() {
            eventually!(client.metrics().renewals > renewals as u64 || !lease.is_held());
            fault(&proxy);
        }
        assert!(lease.is_held());
    }

    async fn behind_a_silent_network_calls_time_out_the_holder_stops_and_all_recovers(store) {
        let (proxied, proxy) = store.proxied().await;
        let client = proxied.builder().timeout(store.within_reach(secs(3))).connect().await.unwrap();
        let lease = take(&client, "x", &ttl(secs(3))).await;
        proxy.silence_all();
        let (other, options) = (store.client().await, long());
        let successor = async {
            let successor = other.acquire("x", None, &options).await.unwrap();
            assert!(!lease.is_held());
            successor
        };
        let (successor, silent) = tokio::join!(successor, client.try_acquire("y", &options));
        assert_eq!(kind(silent), ErrorKind::Timeout);

        proxy.silence_open();
        eventually!(client.holders("x").await.is_ok_and(|holders| holders[0].lease_id == successor.id()));
        store.exercise(&client).await;
    }

    async fn a_waiter_is_still_woken_after_its_connections_are_reset(store) {
        if !store.kind.has(Trait::Wakeups) {
            return assert!(!store.coordinator().await.wakeups(&[]).is_listening());
        }
        let (proxied, proxy) = store.proxied().await;
        let (waiter, key) = (proxied.coordinator().await, [ticklease_core::Key::new("k:x").unwrap()]);
        let wakeups = waiter.wakeups(&key);
        eventually!(wakeups.is_listening());
        wakeups.woken().await;
        proxy.reset();
        wakeups.woken().await;
        eventually!(wakeups.is_listening());

        let lease = take(&store.client().await, "x", &long()).await;
        let mut request = ticklease_core::Acquire::new(ticklease::LeaseId::new(1), key, secs(5));
        request.waiting = true;
        eventually!(waiter.acquire(&request).await.is_ok());
        futures_util::FutureExt::now_or_never(wakeups.woken());
        lease.release().await.unwrap();
        wakeups.woken().await;
    }
}
