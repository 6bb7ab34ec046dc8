use std::{process::Command, sync::LazyLock};

use super::{
    certs::CERTS,
    process::{Server, free_port, output, scratch, tool, words},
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
