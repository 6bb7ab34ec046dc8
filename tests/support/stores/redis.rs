use std::{fs, path::Path, process::Command, sync::LazyLock};

use ticklease_core::async_trait;

use crate::support::{
    Store,
    fixture::{Crashable, Fixture, WriteCounter, read_json_lines, write_json_lines},
    process::{Server, free_port, output, scratch, tool, words},
};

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

/// One server with these settings, which crashes and restarts.
pub fn crashable(settings: &str) -> Crashable {
    let mut redis = Redis::start(settings);
    Crashable::new("redis://{0}", vec![redis.0.port], move || {
        redis.0.restart();
        "restart"
    })
}

fn ask<T: redis::FromRedisValue>(store: &Store, words: &[&str]) -> redis::RedisResult<T> {
    let mut connection = redis::Client::open(&*store.url)?.get_connection()?;
    redis::cmd(words[0]).arg(&words[1..]).query(&mut connection)
}

pub struct RedisFixture;

#[async_trait]
impl Fixture for RedisFixture {
    fn shared(&self) -> String {
        SHARED.url()
    }

    fn empty(&self) -> (String, Option<Server>) {
        let own = Redis::start("");
        (own.url(), Some(own.0))
    }

    async fn stored_entries(&self, store: &Store) -> usize {
        ask(store, &["ZCARD", &format!("ticklease:{{{}}}:index", store.namespace)]).unwrap()
    }

    async fn leftovers(&self, store: &Store) -> usize {
        ask::<usize>(store, &["DBSIZE"]).unwrap() - 1
    }

    fn crashable(&self) -> Crashable {
        crashable("appendonly yes\nappendfsync always")
    }

    async fn damage_holder(&self, store: &Store, key: &str) {
        let holders = format!("ticklease:{{{}}}:holders", store.namespace);
        ask::<()>(store, &["HSET", &holders, key, "torn"]).unwrap();
    }

    async fn dump(&self, store: &Store, file: &Path) {
        let (list, mut commands) = (|words: &[&str]| ask::<Vec<String>>(store, words), Vec::new());
        for key in list(&["KEYS", "*"]).unwrap() {
            let (verb, first, pairs) = match list(&["HGETALL", &key]) {
                Ok(fields) => ("HSET", 0, fields),
                Err(_) => ("ZADD", 1, list(&["ZRANGE", &key, "0", "-1", "WITHSCORES"]).unwrap()),
            };
            let command =
                |pair: &[String]| [verb, &key, &pair[first], &pair[1 - first]].map(String::from);
            commands.extend(pairs.chunks(2).map(command));
        }
        write_json_lines(file, commands.iter());
    }

    async fn restore(&self, store: &Store, file: &Path) {
        for words in read_json_lines::<[String; 4]>(file) {
            ask::<()>(store, &words.each_ref().map(String::as_str)).unwrap();
        }
    }

    fn counting_writes(&self) -> (String, WriteCounter) {
        let own = Redis::start("");
        let url = own.url();
        let scripts = move || {
            let stats = own.cli("info commandstats");
            let (_, rest) = stats.split_once("cmdstat_evalsha:calls=").unwrap();
            rest.split_once(',').unwrap().0.parse().unwrap()
        };
        (url, Box::new(scripts))
    }
}
