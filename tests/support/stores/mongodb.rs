use std::{fs, io::Cursor, path::Path, sync::LazyLock};

use futures_util::TryStreamExt;
use mongodb::bson::{DateTime, Document, doc};
use ticklease_core::{Capabilities, async_trait};

use crate::support::{
    Store,
    fixture::{Crashable, Fixture},
    process::{Server, free_port, scratch, words},
    unique,
};

pub static SHARED: LazyLock<Mongo> = LazyLock::new(|| Mongo::replica_set(1));
static SHARED_STANDALONE: LazyLock<Mongo> = LazyLock::new(|| Mongo::standalone(""));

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

async fn entries(store: &Store) -> mongodb::Collection<Document> {
    // The driver refuses ticklease's own options.
    let url = store.url.split('&').next().unwrap();
    let client = mongodb::Client::with_uri_str(url).await.unwrap();
    client.default_database().unwrap().collection("ticklease")
}

pub enum MongoFixture {
    ReplicaSet,
    Standalone,
}

#[async_trait]
impl Fixture for MongoFixture {
    fn shared(&self) -> String {
        let server = if matches!(self, Self::ReplicaSet) { &SHARED } else { &SHARED_STANDALONE };
        server.url() + "?directConnection=true"
    }

    fn empty(&self) -> (String, Option<Server>) {
        (self.shared().replace("/app", &unique("/db")), None)
    }

    fn capabilities(&self) -> Capabilities {
        match self {
            Self::ReplicaSet => Capabilities::default(),
            Self::Standalone => Capabilities::single_key(),
        }
    }

    async fn stored_entries(&self, store: &Store) -> usize {
        let in_namespace = doc! { "_id": { "$regex": format!("^{}:", store.namespace) } };
        entries(store).await.count_documents(in_namespace).await.unwrap() as usize
    }

    async fn leftovers(&self, store: &Store) -> usize {
        entries(store).await.count_documents(doc! {}).await.unwrap() as usize - 1
    }

    fn purging_by_itself(&self, url: &str) -> Option<String> {
        Some(format!("{url}&purge_after=1s"))
    }

    fn crashable(&self) -> Crashable {
        let mut mongo = match self {
            Self::ReplicaSet => Mongo::replica_set(1),
            Self::Standalone => Mongo::standalone(""),
        };
        let ports = vec![mongo.members[0].port];
        Crashable::new("mongodb://{0}/app?directConnection=true", ports, move || {
            mongo.members[0].restart();
            mongo.await_primary();
            "restart"
        })
    }

    async fn damage_holder(&self, store: &Store, key: &str) {
        let id = doc! { "_id": format!("{}:{key}", store.namespace) };
        let damage = doc! { "holder.id": 7, "holder.until": DateTime::from_millis(1 << 42) };
        entries(store).await.update_one(id, doc! { "$set": damage }).await.unwrap();
    }

    async fn dump(&self, store: &Store, file: &Path) {
        let found = entries(store).await.find(doc! {}).await.unwrap();
        let documents: Vec<Document> = found.try_collect().await.unwrap();
        let bytes: Vec<u8> = documents.iter().flat_map(|it| it.to_vec().unwrap()).collect();
        fs::write(file.with_extension("bson"), bytes).unwrap();
    }

    async fn restore(&self, store: &Store, file: &Path) {
        let mut bytes = Cursor::new(fs::read(file.with_extension("bson")).unwrap());
        let documents =
            Vec::from_iter(std::iter::from_fn(|| Document::from_reader(&mut bytes).ok()));
        entries(store).await.insert_many(documents).await.unwrap();
    }

    async fn lock_entries(&self, store: &Store, keys: &[String]) -> Box<dyn Send> {
        let entries = entries(store).await;
        let mut session = entries.client().start_session().await.unwrap();
        session.start_transaction().await.unwrap();
        let ids: Vec<_> = keys.iter().map(|key| format!("{}:{key}", store.namespace)).collect();
        let write =
            entries.update_many(doc! { "_id": { "$in": ids } }, doc! { "$set": { "note": 1 } });
        write.session(&mut session).await.unwrap();
        Box::new(session)
    }
}
