//! Wakes waiters by watching for deleted holders, which also tells of expiries.

use std::sync::Arc;

use etcd_client::{WatchFilterType, WatchOptions};
use ticklease_core::WakeupHub;

use crate::link::Cluster;

pub(crate) async fn listen(cluster: Arc<Cluster>, hub: Arc<WakeupHub>) -> Option<()> {
    let (link, layout) = (cluster.connect().await.ok()?, &cluster.config.layout);
    let deletions = WatchOptions::new().with_prefix().with_filters([WatchFilterType::NoPut]);
    let mut watch =
        link.client.watch_client().watch(layout.entries.as_str(), Some(deletions)).await.ok()?;
    loop {
        let response = watch.message().await.ok()?.filter(|response| !response.canceled())?;
        hub.set_listening(true);
        for pair in response.events().iter().filter_map(|event| event.kv()) {
            if let Some((key, b'h')) = layout.split(pair.key()) {
                hub.wake(&String::from_utf8_lossy(key));
            }
        }
    }
}
