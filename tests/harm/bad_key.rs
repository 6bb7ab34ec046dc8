//! One key is locked or damaged, and only that key suffers.

use futures_util::future::join_all;
use tokio_util::task::AbortOnDropHandle;

use crate::support::{cli::Shell, faulty::Fault, sim::Sim, *};

/// Twenty leases that are renewed together. The one to spoil is on `7`.
async fn twenty(client: &Client) -> Vec<Lease> {
    let options = ttl(secs(9));
    join_all((0..20).map(|n| take(client, n.to_string(), &options))).await
}

async fn assert_only_the_seventh_is_lost(leases: &[Lease]) {
    leases[7].wait_lost().await;
    // The others would have ended with it, give or take the time that it took to acquire them.
    eventually!(leases.iter().all(|lease| !lease.is_held() || lease.remaining() > secs(3)));
    let lost: Vec<_> = leases.iter().filter(|lease| !lease.is_held()).map(Lease::key).collect();
    assert_eq!(lost, ["7"]);
}

on_stores! {
    [Shared]

    async fn a_damaged_holder_costs_only_its_lease_and_the_rest_are_listed(store) {
        let store = Store::empty(store.kind);
        let client = store.client().await;
        let leases = twenty(&client).await;
        store.kind.damage_holder(&store, "k:7").await;
        assert_only_the_seventh_is_lost(&leases).await;

        assert_eq!(client.holders("").await.unwrap().len(), 19);
        let [job] = &client.jobs("").await.unwrap()[..] else { panic!("not one job") };
        assert!(job.name == "7" && job.problem.as_ref().unwrap().contains("damaged"), "{job:?}");
        let status = Shell::new(Some(&store)).run("status --json", "").await.stdout;
        assert!(status.contains("\"19\"") && status.contains("damaged"), "{status}");
        // A new client's first acquire also purges.
        store.exercise(&store.client().await).await;
        assert_eq!(kind(client.try_acquire("7", &long()).await), ErrorKind::IncompatibleStore);
    }
}

on_stores! {
    [EntryLocks]

    async fn a_locked_entry_costs_only_its_lease(store) {
        let store = Store::empty(store.kind);
        let leases = twenty(&store.client().await).await;
        let _locked = store.kind.lock_entries(&store, &["k:7".into()]).await;
        assert_only_the_seventh_is_lost(&leases).await;
    }

    async fn a_crowd_on_a_locked_key_starves_no_other_key(store) {
        let store = Store::empty(store.kind);
        let client = store.builder().timeout(secs(40)).connect().await.unwrap();
        take(&client, "7", &long()).await.release().await.unwrap();
        let _locked = store.kind.lock_entries(&store, &["k:7".into()]).await;
        let try_locked = |client: Client| async move { client.try_acquire("7", &long()).await.map(drop) };
        let crowd: Vec<_> = (0..16).map(|_| AbortOnDropHandle::new(tokio::spawn(try_locked(client.clone())))).collect();
        for _ in 0..30 {
            store.exercise(&client).await;
        }
        assert!(crowd.iter().all(|call| !call.is_finished()) && client.metrics().store_errors == 0);
    }

    #[needs(NamesLockedKeys)]
    async fn hundreds_of_locked_rows_cost_only_their_leases(store) {
        let store = Store::empty(store.kind);
        let (client, options) = (store.client().await, ttl(secs(9)));
        // A few at a time, so that no grant waits out its TTL behind the others.
        let mut leases = Vec::new();
        for first in (0..400).step_by(20) {
            leases.extend(join_all((first..first + 20).map(|n| take(&client, n.to_string(), &options))).await);
        }
        let odd: Vec<_> = (1..400).step_by(2).map(|n| format!("k:{n}")).collect();
        let _locked = store.kind.lock_entries(&store, &odd).await;
        join_all(leases.iter().skip(1).step_by(2).map(Lease::wait_lost)).await;
        eventually!(leases.iter().all(|lease| !lease.is_held() || lease.remaining() > secs(3)));
        assert_eq!(leases.iter().filter(|lease| lease.is_held()).count(), 200);
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_not_met_with_a_renewal_for_each_lease() {
    let (client, faults) = Sim::starting("00:00:00").faulty().await;
    let options = LeaseOptions::new();
    let leases = join_all((0..500).map(|n| take(&client, n.to_string(), &options))).await;
    faults.always(Some(Fault::Refuse));
    tokio::time::sleep(secs(25)).await;
    faults.always(None);
    tokio::time::sleep(secs(10)).await;
    assert!(faults.count("renew") < 250, "{} calls", faults.count("renew"));
    assert!(leases.iter().all(Lease::is_held));
}
