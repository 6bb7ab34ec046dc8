//! Renewal and deadlines.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use crate::support::{
    faulty::Fault,
    sim::{Sim, at},
    *,
};

#[tokio::test(start_paused = true)]
async fn leases_are_renewed_in_batches_at_a_third_of_the_ttl() {
    let (sim, mut leases) = (Sim::starting("00:00:00"), Vec::new());
    let (client, faults) = sim.faulty().await;
    for n in 0..1000 {
        leases.push(take(&client, n.to_string(), &LeaseOptions::new()).await);
        tokio::time::sleep(ms(1)).await;
    }
    sim.go_to("00:00:09.9").await;
    assert_eq!(faults.count("renew"), 0);
    sim.go_to("00:01:05").await;
    assert_eq!((faults.count("renew"), client.metrics().renewals), (2 * 6, 6000));
    assert!(leases.iter().all(Lease::is_held));
}

#[tokio::test(start_paused = true)]
async fn the_deadline_counts_from_the_request_however_late_the_reply() {
    let sim = Sim::starting("00:00:00");
    let (client, faults) = sim.faulty().await;
    let lease = take(&client, "x", &LeaseOptions::new()).await;
    faults.next("renew", Fault::DelayReply(secs(4)));
    faults.always(Some(Fault::Silence));
    lease.wait_lost().await;
    assert_eq!(sim.now(), at("00:00:39.699"));
    assert_eq!(reason(sim.client().await.try_acquire("x", &long()).await), SkipReason::Busy);
}

#[tokio::test(start_paused = true)]
async fn a_renewal_answered_after_the_deadline_does_not_bring_the_lease_back() {
    let sim = Sim::starting("00:00:00");
    let (client, faults) = sim.faulty().await;
    let lease = take(&client, "x", &ttl(secs(3)).auto_renew(false)).await;
    sim.go_to("00:00:02").await;
    faults.next("renew", Fault::DelayReply(secs(2)));
    assert_eq!((kind(lease.renew().await), lease.is_held()), (ErrorKind::LeaseLost, false));
}

#[tokio::test(start_paused = true)]
async fn a_suspended_host_knows_of_its_loss_when_it_wakes() {
    struct Sleepy(ticklease::VirtualClock, Arc<AtomicU64>);
    impl ticklease::Clock for Sleepy {
        fn monotonic(&self) -> std::time::Duration {
            self.0.monotonic() + secs(self.1.load(Ordering::SeqCst))
        }

        fn wall(&self) -> Timestamp {
            self.0.wall()
        }
    }
    let (sim, slept) = (Sim::starting("00:00:00"), Arc::new(AtomicU64::new(0)));
    let clock = Sleepy(ticklease::VirtualClock::starting_at(sim.now()), slept.clone());
    let lease = take(&sim.builder().clock(clock).connect().await.unwrap(), "x", &long()).await;
    let suspend = async {
        sim.go_to("00:00:00.5").await;
        slept.store(1200, Ordering::SeqCst);
    };
    tokio::join!(lease.wait_lost(), suspend);
    assert_eq!(sim.now(), at("00:00:01"));
}

#[tokio::test(start_paused = true)]
async fn max_hold_frees_the_key_on_time_whatever_the_ttl() {
    for (max_hold, freed) in [(5, "00:00:05"), (95, "00:01:35")] {
        let sim = Sim::starting("00:00:00");
        let client = sim.client().await;
        let hung = take(&client, "x", &LeaseOptions::new().max_hold(secs(max_hold))).await;
        let _successor = client.acquire("x", None, &long()).await.unwrap();
        assert!(at(freed) <= sim.now() && sim.now() <= at(freed) + ms(25), "{}", sim.now());
        assert!(hung.ensure_held().unwrap_err().message().contains("max_hold"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_waiter_is_woken_at_once_and_a_crowd_polls_as_one() {
    let sim = Sim::starting("00:00:00");
    let ((client, faults), options) = (sim.faulty().await, long());
    let lease = take(&sim.client().await, "x", &options).await;
    let crowd = (0..100)
        .map(|_| async { client.acquire("x", None, &options).await.unwrap().release().await });
    let release = async {
        sim.go_to("00:01:00.123").await;
        assert!(faults.count("acquire") == 101 && faults.count("read") <= 60);
        lease.release().await.unwrap();
    };
    tokio::join!(futures_util::future::join_all(crowd), release);
    assert_eq!(sim.now(), at("00:01:00.123"));
}
