//! The four calls, on Lease objects.

use std::{sync::Arc, time::Duration};

use http::Method;
use serde_json::json;
use ticklease_core::{
    Finding, Key, Reply, Result, Target, Wakeups, async_trait,
    kit::{CasStore, Document, Lane, Listed, Listener, Listing, Stored},
};

use crate::{
    api::Api,
    cluster::Cluster,
    config::Config,
    connection::Request,
    diagnose,
    error::{is_absent, is_conflict},
    layout::{self, Layout, Lease, LeaseList, Revision},
    wakeups,
};

/// The most Leases in one reply.
const LISTED_AT_ONCE: usize = 100;

pub(crate) struct Leases {
    api: Arc<Api>,
    layout: Layout,
    listener: Listener,
}

impl Leases {
    pub(crate) async fn open(target: &Target) -> Result<Self> {
        let cluster = Cluster::find(Config::parse(target)?).await?;
        let layout = Layout::new(&cluster.namespace, target.namespace.clone());
        let api = Arc::new(Api::new(cluster, target.timeout));
        let leases = Self { api, layout, listener: Listener::default() };
        // Any read shows whether the server lets this client in.
        leases.get(&Key::new(":probe")?, Lane::Calls).await?;
        Ok(leases)
    }
}

#[async_trait]
impl CasStore for Leases {
    type Revision = Revision;

    async fn get(&self, key: &Key, lane: Lane) -> Result<Reply<Option<Stored<Revision>>>> {
        let answer =
            self.api.call(lane, "get", &Request::get(self.layout.path(key)), is_absent).await?;
        let time = answer.time()?;
        let lease = answer.status().is_success().then(|| answer.json::<Lease>()).transpose()?;
        Ok(Reply::at(time, lease.map(|lease| lease.into_stored(key.clone(), time))))
    }

    async fn put(
        &self,
        key: &Key,
        document: &Document,
        expected: Option<&Revision>,
        lane: Lane,
    ) -> Result<Option<Revision>> {
        let lease = self.layout.lease(key, document, expected)?;
        let (verb, request) = match expected {
            Some(_) => ("update", Request::new(Method::PUT, self.layout.path(key), &lease)),
            None => ("create", Request::new(Method::POST, &self.layout.collection, &lease)),
        };
        let answer = self.api.call(lane, verb, &request, is_conflict).await?;
        if !answer.status().is_success() {
            return Ok(None);
        }
        Ok(Some(answer.json::<Lease>()?.into_stored(key.clone(), answer.time()?).revision))
    }

    async fn delete(&self, key: &Key, expected: &Revision) -> Result<()> {
        let preconditions = expected.preconditions();
        let options =
            json!({ "apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions });
        let request = Request::new(Method::DELETE, self.layout.path(key), &options);
        self.api.call(Lane::Calls, "delete", &request, is_conflict).await.map(drop)
    }

    async fn list(&self, listing: &Listing) -> Result<Reply<Listed<Revision>>> {
        let request =
            Request::get(format!("{}&limit={LISTED_AT_ONCE}", self.layout.listed(listing)));
        let answer = self.api.call(Lane::Calls, "list", &request, |_| false).await?;
        let (time, LeaseList { metadata, items }) = (answer.time()?, answer.json()?);
        let stored = |lease: Lease| Some((lease.metadata.key()?, lease));
        let items = items.into_iter().filter_map(stored);
        let mut listed: Listed<_> =
            items.map(|(key, lease)| lease.into_stored(key, time)).collect();
        listed.cursor = metadata.cursor.filter(|cursor| !cursor.is_empty());
        Ok(Reply::at(time, listed))
    }

    fn clock_resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn value_bytes(&self) -> usize {
        layout::VALUE_BYTES
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        let (api, path) = (self.api.clone(), self.layout.free());
        self.listener.subscribe(keys, move |hub| wakeups::listen(api.clone(), path.clone(), hub))
    }

    async fn diagnose(&self) -> Result<Vec<Finding>> {
        diagnose::diagnose(&self.api).await
    }

    async fn close(&self) {
        self.listener.close();
        self.api.close();
    }
}
