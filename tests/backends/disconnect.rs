//! What `release=disconnect` does alike on Postgres and Redis.

use nix::sys::signal::Signal;

use crate::support::{cli::*, *};

const KINDS: [Kind; 2] = [Kind::Postgres, Kind::Redis];

pub fn with_disconnect(store: &Store) -> Store {
    Store { url: format!("{}?release=disconnect", store.url), ..store.clone() }
}

#[tokio::test]
async fn a_killed_holders_key_is_free_long_before_its_ttl_on_postgres_and_redis() {
    for store in KINDS.map(Store::shared) {
        let (shell, plain) = (Shell::new(Some(&with_disconnect(&store))), store.client().await);
        let holder = shell.spawn("lock x --ttl 1h", "echo $$ > pids; exec sleep 600");
        shell.pids(1).await;
        assert_eq!(reason(plain.try_acquire("x", &long()).await), SkipReason::Busy);
        signal(&holder, Signal::SIGKILL);
        let _successor = plain.acquire("x", Some(PATIENCE), &long()).await.unwrap();
        assert_eq!(shell.run("lock x", "true").await.status, 75);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dropped_connection_is_a_loss_and_the_client_goes_on_with_postgres_and_redis() {
    for (store, keys) in KINDS.map(Store::shared).into_iter().zip([vec!["x"], vec!["x", "y"]]) {
        let (store, proxy) = with_disconnect(&store).proxied().await;
        let client = store.client().await;
        let lease = take(&client, keys, &ttl(secs(3600))).await;
        assert_eq!(kind(lease.detach()), ErrorKind::Unsupported);
        proxy.reset();
        lease.wait_lost().await;
        assert!(lease.remaining().is_zero());
        let successor = client.acquire("x", Some(PATIENCE), &long()).await.unwrap();
        assert!(successor.fence() > lease.fence());
        assert_eq!(client.holders("").await.unwrap().len(), 1);
        store.assert_conforms().await;
    }
}
