//! Wakes waiters by watching the Leases that have no holder.

use std::{sync::Arc, time::Duration};

use http_body_util::BodyExt;
use serde::Deserialize;
use ticklease_core::{WakeupHub, kit::Lane};
use tokio::time::{sleep, timeout};

use crate::{
    api::Api,
    connection::Request,
    layout::{Lease, LeaseList, encoded},
};

/// The server sends a bookmark every minute, so a watch that is silent for longer is dead.
const LONGEST_SILENCE: Duration = Duration::from_secs(150);
/// Well above the largest Lease.
const LARGEST_EVENT_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    object: Lease,
}

pub(crate) async fn listen(api: Arc<Api>, path: String, hub: Arc<WakeupHub>) {
    watch(&api, &path, &hub).await;
    hub.set_listening(false);
    // So that a server which ends each watch at once is not asked ten times a second.
    sleep(Duration::from_secs(1)).await;
}

async fn watch(api: &Api, path: &str, hub: &WakeupHub) -> Option<()> {
    let begin = async {
        // A watch that names no version would first send every Lease.
        let request = Request::get(format!("{path}&limit=1"));
        let answer = api.call(Lane::Calls, "list", &request, |_| false).await.ok()?;
        let version = encoded(&answer.json::<LeaseList>().ok()?.metadata.resource_version);
        let path = format!("{path}&watch=true&allowWatchBookmarks=true&resourceVersion={version}");
        let mut connection = api.cluster.connect().await.ok()?;
        let response = connection.begin(&Request::get(path)).await.ok()?;
        response.status().is_success().then(|| (connection, response.into_body()))
    };
    let (_connection, mut body) = timeout(api.timeout, begin).await.ok()??;
    hub.set_listening(true);
    let mut unread = Vec::new();
    while unread.len() < LARGEST_EVENT_BYTES {
        let frame = timeout(LONGEST_SILENCE, body.frame()).await.ok()??.ok()?;
        unread.extend_from_slice(frame.data_ref()?);
        while let Some(end) = unread.iter().position(|byte| *byte == b'\n') {
            let Event { kind, object } = serde_json::from_slice(&unread[..end]).ok()?;
            unread.drain(..=end);
            match (kind.as_str(), object.metadata.key()) {
                ("ADDED" | "MODIFIED", Some(key)) => hub.wake(key.as_str()),
                ("ERROR", _) => return None,
                _ => {}
            }
        }
    }
    None
}
