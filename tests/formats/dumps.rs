//! Copies a store to a file and back, with the store's own means and none of ticklease's.

use std::{fs, io::Cursor, path::Path, process::Command};

use ::mongodb::bson::{Document, doc};
use futures_util::TryStreamExt;
use serde::{Serialize, de::DeserializeOwned};

use super::NAMESPACE;
use crate::support::{
    self,
    process::{output, tool},
    *,
};

pub struct Sample {
    pub store: Store,
    /// A server of its own, where the samples' keys would otherwise meet.
    _server: Option<Box<dyn Send + Sync>>,
}

fn write_lines(file: &Path, lines: impl Iterator<Item = impl Serialize>) {
    fs::write(
        file,
        lines.map(|line| serde_json::to_string(&line).unwrap() + "\n").collect::<String>(),
    )
    .unwrap();
}

fn read_lines<T: DeserializeOwned>(file: &Path) -> Vec<T> {
    fs::read_to_string(file)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

impl Sample {
    pub fn empty(kind: Kind) -> Self {
        let (url, _server): (_, Option<Box<dyn Send + Sync>>) = match kind {
            Kind::Postgres => (postgres::SHARED.url(&postgres::SHARED.new_database()), None),
            Kind::MongoDb => (Store::named("mongodb").url.replace("/app", &unique("/db")), None),
            Kind::Redis => Some(support::redis::Redis::start(""))
                .map(|it| (it.url(), Some(Box::new(it) as _)))
                .unwrap(),
            Kind::Etcd => Some(etcd::Etcd::start(1, ""))
                .map(|it| (it.url(), Some(Box::new(it) as _)))
                .unwrap(),
            _ => (Store::named("sqlite").url, None),
        };
        Self { store: Store { kind, url, namespace: NAMESPACE.into() }, _server }
    }

    fn redis(&self) -> ::redis::Connection {
        ::redis::Client::open(&*self.store.url).unwrap().get_connection().unwrap()
    }

    async fn etcd(&self) -> etcd_client::Client {
        etcd_client::Client::connect([self.store.url.replace("etcd:", "http:")], None)
            .await
            .unwrap()
    }

    async fn mongodb(&self) -> ::mongodb::Collection<Document> {
        let client = ::mongodb::Client::with_uri_str(&self.store.url).await.unwrap();
        client.default_database().unwrap().collection("ticklease")
    }

    pub async fn dump(&self, folder: &Path) {
        let url = &self.store.url;
        match self.store.kind {
            Kind::Postgres => {
                let dump = output(Command::new(tool("pg_dump")).args(["--no-owner", url])).unwrap();
                // Comments and psql's own commands name the tools' versions.
                let lines = dump.lines().filter(|line| {
                    !line.is_empty() && !line.starts_with("--") && !line.contains("restrict ")
                });
                fs::write(
                    folder.join("postgres.sql"),
                    lines.map(|line| format!("{line}\n")).collect::<String>(),
                )
                .unwrap();
            }
            Kind::Redis => {
                let (mut redis, mut commands) = (self.redis(), Vec::new());
                let mut ask = |words: &[&str]| {
                    ::redis::cmd(words[0]).arg(&words[1..]).query::<Vec<String>>(&mut redis)
                };
                for key in ask(&["KEYS", "*"]).unwrap() {
                    let hash = ask(&["HGETALL", &key]).map(|pairs| ("HSET", 0, pairs));
                    let set = || {
                        ask(&["ZRANGE", &key, "0", "-1", "WITHSCORES"])
                            .map(|pairs| ("ZADD", 1, pairs))
                    };
                    let (verb, first, pairs) = hash.or_else(|_| { set }()).unwrap();
                    commands.extend(pairs.chunks(2).map(|pair| {
                        [verb, &key, &pair[first], &pair[1 - first]].map(String::from)
                    }));
                }
                write_lines(&folder.join("redis.jsonl"), commands.iter());
            }
            Kind::Etcd => {
                let all = etcd_client::GetOptions::new().with_all_keys();
                let found = self.etcd().await.get("", Some(all)).await.unwrap();
                let pairs = found
                    .kvs()
                    .iter()
                    .map(|pair| (pair.key_str().unwrap(), pair.value_str().unwrap(), pair.lease()));
                write_lines(&folder.join("etcd.jsonl"), pairs);
            }
            Kind::MongoDb => {
                let documents: Vec<Document> =
                    self.mongodb().await.find(doc! {}).await.unwrap().try_collect().await.unwrap();
                let bytes = documents.iter().flat_map(|document| document.to_vec().unwrap());
                fs::write(folder.join("mongodb.bson"), bytes.collect::<Vec<u8>>()).unwrap();
            }
            _ => {
                let copy =
                    format!("vacuum into '{}'; select 1", folder.join("sqlite.db").display());
                crate::backends::sqlite::sql(url, &copy).await.unwrap();
            }
        }
    }

    pub async fn restore(&self, folder: &Path) {
        let url = &self.store.url;
        match self.store.kind {
            Kind::Postgres => {
                let mut psql = Command::new(tool("psql"));
                output(
                    psql.args(["-Xq", "-vON_ERROR_STOP=1", url, "-f"])
                        .arg(folder.join("postgres.sql")),
                )
                .unwrap();
            }
            Kind::Redis => {
                for words in read_lines::<Vec<String>>(&folder.join("redis.jsonl")) {
                    ::redis::cmd(&words[0]).arg(&words[1..]).exec(&mut self.redis()).unwrap();
                }
            }
            Kind::Etcd => {
                let mut etcd = self.etcd().await;
                let lease = etcd.lease_grant(3600, None).await.unwrap().id();
                for (key, value, leased) in
                    read_lines::<(String, String, i64)>(&folder.join("etcd.jsonl"))
                {
                    let options =
                        (leased != 0).then(|| etcd_client::PutOptions::new().with_lease(lease));
                    etcd.put(key, value, options).await.unwrap();
                }
            }
            Kind::MongoDb => {
                let mut bytes = Cursor::new(fs::read(folder.join("mongodb.bson")).unwrap());
                let documents = std::iter::from_fn(|| Document::from_reader(&mut bytes).ok());
                self.mongodb().await.insert_many(documents.collect::<Vec<_>>()).await.unwrap();
            }
            _ => _ = fs::copy(folder.join("sqlite.db"), &url["sqlite://".len()..]).unwrap(),
        }
    }
}
