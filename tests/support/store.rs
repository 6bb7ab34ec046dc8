//! A new namespace on one of the shared servers.

use std::sync::Arc;

use ticklease::{Client, ClientBuilder};
use ticklease_core::{Coordinator, Namespace, Target};

use super::{
    etcd, faulty::Faults, mongodb, postgres, process::scratch, proxy::Proxy, redis, secs, unique,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Memory,
    Sqlite,
    Postgres,
    Redis,
    Etcd,
    MongoDb,
}

#[derive(Clone)]
pub struct Store {
    pub kind: Kind,
    pub url: String,
    pub namespace: String,
}

impl Store {
    pub fn named(name: &str) -> Self {
        match name {
            "memory" => Self::at(Kind::Memory, unique("memory://")),
            "sqlite" => {
                Self::at(Kind::Sqlite, format!("sqlite://{}/store.db", scratch().display()))
            }
            "postgres" => Self::at(Kind::Postgres, postgres::SHARED.url("postgres")),
            "redis" => Self::at(Kind::Redis, redis::SHARED.url()),
            "etcd" => Self::at(Kind::Etcd, etcd::SHARED.url()),
            "mongodb" => Self::at(Kind::MongoDb, mongodb::SHARED.url() + "?directConnection=true"),
            _ => panic!("no store is called {name}"),
        }
    }

    pub fn at(kind: Kind, url: String) -> Self {
        Self { kind, url, namespace: unique("t") }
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
        let registry = ticklease::registry();
        let report =
            ticklease_conformance::run(registry.backend(&self.target()).unwrap(), &self.url).await;
        assert!(report.is_complete_pass(), "{report}");
    }
}
