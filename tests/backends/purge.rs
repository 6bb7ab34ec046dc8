//! One-off keys do not pile up.

use ::mongodb::bson::doc;
use futures_util::{StreamExt, stream};

use crate::support::{self, *};

on_every_store! {
    async fn ten_thousand_one_off_keys_leave_nothing_stored(store) {
        let memory = ticklease::Memory::isolated(ticklease::SystemClock::new());
        let own_etcd = (store.kind == Kind::Etcd).then(|| etcd::Etcd::start(1, ""));
        let url = match store.kind {
            Kind::Postgres => postgres::SHARED.url(&postgres::SHARED.new_database()) + "?sslmode=disable",
            Kind::MongoDb => format!("{}&collection={}&purge_after=1s", store.url, store.namespace),
            _ => own_etcd.as_ref().map_or(store.url.clone(), etcd::Etcd::url),
        };
        let store = Store { url, ..store };
        let connect = async || store.builder().registry(ticklease::registry().with(memory.clone())).connect().await.unwrap();
        let stored = async || match store.kind {
            Kind::Memory => memory.stored_entries() as i64,
            Kind::Sqlite => super::sqlite::sql(&store.url, "select count(*) from ticklease_entries").await.unwrap(),
            Kind::Postgres => {
                let database = store.url.rsplit('/').next().unwrap();
                postgres::SHARED.sql(database, "select count(*) from ticklease.ticklease_entries").parse().unwrap()
            }
            Kind::Redis => redis::SHARED.cli(&format!("keys *{}*", store.namespace)).lines().count() as i64 - 1,
            Kind::Etcd => {
                let lines = |line| own_etcd.as_ref().unwrap().ctl(line).lines().count() as i64 - 1;
                lines("get --prefix / --keys-only") + lines("lease list")
            }
            Kind::MongoDb => {
                let counted = support::mongodb::SHARED.command(0, "app", doc! { "count": &store.namespace });
                i64::from(counted.unwrap().get_i32("n").unwrap()) - 1
            }
        };

        let client = &connect().await;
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
        if store.kind == Kind::MongoDb {
            return eventually!(stored().await == 0);
        }
        // A client purges with its first acquire, and then every ten seconds.
        eventually!({
            let next = connect().await;
            take(&next, ["x", "y"], &long()).await.release().await.unwrap();
            next.close().await.is_ok() && stored().await == 0
        });
    }
}
