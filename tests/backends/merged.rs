//! Calls that wait together share a round trip, and nothing else.

use futures_util::future::{join_all, try_join_all};
use ticklease_core::{Commit, Key, Write};

use crate::support::*;

on_stores! {
    [MergesCalls]

    async fn waiting_calls_share_a_round_trip_and_each_gets_its_own_answer(shared) {
        let (url, writes) = shared.kind.counting_writes();
        let (store, proxy) = Store::at(shared.kind, url).proxied().await;
        let (client, options) = (store.client().await, long());
        let _held = take(&client, "7", &options).await;
        // Otherwise the server can answer each call before the next is made.
        proxy.delay_by_up_to(ms(100));
        let keys: Vec<String> = (0..64).chain([3]).map(|n| n.to_string()).collect();
        for _ in 0..2 {
            let before = writes();
            let tries = try_join_all(keys.iter().map(|key| client.try_acquire(key, &options))).await.unwrap();
            let busy: Vec<_> = tries.iter().filter_map(|it| Some(&*it.skipped()?.holder.as_ref()?.key)).collect();
            assert!(busy == ["7", "3"] || busy == ["3", "7"], "{busy:?}");
            let leases: Vec<Lease> = tries.into_iter().filter_map(Attempt::granted).collect();
            assert_eq!(try_join_all(leases.iter().map(Lease::release)).await.unwrap(), [true; 63]);
            assert!(writes() - before < 32, "128 calls made {} writes", writes() - before);
        }
    }

    async fn a_damaged_job_fails_alone_and_ticks_that_race_in_opposite_orders_run_once(store) {
        let damage = Write::put(Key::new("k:9").unwrap(), "torn");
        store.coordinator().await.commit(&Commit::new(vec![], vec![damage])).await.unwrap();
        let try_all = async |order: Vec<u32>| {
            let client = store.client().await;
            let jobs: Vec<_> = order.iter().map(|n| client.job(&n.to_string(), rarely()).unwrap()).collect();
            let ran = join_all(jobs.iter().map(|job| job.try_run(async |_| Ok::<_, String>(())))).await;
            assert_eq!((ran.iter().filter(|ran| ran.is_err()).count(), client.metrics().store_errors), (1, 0));
            ran.iter().filter(|ran| matches!(ran, Ok(Ran::Succeeded(())))).count()
        };
        let (up, down) = tokio::join!(try_all((0..100).collect()), try_all((0..100).rev().collect()));
        assert_eq!(up + down, 99);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_locked_postgres_row_holds_up_only_its_own_call() {
    use sqlx::{Connection, Executor};
    let store = Store::at(Kind::Postgres, postgres::SHARED.url(&postgres::SHARED.new_database()));
    let (client, options) = (store.client().await, long());
    for key in ["first", "stuck"] {
        take(&client, key, &options).await.release().await.unwrap();
    }
    let mut admin = sqlx::PgConnection::connect(&store.url).await.unwrap();
    admin
        .execute("begin; select from ticklease.ticklease_entries where key = 'k:stuck' for update")
        .await
        .unwrap();
    let others = async {
        let leases = join_all(["a", "b"].map(|key| take(&client, key, &options))).await;
        admin.execute("commit").await.unwrap();
        leases
    };
    let _all = tokio::join!(biased; take(&client, "first", &options), take(&client, "stuck", &options), others);
    assert_eq!(client.metrics().store_errors, 0);
}
