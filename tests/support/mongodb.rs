use std::sync::LazyLock;

use mongodb::bson::{Document, doc};

use super::process::{Server, free_port, scratch, words};

pub static SHARED: LazyLock<Mongo> = LazyLock::new(|| Mongo::replica_set(1));

pub struct Mongo {
    pub members: Vec<Server>,
}

fn member(flags: &str) -> Server {
    let port = free_port();
    let line = format!(
        "--port {port} --bind_ip 127.0.0.1 --nounixsocket --dbpath {} --wiredTigerCacheSizeGB 0.25 \
         --setParameter ttlMonitorSleepSecs=1 {flags}",
        scratch().display(),
    );
    Server::spawn("mongod", &words(&line), port)
}

impl Mongo {
    pub fn standalone(flags: &str) -> Self {
        let mut server = member(flags);
        server.await_port();
        Self { members: vec![server] }
    }

    pub fn replica_set(size: usize) -> Self {
        Self::replica_set_with(size, "")
    }

    pub fn replica_set_with(size: usize, flags: &str) -> Self {
        Self::replica_set_behind(size, flags, |port| port)
    }

    /// The members are known, to each other and to clients, by the ports that `front` gives.
    pub fn replica_set_behind(size: usize, flags: &str, mut front: impl FnMut(u16) -> u16) -> Self {
        let mut set =
            Self { members: (0..size).map(|_| member(&format!("--replSet rs {flags}"))).collect() };
        set.members.iter_mut().for_each(Server::await_port);
        let members = set.members.iter().zip(0..).map(
            |(member, id)| doc! { "_id": id, "host": format!("127.0.0.1:{}", front(member.port)) },
        );
        let config = doc! { "_id": "rs", "members": members.collect::<Vec<_>>(), "settings": { "electionTimeoutMillis": 3000, "heartbeatIntervalMillis": 500 } };
        set.command(0, "admin", doc! { "replSetInitiate": config }).unwrap();
        set.await_primary();
        set
    }

    pub fn await_primary(&self) -> usize {
        let mut primary = None;
        self.members[0].await_that(|| {
            primary = self.primary();
            primary.is_some()
        });
        primary.unwrap()
    }

    pub fn primary(&self) -> Option<usize> {
        let is_primary = |reply: Document| reply.get_bool("isWritablePrimary").unwrap();
        (0..self.members.len()).find(|member| {
            self.command(*member, "admin", doc! { "hello": 1 }).is_ok_and(is_primary)
        })
    }

    /// Runs a command on one member, from a thread and runtime of its own.
    pub fn command(
        &self,
        member: usize,
        database: &str,
        command: Document,
    ) -> mongodb::error::Result<Document> {
        let url = format!(
            "mongodb://127.0.0.1:{}/?directConnection=true&serverSelectionTimeoutMS=5000",
            self.members[member].port
        );
        let run = async {
            mongodb::Client::with_uri_str(url).await?.database(database).run_command(command).await
        };
        std::thread::scope(|scope| {
            scope
                .spawn(|| {
                    tokio::runtime::Builder::new_current_thread()
                        .enable_all()
                        .build()
                        .unwrap()
                        .block_on(run)
                })
                .join()
                .unwrap()
        })
    }

    pub fn url(&self) -> String {
        let hosts: Vec<_> =
            self.members.iter().map(|member| format!("127.0.0.1:{}", member.port)).collect();
        format!("mongodb://{}/app", hosts.join(","))
    }
}
