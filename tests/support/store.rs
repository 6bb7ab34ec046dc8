//! A new namespace on one of the stores.

use std::{sync::Arc, time::Duration};

use ticklease::{Client, ClientBuilder};
use ticklease_conformance::Suite;
use ticklease_core::{Coordinator, Namespace, Target};

use super::{Kind, Trait, faulty::Faults, ms, process::Server, proxy::Proxy, secs, unique};

#[derive(Clone)]
pub struct Store {
    pub kind: Kind,
    pub url: String,
    pub namespace: String,
    /// Kept so that it runs for as long as the store is in use.
    pub _own_server: Option<Arc<Server>>,
}

impl Store {
    /// On the server that all tests share.
    pub fn shared(kind: Kind) -> Self {
        Self::at(kind, kind.shared())
    }

    pub fn named(name: &str) -> Self {
        Self::shared(*Kind::ALL.iter().find(|kind| kind.name() == name).unwrap())
    }

    /// Where no client has made its tables or indexes, and no other test's client will come.
    pub fn empty(kind: Kind) -> Self {
        let (url, server) = kind.empty();
        Self { _own_server: server.map(Arc::new), ..Self::at(kind, url) }
    }

    pub fn at(kind: Kind, url: String) -> Self {
        Self { kind, url, namespace: unique("t"), _own_server: None }
    }

    /// The keys for one lease: all of them, or only the last if the store takes only one.
    pub fn keys<T>(&self, keys: impl Into<Vec<T>>) -> Vec<T> {
        let mut keys = keys.into();
        keys.split_off(if self.kind.has(Trait::MultiKey) { 0 } else { keys.len() - 1 })
    }

    /// A TTL or a timeout that a test needs to be short, and that the store must still meet.
    pub fn within_reach(&self, time: Duration) -> Duration {
        if self.kind.has(Trait::Fast) { time } else { 2 * time }
    }

    /// Like [`exercise`](super::exercise), with as many keys as the store takes.
    pub async fn exercise(&self, client: &Client) {
        super::exercise_with(client, self.keys([unique("{a}"), unique("}b")])).await;
    }

    /// Waits until the store's clock is sure to show a later time than it does now.
    pub async fn let_clock_move(&self) {
        let (_, lateness) = self.kind.expiry_resolution_and_lateness();
        tokio::time::sleep(lateness + ms(2)).await;
    }

    /// With a timeout that a loaded machine does not reach.
    pub fn builder(&self) -> ClientBuilder {
        Client::builder(&self.url).namespace(&self.namespace).timeout(secs(20))
    }

    pub async fn client(&self) -> Client {
        self.builder().connect().await.unwrap()
    }

    pub async fn clients<const N: usize>(&self) -> [Client; N] {
        let connect = |n| self.builder().owner(format!("replica-{n}")).connect();
        futures_util::future::try_join_all((0..N).map(connect)).await.unwrap().try_into().unwrap()
    }

    /// A client whose calls pass through `Faults`.
    pub async fn faulty(&self) -> (Client, Faults) {
        let faults = Faults::default();
        (
            self.builder().registry(faults.wrap(ticklease::registry())).connect().await.unwrap(),
            faults,
        )
    }

    /// The same namespace, reached through a proxy.
    pub async fn proxied(&self) -> (Self, Proxy) {
        let (before, rest) = self.url.split_once("127.0.0.1:").unwrap();
        let (port, after) = rest.split_at(5);
        let proxy = Proxy::to(port.parse().unwrap()).await;
        (Self { url: format!("{before}127.0.0.1:{}{after}", proxy.port), ..self.clone() }, proxy)
    }

    pub fn target(&self) -> Target {
        Target::new(&self.url, Namespace::new(&self.namespace).unwrap(), secs(20))
    }

    /// The backend itself, to plant or inspect entries.
    pub async fn coordinator(&self) -> Arc<dyn Coordinator> {
        ticklease::registry().backend(&self.target()).unwrap().open(&self.target()).await.unwrap()
    }

    pub async fn assert_conforms(&self) {
        self.assert_conforms_with(|suite| suite).await;
    }

    /// Only a store whose fixture says that it lacks something may skip a case.
    pub async fn assert_conforms_with(&self, set_up: impl FnOnce(Suite) -> Suite) {
        let registry = ticklease::registry();
        let suite = Suite::new(registry.backend(&self.target()).unwrap(), &self.url);
        let (report, lacks) = (set_up(suite).run().await, self.kind.capabilities().lacks());
        assert!(report.passes_what_it_declares() && report.lacks == lacks, "{report}");
        assert_eq!(report.is_complete_pass(), lacks.is_empty(), "{report}");
    }
}
