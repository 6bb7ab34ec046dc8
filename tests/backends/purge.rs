//! One-off keys do not pile up.

use futures_util::{StreamExt, stream};

use crate::support::*;

on_stores! {
    [MultiKey, Fast]

    async fn ten_thousand_one_off_keys_leave_nothing_stored(store) {
        let store = Store::empty(store.kind);
        let by_itself = store.kind.purging_by_itself(&store.url);
        let store = Store { url: store.kind.unencrypted(by_itself.as_ref().unwrap_or(&store.url)), ..store };
        let stored = async || store.kind.leftovers(&store).await;

        let client = &store.client().await;
        let abandoned = stream::iter(0..1000).map(|n| async move {
            let keys = (0..if n % 10 == 1 { 1 } else { 11 }).map(|key| format!("{n}-{key}"));
            let lease = take(client, keys.collect::<Vec<_>>(), &long()).await;
            match n % 4 {
                0 => lease.detach().ok(),
                _ => lease.release().await.map(|_| None).unwrap(),
            }
        });
        let tokens: Vec<Option<String>> = abandoned.buffer_unordered(8).collect().await;
        assert!(stored().await > 0);
        let expire = async |token: &String| client.renew(token, Some(ms(10))).await.unwrap();
        stream::iter(tokens.iter().flatten()).for_each_concurrent(3, expire).await;
        client.close().await.unwrap();
        if by_itself.is_some() {
            return eventually!(stored().await == 0);
        }
        // A client purges with its first acquire, and then every ten seconds.
        eventually!({
            let next = store.client().await;
            take(&next, ["x", "y"], &long()).await.release().await.unwrap();
            next.close().await.is_ok() && stored().await == 0
        });
    }
}
