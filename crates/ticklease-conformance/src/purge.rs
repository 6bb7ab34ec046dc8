use std::time::Duration;

use ticklease_core::{Namespace, Value};

use crate::harness::{Check, LONG, SHORT, Store, lease, names};

impl Store<'_> {
    /// Gives the backend its chances to purge, until only `left` entries are stored. A new client's
    /// first acquire is one.
    async fn purged(&self, left: usize) -> Check {
        let namespace = Namespace::new(&self.namespace)?;
        for _ in 0..120 {
            // A request that is refused leaves no entry of its own.
            let other = self.neighbour(&self.namespace).await?;
            other.refused(&lease(["held"], LONG)?).await?;
            other.close().await;
            match &self.setup.count_stored {
                Some(count) if count(namespace.clone()).await > left => {}
                _ => return Ok(()),
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        wrong!("abandoned entries are still stored after a minute")
    }
}

cases! {
    async fn a_purge_takes_abandoned_entries_and_nothing_else(store) {
        let held = store.take(["held"], LONG).await?;
        store.take(["with a value"], SHORT).await?;
        let version = store.put("with a value", "state").await?;
        let released = store.take(["released"], LONG).await?;
        store.free(&released).await?;
        store.put("deleted", "").await?;
        store.delete("deleted").await?;
        store.take(["abandoned"], SHORT).await?;
        store.expired("with a value").await?;
        store.expired("abandoned").await?;

        store.purged(2).await?;
        let entries = store.page("", None, 10).await?;
        ensure_eq!(names(&entries), ["held", "with a value"]);
        ensure_eq!(&entries[1].value, &Some(Value::new("state", version)));
        ensure!(store.extend(&held, LONG).await?);
    }

    async fn fences_and_versions_grow_across_a_purge(store) {
        store.take(["held"], LONG).await?;
        for _ in 0..5 {
            store.free(&store.take(["a"], LONG).await?).await?;
        }
        let version = store.put("b", "").await?;
        store.delete("b").await?;
        let fence = store.granted(&lease(["a"], SHORT)?).await?.fence;
        store.expired("a").await?;

        store.purged(1).await?;
        let other = store.neighbour(&store.namespace).await?;
        ensure!(other.granted(&lease(["a"], LONG)?).await?.fence > fence);
        ensure!(other.put("b", "").await? > version);
    }
}
