//! A repair segment needs all its nodes at once, and its caller renews by hand.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;

use crate::support::*;

fn nodes(run: &str, nodes: &str) -> Vec<String> {
    nodes.chars().map(|node| format!("{run}/{node}")).collect()
}

fn segment(name: &str) -> LeaseOptions {
    ttl(secs(90)).auto_renew(false).label(name)
}

on_stores! {
    [MultiKey]

    async fn segments_of_a_run_share_no_node(store) {
        let client = store.client().await;
        let s1 = take(&client, nodes("r1", "abc"), &segment("s1")).await;
        assert_eq!(reason(client.try_acquire(nodes("r1", "cd"), &segment("s2")).await), SkipReason::Busy);
        let _s3 = take(&client, nodes("r1", "de"), &segment("s3")).await;
        let _other_run = take(&client, nodes("r10", "abc"), &segment("s1")).await;

        assert_eq!(reason(client.try_acquire(nodes("r1", "abc"), &segment("s1")).await), SkipReason::Busy);
        let elsewhere = s1.clone();
        tokio::spawn(async move { elsewhere.renew().await }).await.unwrap().unwrap();
        assert!(s1.release().await.unwrap());
        let _s4 = take(&client, nodes("r1", "cb"), &segment("s4")).await;

        let listed = client.holders("r1/").await.unwrap().into_iter().map(|holder| holder.key + ":" + &holder.label);
        assert_eq!(listed.collect::<Vec<_>>(), ["r1/b:s4", "r1/c:s4", "r1/d:s3", "r1/e:s3"]);
    }

    async fn an_expired_segment_is_not_renewed_and_leaves_its_successor_intact(store) {
        let client = store.client().await;
        let s1 = take(&client, nodes("r", "abc"), &segment("s1").ttl(secs(3))).await;
        let token = take(&client, nodes("r", "xy"), &segment("s1").ttl(secs(3))).await.detach().unwrap();
        eventually!(client.holders("r/").await.unwrap().is_empty());
        assert_eq!((kind(s1.renew().await), kind(client.renew(&token, None).await)), (ErrorKind::LeaseLost, ErrorKind::LeaseLost));
        assert_eq!(client.holders("r/").await.unwrap(), []);

        let s2 = take(&client, nodes("r", "cx"), &segment("s2")).await;
        assert_eq!(kind(client.renew(&token, None).await), ErrorKind::LeaseLost);
        assert_eq!((s1.release().await, client.release(&token).await), (Ok(false), Ok(false)));
        s2.renew().await.unwrap();
        assert_eq!(client.holders("r/").await.unwrap().len(), 2);
    }

    async fn racers_for_overlapping_nodes_win_disjoint_sets(store) {
        let (client, in_use) = (store.client().await, Arc::new(Mutex::new(HashSet::new())));
        let mut racers = tokio::task::JoinSet::new();
        for _ in 0..8 {
            let (client, in_use) = (client.clone(), in_use.clone());
            racers.spawn(async move {
                for _ in 0..5 {
                    let mut wanted = nodes("r", "abcdefg");
                    fastrand::shuffle(&mut wanted);
                    let lease = client.acquire(&wanted[..3], None, &segment("s")).await.unwrap();
                    assert!(lease.keys().all(|key| in_use.lock().insert(key.to_owned())));
                    tokio::task::yield_now().await;
                    assert!(lease.keys().all(|key| in_use.lock().remove(key)));
                    assert!(lease.release().await.unwrap());
                }
            });
        }
        assert_eq!(racers.join_all().await.len(), 8);
    }
}

/// The memory backend reads its clock while it holds its locks, so a clock that blocks keeps one
/// call inside them.
#[test]
fn disjoint_sets_do_not_queue_behind_one_lock_in_memory() {
    use std::sync::Barrier;

    use futures_util::FutureExt;
    use ticklease_core::{Acquire, Backend, Clock, Key, LeaseId, Namespace, SystemClock, Target};

    struct Gate(Arc<Barrier>);
    impl Clock for Gate {
        fn monotonic(&self) -> std::time::Duration {
            if std::thread::current().name() == Some("slow") {
                self.0.wait();
                self.0.wait();
            }
            SystemClock::new().monotonic()
        }

        fn wall(&self) -> Timestamp {
            Timestamp::now()
        }
    }

    let gate = Arc::new(Barrier::new(2));
    let target = Target::new("memory://", Namespace::default(), secs(5));
    let table = ticklease::Memory::isolated(Gate(gate.clone()))
        .open(&target)
        .now_or_never()
        .unwrap()
        .unwrap();
    let acquire = move |names: &str| {
        let keys: Vec<_> = nodes("r", names).iter().map(|name| Key::new(name).unwrap()).collect();
        table
            .acquire(&Acquire::new(LeaseId::new(fastrand::u128(..)), keys, secs(90)))
            .now_or_never()
            .unwrap()
            .unwrap();
    };
    acquire("z");
    let (slow_acquire, (done, finished)) = (acquire.clone(), std::sync::mpsc::channel());
    let slow =
        std::thread::Builder::new().name("slow".into()).spawn(move || slow_acquire("ab")).unwrap();
    gate.wait();
    std::thread::spawn(move || {
        acquire("cd");
        done.send(())
    });
    let overtook = finished.recv_timeout(PATIENCE);
    gate.wait();
    slow.join().unwrap();
    overtook.unwrap();
}
