//! A semaphore's order, faults and costs.

use std::sync::Arc;

use ticklease::Semaphore;
use ticklease_core::Capabilities;
use tokio::{
    sync::Notify,
    task::JoinHandle,
    time::{Instant, sleep},
};

use crate::support::{
    faulty::{Fault, Faults},
    sim::Sim,
    *,
};

async fn replica(sim: &Sim, permits: u32) -> (Semaphore, Faults) {
    let faults = Faults::default();
    let builder = sim.builder().owner(unique("replica")).registry(faults.wrap(sim.registry()));
    let mut smallest = Capabilities::single_key();
    smallest.value_bytes = ticklease_core::limits::MIN_VALUE_BYTES;
    faults.declare(smallest);
    (builder.connect().await.unwrap().semaphore("s", permits).unwrap(), faults)
}

/// Starts a wait, and returns once all that can happen with no time passing has.
async fn queue(slots: &Semaphore, take: u32, options: LeaseOptions) -> JoinHandle<Lease> {
    let slots = slots.clone();
    let wait = tokio::spawn(async move { slots.acquire(take, None, &options).await.unwrap() });
    sleep(ms(1)).await;
    wait
}

async fn counts(slots: &Semaphore) -> (u32, usize) {
    sleep(ms(1)).await;
    let status = slots.status().await.unwrap();
    (status.taken, status.waiters.len())
}

#[tokio::test(start_paused = true)]
async fn neither_a_later_reader_nor_a_try_passes_a_writer_that_waits() {
    let sim = Sim::starting("12:00:00");
    let [a, b, c] = [replica(&sim, 3).await.0, replica(&sim, 3).await.0, replica(&sim, 3).await.0];
    let reader = won(a.try_acquire(1, &long()).await);
    let (writer, late) = (queue(&b, 3, long()).await, queue(&c, 1, long()).await);
    assert_eq!(reason(a.try_acquire(1, &long()).await), SkipReason::Busy);
    sleep(secs(100)).await;
    assert_eq!(counts(&a).await, (1, 2));

    reader.release().await.unwrap();
    let writer = writer.await.unwrap();
    assert!(counts(&a).await == (3, 1) && !late.is_finished());
    writer.release().await.unwrap();
    assert!(reader.fence() < writer.fence() && writer.fence() < late.await.unwrap().fence());
}

#[tokio::test(start_paused = true)]
async fn an_uncontended_permit_takes_at_most_three_calls() {
    let sim = Sim::starting("12:00:00");
    let ((a, faults), (b, beside)) = (replica(&sim, 3).await, replica(&sim, 3).await);
    let first = a.acquire(1, None, &long()).await.unwrap();
    assert_eq!(faults.take_calls(), ["read", "acquire"]);
    let second = b.acquire(1, None, &long()).await.unwrap();
    assert_eq!(beside.take_calls(), ["read", "acquire", "commit"]);
    drop((first, second));

    // From its second permit on, a client that is alone needs three with the release.
    for round in 0..10 {
        sleep(ms(1)).await;
        faults.take_calls();
        a.acquire(1, None, &long()).await.unwrap().release().await.unwrap();
        sleep(ms(1)).await;
        assert!(round == 0 || faults.take_calls() == ["acquire", "release", "read"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_release_wakes_at_once_those_who_can_go_and_nobody_else() {
    let sim = Sim::starting("12:00:00");
    let held = won(replica(&sim, 3).await.0.try_acquire(3, &long()).await);
    let mut waiters = Vec::new();
    for take in [1, 2, 1, 1, 3] {
        let (slots, faults) = replica(&sim, 3).await;
        waiters.push((queue(&slots, take, long()).await, faults));
    }
    waiters.iter().for_each(|(_, faults)| drop(faults.take_calls()));
    held.release().await.unwrap();
    sleep(ms(1)).await;
    let woken = waiters.iter().map(|(wait, faults)| (wait.is_finished(), faults.count("read")));
    let [went, slept] = [(true, 1), (false, 0)];
    assert_eq!(woken.collect::<Vec<_>>(), [went, went, slept, slept, slept]);
}

/// The calls and the bytes of one grant, while `waiters` callers each hold for 10 ms and queue again.
async fn cost_of_a_grant(waiters: usize, clients: usize, notifies: bool) -> (f64, f64) {
    const GRANTS: usize = 300;
    let (sim, grants, mut replicas) = (Sim::starting("12:00:00"), Log::new(), Vec::new());
    for _ in 0..clients.min(waiters) {
        replicas.push(replica(&sim, 3).await);
    }
    replicas.iter().filter(|_| !notifies).for_each(|(_, faults)| faults.deafen());
    let mut callers = tokio::task::JoinSet::new();
    for (slots, _) in replicas.iter().cycle().take(waiters + 3) {
        let (slots, grants) = (slots.clone(), grants.clone());
        callers.spawn(async move {
            loop {
                let lease = slots.acquire(1, None, &LeaseOptions::new()).await.unwrap();
                grants.push(());
                sleep(ms(10)).await;
                lease.release().await.unwrap();
            }
        });
    }
    let spent = || {
        let each = replicas.iter().map(|(_, it)| (it.take_calls().len(), it.take_bytes()));
        each.fold((0, 0), |sum, (calls, bytes)| (sum.0 + calls, sum.1 + bytes))
    };
    eventually!(grants.len() >= 30);
    let (before, _) = (grants.len(), spent());
    eventually!(grants.len() >= before + GRANTS);
    let ((calls, bytes), granted) = (spent(), (grants.len() - before) as f64);
    (calls as f64 / granted, bytes as f64 / granted)
}

#[tokio::test(start_paused = true)]
async fn a_grant_costs_the_store_at_most_twice_as_much_with_500_waiters_as_with_50() {
    for (clients, notifies) in [(5, true), (500, true), (5, false), (500, false)] {
        let few = cost_of_a_grant(50, clients, notifies).await;
        let many = cost_of_a_grant(500, clients, notifies).await;
        println!("up to {clients} clients, notified {notifies}: {few:.1?} and {many:.1?}");
        assert!(many.0 <= 2.0 * few.0 && many.1 <= 2.0 * few.1, "{few:?} {many:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn ten_thousand_holders_and_a_thousand_waiters_fit_the_smallest_store() {
    let sim = Sim::starting("12:00:00");
    let ((a, faults), (b, _)) = (replica(&sim, 10_000).await, replica(&sim, 10_000).await);
    let mut held = Vec::new();
    for _ in 0..10_000 {
        held.push(won(a.try_acquire(1, &long()).await));
    }
    assert!(faults.take_calls().len() <= 30_000 && faults.take_bytes() < 10_000_000);
    let waits = (0..1000).map(|_| {
        let b = b.clone();
        tokio::spawn(async move { b.acquire(1, None, &long()).await.unwrap() })
    });
    let mut waits: Vec<_> = waits.collect();
    assert_eq!(counts(&a).await, (10_000, 1000));
    held[5000].release().await.unwrap();
    let next = waits.remove(0).await.unwrap();
    assert!(counts(&a).await == (10_000, 999) && next.fence() > held[9999].fence());
    // Ten thousand releases would each look for waiters.
    held.iter().for_each(|lease| _ = lease.let_expire());
}

#[tokio::test(start_paused = true)]
async fn a_dead_holder_and_a_dead_waiter_block_nobody_past_their_ttl() {
    for notifies in [true, false] {
        let sim = Sim::starting("12:00:00");
        let [(a, _), (b, dying), (c, faults)] =
            [replica(&sim, 1).await, replica(&sim, 1).await, replica(&sim, 1).await];
        if !notifies {
            faults.deafen();
        }
        let (start, holder) = (Instant::now(), won(a.try_acquire(1, &ttl(secs(5))).await));
        let (_dead, alive) = (queue(&b, 1, ttl(secs(9))).await, queue(&c, 1, long()).await);
        holder.let_expire();
        dying.always(Some(Fault::Silence));
        assert!(alive.await.unwrap().fence() > holder.fence());
        assert!((secs(9)..secs(9) + ms(50)).contains(&start.elapsed()), "{:?}", start.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_that_is_cancelled_or_runs_out_lets_those_behind_it_go_and_leaves_nothing() {
    let sim = Sim::starting("12:00:00");
    let [a, b, c] = [replica(&sim, 2).await.0, replica(&sim, 2).await.0, replica(&sim, 2).await.0];
    let held = won(a.try_acquire(1, &long()).await);
    assert_eq!(kind(b.acquire(2, Some(secs(1)), &long()).await), ErrorKind::Busy);
    let (writer, reader) = (queue(&b, 2, long()).await, queue(&c, 1, long()).await);
    writer.abort();
    assert!(counts(&a).await == (2, 0) && reader.is_finished());
    drop((held, reader));
    sleep(ms(1)).await;
    assert_eq!(sim.memory.stored_entries(), 1, "only the counter stays");
}

#[tokio::test(start_paused = true)]
async fn a_waiter_that_stalls_past_its_ttl_goes_to_the_back() {
    let sim = Sim::starting("12:00:00");
    let [(a, _), (b, stalled), (c, _)] =
        [replica(&sim, 1).await, replica(&sim, 1).await, replica(&sim, 1).await];
    let held = won(a.try_acquire(1, &long()).await);
    let (first, second) = (queue(&b, 1, ttl(secs(3))).await, queue(&c, 1, long()).await);
    stalled.always(Some(Fault::Refuse));
    sleep(secs(4)).await;
    stalled.always(None);
    sleep(secs(4)).await;
    held.release().await.unwrap();
    let second = second.await.unwrap();
    assert!(counts(&a).await == (1, 1) && !first.is_finished());
    second.release().await.unwrap();
    assert!(first.await.unwrap().fence() > second.fence());
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_or_a_late_write_takes_no_permit_twice() {
    for operation in ["acquire", "commit"] {
        for is_late in [false, true] {
            let sim = Sim::starting("12:00:00");
            let ((a, _), (b, faults)) = (replica(&sim, 3).await, replica(&sim, 3).await);
            let _first = won(a.try_acquire(1, &long()).await);
            let (go, arrived) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
            let late = Fault::ArriveLate(go.clone(), arrived.clone());
            faults.next(operation, if is_late { late } else { Fault::LoseReply });
            let second = won(b.try_acquire(1, &long()).await);
            if is_late {
                go.notify_one();
                arrived.notified().await;
            }
            assert_eq!(counts(&a).await, (2, 0));
            assert!(won(a.try_acquire(1, &long()).await).fence() > second.fence());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_ticket_that_was_overtaken_before_it_joined_does_not_go_first() {
    let sim = Sim::starting("12:00:00");
    let [(a, _), (b, slow), (c, _)] =
        [replica(&sim, 2).await, replica(&sim, 2).await, replica(&sim, 2).await];
    let _first = won(a.try_acquire(1, &long()).await);
    let (gate, options) = (slow.hold("acquire"), long());
    let quick = gate.meanwhile(async {
        sleep(ms(5)).await;
        won(c.try_acquire(1, &long()).await)
    });
    let (overtaken, _quick) = tokio::join!(b.try_acquire(1, &options), quick);
    assert_eq!(reason(overtaken), SkipReason::Busy);
    assert_eq!(counts(&a).await, (2, 0));
}

#[tokio::test(start_paused = true)]
async fn a_client_that_keeps_retaking_the_lock_does_not_starve_a_distant_one() {
    let sim = Sim::starting("12:00:00");
    let ((near, quick), (far, slow)) = (replica(&sim, 1).await, replica(&sim, 1).await);
    quick.always(Some(Fault::DelayReply(ms(1))));
    slow.always(Some(Fault::DelayReply(ms(40))));
    let _greedy = tokio::spawn(async move {
        loop {
            near.acquire(1, None, &long()).await.unwrap().release().await.unwrap();
        }
    });
    for _ in 0..5 {
        sleep(ms(100)).await;
        far.acquire(1, Some(secs(2)), &long()).await.unwrap().release().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn the_lower_count_holds_until_its_last_permit_has_gone() {
    let sim = Sim::starting("12:00:00");
    let ((low, _), (high, _)) = (replica(&sim, 2).await, replica(&sim, 4).await);
    let old = won(low.try_acquire(1, &long()).await);
    let _new = won(high.try_acquire(1, &long()).await);
    assert_eq!(reason(high.try_acquire(1, &long()).await), SkipReason::Busy);
    assert_eq!(high.status().await.unwrap().permits, 2);
    old.release().await.unwrap();
    let _rest = won(high.try_acquire(3, &long()).await);
    assert_eq!(reason(low.try_acquire(1, &long()).await), SkipReason::Busy);
}

#[tokio::test(start_paused = true)]
async fn max_hold_and_renewal_by_hand_count_from_the_grant() {
    let sim = Sim::starting("12:00:00");
    let (slots, _) = replica(&sim, 2).await;
    let held = won(slots.try_acquire(2, &long()).await);
    let bounded = queue(&slots, 1, ttl(secs(3)).max_hold(secs(10))).await;
    let by_hand = queue(&slots, 1, ttl(secs(6)).auto_renew(false)).await;
    sleep(secs(61)).await;
    held.release().await.unwrap();
    let (bounded, by_hand, start) =
        (bounded.await.unwrap(), by_hand.await.unwrap(), Instant::now());
    for (lease, seconds) in [(by_hand, 6), (bounded, 10)] {
        lease.wait_lost().await;
        assert!((secs(seconds) - ms(200)..=secs(seconds)).contains(&start.elapsed()), "{lease:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn fences_grow_though_the_store_has_lost_the_counter() {
    let (before, after) = (Sim::starting("12:00:00"), Sim::starting("12:00:01"));
    let first = won(replica(&before, 1).await.0.try_acquire(1, &long()).await);
    let second = won(replica(&after, 1).await.0.try_acquire(1, &long()).await);
    assert!(second.fence() > first.fence());
}

#[tokio::test(start_paused = true)]
async fn a_crowd_of_tries_waits_for_a_silent_store_once() {
    let (slots, faults) = replica(&Sim::starting("12:00:00"), 3).await;
    faults.always(Some(Fault::Silence));
    let (start, options) = (Instant::now(), long());
    let tries = futures_util::future::join_all((0..50).map(|_| slots.try_acquire(1, &options)));
    assert!(tries.await.into_iter().all(|result| kind(result) == ErrorKind::Timeout));
    assert!(start.elapsed() <= secs(6));
}

#[tokio::test(start_paused = true)]
async fn a_wrong_count_name_or_take_is_refused() {
    let client = Sim::starting("12:00:00").client().await;
    for (name, permits) in [("s", 0), ("s", 10_001), ("", 1), ("a\0", 1)] {
        assert_eq!(kind(client.semaphore(name, permits)), ErrorKind::InvalidArgument);
        let options = rarely().limit_by_name(name, permits);
        assert_eq!(kind(client.job("j", options)), ErrorKind::InvalidArgument);
    }
    let slots = client.semaphore("s", 3).unwrap();
    for take in [0, 4] {
        assert_eq!(kind(slots.acquire(take, None, &long()).await), ErrorKind::InvalidArgument);
    }
    let permit = won(slots.try_acquire(1, &long()).await);
    assert_eq!(kind(permit.save_checkpoint(b"1").await), ErrorKind::Unsupported);
}
