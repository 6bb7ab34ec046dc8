use std::{fs, process::Command, sync::LazyLock};

use super::process::{Server, free_port, output, scratch, tool, words};

pub static SHARED: LazyLock<Redis> = LazyLock::new(|| Redis::start(""));

/// A server that saves nothing.
pub struct Redis(pub Server);

impl Redis {
    pub fn start(settings: &str) -> Self {
        Self::run("redis-server", free_port(), settings, "")
    }

    /// `settings` are lines of the configuration file.
    pub fn run(program: &str, port: u16, settings: &str, flags: &str) -> Self {
        let folder = scratch();
        let file = folder.join("conf");
        let saving = if flags.is_empty() { "save \"\"\nrepl-diskless-sync-delay 0" } else { "" };
        fs::write(
            &file,
            format!(
                "port {port}\nbind 127.0.0.1\ndir {}\n{saving}\n{settings}\n",
                folder.display()
            ),
        )
        .unwrap();
        Self(Server::start(program, &words(&format!("{} {flags}", file.display())), port))
    }

    pub fn replica(&self) -> Self {
        let replica = Self::start(&format!("replicaof 127.0.0.1 {}", self.0.port));
        replica.0.await_that(|| replica.cli("info replication").contains("master_link_status:up"));
        replica
    }

    /// A sentinel that watches this server as `main`.
    pub fn sentinel(&self) -> Self {
        let settings = format!(
            "sentinel monitor main 127.0.0.1 {} 1\nsentinel down-after-milliseconds main 2000",
            self.0.port
        );
        Self::run("redis-server", free_port(), &settings, "--sentinel")
    }

    /// Three masters that share the slots.
    pub fn cluster() -> [Self; 3] {
        let nodes = [(); 3]
            .map(|()| Self::start(&format!("cluster-enabled yes\ncluster-port {}", free_port())));
        nodes[0].cli(&format!(
            "--cluster create {} --cluster-yes",
            nodes.each_ref().map(Self::address).join(" ")
        ));
        nodes.iter().for_each(|node| {
            node.0.await_that(|| node.cli("cluster info").contains("cluster_state:ok"))
        });
        nodes
    }

    /// Asks again if the connection is cut, as Sentinel does to a server's clients when its role changes.
    pub fn cli(&self, line: &str) -> String {
        let ask = || {
            output(
                Command::new(tool("redis-cli"))
                    .args(["-p", &self.0.port.to_string()])
                    .args(words(line)),
            )
        };
        let was_cut = |complaint: &str| {
            ["closed the connection", "reset by peer", "Broken pipe"]
                .iter()
                .any(|words| complaint.contains(words))
        };
        ask().or_else(|complaint| if was_cut(&complaint) { ask() } else { Err(complaint) }).unwrap()
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.0.port)
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address())
    }
}
