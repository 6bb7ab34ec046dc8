//! A driver client on the collection: set-up and reads.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::TryStreamExt;
use mongodb::{
    Client, Collection, Cursor, Database, IndexModel,
    bson::{Document, RawArrayBuf, RawDocumentBuf, doc, rawdoc},
    options::IndexOptions,
};
use ticklease_core::{Entry, Error, ErrorKind, Key, Page, Reply, Result};

use crate::{
    config::{Config, Secrets},
    document::{projection, time},
    error::{convert, of_server},
};

const FORMAT: u32 = 1;

/// The document that names the format. Reads fetch it too, since they need one document to
/// learn the server's time from. It sorts before every entry.
const FORMAT_ID: &str = "!format";

#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) config: Arc<Config>,
    pub(crate) client: Client,
    pub(crate) database: Database,
    pub(crate) collection: Collection<Document>,
    pub(crate) has_transactions: bool,
    pub(crate) is_sharded: bool,
    /// Shared by the link's clones, so that a weak reference tells whether any is left.
    pub(crate) in_use: Arc<()>,
    secrets: Arc<Secrets>,
}

impl Link {
    pub(crate) async fn open(config: Arc<Config>) -> Result<Self> {
        let secrets = Arc::new(config.secrets().await?);
        let client = Client::with_options(config.driver(&secrets)).map_err(convert)?;
        let database = client.database(&config.database);
        let hello = database.run_command(doc! { "hello": 1 }).await.map_err(convert)?;
        config.remember(&hello);
        let is_sharded = hello.get_str("msg").is_ok_and(|role| role == "isdbgrid");
        let has_transactions = hello.contains_key("setName") || is_sharded;
        config.is_standalone.store(!has_transactions, Ordering::Relaxed);
        let link = Self {
            collection: database.collection(&config.collection),
            config,
            client,
            database,
            has_transactions,
            is_sharded,
            in_use: Arc::default(),
            secrets,
        };
        link.get(&[]).await?;
        Ok(link)
    }

    /// Whether a new driver client may be spared this error, as the password or a certificate has
    /// been replaced. The error does not tell: a server can refuse a certificate by hanging up.
    pub(crate) async fn is_outdated(&self, error: &Error) -> bool {
        matches!(error.kind(), ErrorKind::Auth | ErrorKind::Unavailable)
            && self.config.secrets().await.is_ok_and(|now| now != *self.secrets)
    }

    /// The index comes first, so that a collection with the format document has it.
    async fn set_up(&self) -> Result<()> {
        let expiring = IndexOptions::builder().expire_after(Duration::ZERO).sparse(true).build();
        let index = IndexModel::builder().keys(doc! { "purge_at": 1 }).options(expiring).build();
        // By default the build waits for every member, and so fails while one is down.
        let mut create = self.collection.create_index(index);
        if self.has_transactions {
            create = create.commit_quorum(mongodb::options::CommitQuorum::Majority);
        }
        create.await.map_err(convert)?;
        let format = doc! { "$setOnInsert": { "format": FORMAT } };
        self.collection
            .update_one(doc! { "_id": FORMAT_ID }, format)
            .upsert(true)
            .await
            .map(drop)
            .map_err(convert)
    }

    async fn find(&self, filter: Document, limit: usize, batch: usize) -> Result<Cursor<Document>> {
        let find = self.collection.find(filter).projection(projection()).sort(doc! { "_id": 1 });
        let find = find.limit(limit as i64).batch_size(batch as u32 + 1);
        find.max_time(self.config.max_time()).await.map_err(convert)
    }

    fn visible(&self, documents: &[Document]) -> Result<Vec<Entry>> {
        let entries = documents.iter().map(|document| Ok(self.config.decode(document)?.entry));
        entries.filter(|entry| !entry.as_ref().is_ok_and(Entry::is_empty)).collect()
    }

    pub(crate) async fn get(&self, keys: &[Key]) -> Result<Reply<Vec<Entry>>> {
        let ids: Vec<String> =
            keys.iter().map(|key| self.config.id(key)).chain([FORMAT_ID.into()]).collect();
        loop {
            let found = self.find(doc! { "_id": { "$in": &ids } }, ids.len(), ids.len()).await?;
            let documents: Vec<Document> = found.try_collect().await.map_err(convert)?;
            match documents
                .split_first()
                .filter(|(first, _)| first.get_str("_id").is_ok_and(|id| id == FORMAT_ID))
            {
                Some((first, entries)) => {
                    return match first.get("format").map(ToString::to_string).unwrap_or_default() {
                        format if format == FORMAT.to_string() => {
                            Ok(Reply::at(time(first, "now")?, self.visible(entries)?))
                        }
                        format => Err(Error::unknown_format("the collection", format, FORMAT)),
                    };
                }
                None => self.set_up().await?,
            }
        }
    }

    pub(crate) async fn page(&self, page: &Page) -> Result<Reply<Vec<Entry>>> {
        let [start, end] =
            [page.start(), page.end()].map(|bound| self.config.prefix.clone() + &bound);
        let is_visible =
            doc! { "$or": [{ "$gt": ["$version", 0] }, { "$gt": ["$holder.until", "$$NOW"] }] };
        // The server bounds a batch at 16 MiB, and a smaller one wastes less if the page ends early.
        let filter = doc! { "_id": { "$gte": start, "$lt": end }, "$expr": is_visible };
        let mut documents = self.find(filter, page.limit, page.limit.min(100)).await?;
        let (mut entries, mut bytes, mut now) = (Vec::new(), 0, None);
        while bytes < page.max_bytes
            && let Some(document) = documents.try_next().await.map_err(convert)?
        {
            now = Some(time(&document, "now")?);
            let decoded = self.config.decode(&document).map(|found| found.entry);
            let entry = page.listed(self.config.key(&document)?, decoded)?;
            bytes += entry.value_bytes();
            entries.push(entry);
        }
        match now {
            Some(now) => Ok(Reply::at(now, entries)),
            None => self.get(&[]).await,
        }
    }

    /// The command that makes many updates in one round trip, and gives up after `max_time`. Each is
    /// packed as it comes, since a batch of them as trees takes megabytes.
    pub(crate) fn update_command(
        &self,
        updates: impl Iterator<Item = Document>,
        max_time: Duration,
    ) -> Result<RawDocumentBuf> {
        let max_time = max_time.as_millis().clamp(1, i32::MAX as u128) as i32;
        let updates = updates.map(|update| RawDocumentBuf::try_from(&update));
        let updates =
            updates.collect::<Result<RawArrayBuf, _>>().map_err(|it| convert(it.into()))?;
        Ok(
            rawdoc! { "update": &*self.config.collection, "updates": updates, "maxTimeMS": max_time },
        )
    }
}

/// How many documents an `update` command matched. Its failures come inside a successful reply.
pub(crate) fn matched(reply: &Document) -> Result<usize> {
    let write_error =
        reply.get_array("writeErrors").ok().and_then(|errors| errors.first()?.as_document());
    match write_error.or(reply.get_document("writeConcernError").ok()) {
        Some(error) => Err(of_server(
            error.get_i32("code").unwrap_or(0),
            error.get_str("errmsg").unwrap_or_default(),
        )),
        None => Ok(reply.get_i32("n").unwrap_or(0) as usize),
    }
}
