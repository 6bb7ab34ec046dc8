use std::{path::Path, process::Command, sync::LazyLock, time::Duration};

use etcd_client::{GetOptions, PutOptions};
use ticklease_core::async_trait;

use crate::support::{
    Store,
    certs::CERTS,
    fixture::{Crashable, Fixture, read_json_lines, write_json_lines},
    ms,
    process::{Server, free_port, output, scratch, tool, words},
    secs,
};

pub static SHARED: LazyLock<Etcd> = LazyLock::new(|| Etcd::start(1, ""));

pub struct Etcd {
    pub members: Vec<Server>,
    scheme: &'static str,
}

impl Etcd {
    /// With TLS if the `flags` name a certificate.
    pub fn start(size: usize, flags: &str) -> Self {
        Self::start_behind(size, flags, |port| port)
    }

    /// The members call each other at the ports that `front` gives for their own.
    pub fn start_behind(size: usize, flags: &str, front: impl FnMut(u16) -> u16) -> Self {
        let scheme = if flags.contains("--cert-file") { "https" } else { "http" };
        let ports: Vec<u16> = (0..size).map(|_| free_port()).collect();
        let peer_url = |port| format!("http://127.0.0.1:{port}");
        let peers: Vec<String> = ports.iter().copied().map(front).map(peer_url).collect();
        let cluster: Vec<String> =
            peers.iter().enumerate().map(|(n, peer)| format!("m{n}={peer}")).collect();
        let member = |(n, peer): (usize, &String)| {
            let (port, data, cluster) = (free_port(), scratch(), cluster.join(","));
            let line = format!(
                "--name m{n} --data-dir {}/data --initial-cluster {cluster} --listen-peer-urls {} \
                 --initial-advertise-peer-urls {peer} --listen-client-urls {scheme}://127.0.0.1:{port} \
                 --advertise-client-urls {scheme}://127.0.0.1:{port} {flags}",
                data.display(),
                peer_url(ports[n]),
            );
            Server::spawn("etcd", &words(&line), port)
        };
        let etcd = Self { members: peers.iter().enumerate().map(member).collect(), scheme };
        etcd.await_health();
        etcd
    }

    pub fn await_health(&self) {
        self.members[0].await_that(|| self.try_ctl("endpoint health").is_ok());
    }

    /// The leader's place among the members.
    pub fn leader(&self) -> usize {
        let find = || {
            let statuses: Vec<serde_json::Value> =
                serde_json::from_str(&self.try_ctl("endpoint status -w json").ok()?).ok()?;
            statuses
                .iter()
                .position(|it| it["Status"]["leader"] == it["Status"]["header"]["member_id"])
        };
        let mut leader = None;
        self.members[0].await_that(|| {
            leader = find();
            leader.is_some()
        });
        leader.unwrap()
    }

    fn try_ctl(&self, line: &str) -> Result<String, String> {
        let mut command = Command::new(tool("etcdctl"));
        command.arg(format!("--endpoints={}", self.addresses(&format!("{}://", self.scheme))));
        if self.scheme == "https" {
            command.args(["--cacert", &CERTS.ca, "--cert", &CERTS.cert, "--key", &CERTS.key]);
        }
        output(command.args(words(line)))
    }

    pub fn ctl(&self, line: &str) -> String {
        self.try_ctl(line).unwrap()
    }

    pub fn addresses(&self, before_each: &str) -> String {
        self.members
            .iter()
            .map(|member| format!("{before_each}127.0.0.1:{}", member.port))
            .collect::<Vec<_>>()
            .join(",")
    }

    pub fn url(&self) -> String {
        format!("etcd://{}", self.addresses(""))
    }
}

async fn driver(store: &Store) -> etcd_client::Client {
    etcd_client::Client::connect([store.url.replace("etcd:", "http:")], None).await.unwrap()
}

async fn count_keys(store: &Store, prefix: &str) -> usize {
    let options = GetOptions::new().with_prefix().with_count_only();
    driver(store).await.get(prefix, Some(options)).await.unwrap().count() as usize
}

pub struct EtcdFixture;

#[async_trait]
impl Fixture for EtcdFixture {
    fn shared(&self) -> String {
        SHARED.url()
    }

    fn empty(&self) -> (String, Option<Server>) {
        let mut own = Etcd::start(1, "");
        (own.url(), own.members.pop())
    }

    async fn stored_entries(&self, store: &Store) -> usize {
        count_keys(store, &format!("/ticklease/{}/e/", store.namespace)).await
    }

    async fn leftovers(&self, store: &Store) -> usize {
        count_keys(store, "/").await - 1
            + driver(store).await.leases().await.unwrap().leases().len()
    }

    /// etcd counts whole seconds, and looks for expired leases twice a second.
    fn expiry_resolution_and_lateness(&self) -> (Duration, Duration) {
        (secs(1), ms(500))
    }

    /// Three members. The leader and all of them crash by turns.
    fn crashable(&self) -> Crashable {
        let (mut etcd, mut turn) = (Etcd::start(3, ""), 0);
        let ports = etcd.members.iter().map(|member| member.port).collect();
        Crashable::new("etcd://{0},{1},{2}", ports, move || {
            turn += 1;
            let leader = etcd.leader();
            let down = if turn % 2 == 1 { leader..leader + 1 } else { 0..3 };
            etcd.members[down.clone()].iter_mut().for_each(Server::kill);
            std::thread::sleep(secs(3));
            etcd.members[down].iter_mut().for_each(Server::restart);
            etcd.await_health();
            if turn % 2 == 1 { "failover" } else { "restart" }
        })
    }

    async fn damage_holder(&self, store: &Store, key: &str) {
        let holder = format!("/ticklease/{}/e/{key}\0h", store.namespace);
        driver(store).await.put(holder, "torn", None).await.unwrap();
    }

    async fn dump(&self, store: &Store, file: &Path) {
        let found =
            driver(store).await.get("", Some(GetOptions::new().with_all_keys())).await.unwrap();
        let pairs = found.kvs().iter();
        write_json_lines(
            file,
            pairs.map(|it| (it.key_str().unwrap(), it.value_str().unwrap(), it.lease())),
        );
    }

    async fn restore(&self, store: &Store, file: &Path) {
        let mut etcd = driver(store).await;
        let lease = etcd.lease_grant(3600, None).await.unwrap().id();
        for (key, value, leased) in read_json_lines::<(String, String, i64)>(file) {
            let options = (leased != 0).then(|| PutOptions::new().with_lease(lease));
            etcd.put(key, value, options).await.unwrap();
        }
    }
}
