//! Ends the transactions of clients that died or were cut off. The server would keep their
//! documents locked for a minute.

use futures_util::TryStreamExt;
use mongodb::bson::{Document, doc};

use crate::{config::APP_NAME, link::Link};

impl Link {
    /// Aborts the transactions of this user's ticklease clients that are idle, and older than a timeout.
    /// An abort is always safe: the client, if it is alive, tries again.
    pub(crate) async fn abort_stale_transactions(&self) -> mongodb::error::Result<()> {
        let (admin, age) =
            (self.client.database("admin"), self.config.timeout.as_micros().max(1_000_000) as i64);
        let is_ours = [
            doc! { "appName": APP_NAME },
            doc! { "clientMetadata.driver.name": { "$regex": format!("[|]{APP_NAME}$") } },
        ];
        let pipeline = [
            doc! { "$currentOp": { "idleSessions": true } },
            doc! { "$match": { "type": "idleSession", "$or": is_ours.to_vec(), "transaction.timeOpenMicros": { "$gte": age } } },
        ];
        let local = mongodb::options::ReadConcern::local();
        let found: Vec<Document> =
            admin.aggregate(pipeline).read_concern(local).await?.try_collect().await?;
        let sessions: Vec<_> = found.iter().filter_map(|it| it.get_document("lsid").ok()).collect();
        // With an empty list, the command would end all of the user's sessions.
        if !sessions.is_empty() {
            admin.run_command(doc! { "killSessions": sessions }).await?;
        }
        Ok(())
    }
}
