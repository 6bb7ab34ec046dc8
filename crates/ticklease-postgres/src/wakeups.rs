//! Wakes waiters by `LISTEN` and `NOTIFY`. Behind a transaction pooler they poll.

use std::sync::Arc;

use sqlx::postgres::PgListener;
use ticklease_core::{Result, WakeupHub};

use crate::{error::convert, server::Server, sql};

pub(crate) async fn listen(server: Arc<Server>, hub: Arc<WakeupHub>) {
    match tokio::time::timeout(server.config.timeout, subscribe(&server)).await {
        Ok(Ok(Some(mut session))) => {
            hub.set_listening(true);
            let wake = |payload: &str| {
                if let Some(key) =
                    hex::decode(payload).ok().and_then(|key| String::from_utf8(key).ok())
                {
                    hub.wake(&key);
                }
            };
            server.forward_notifications(&mut session, wake).await;
        }
        Ok(Ok(None)) => std::future::pending().await,
        Ok(Err(_)) | Err(_) => {}
    }
}

async fn subscribe(server: &Server) -> Result<Option<PgListener>> {
    let Some(mut session) = server.own_session().await? else { return Ok(None) };
    let (schema, namespace) = (&server.config.schema, sql::bytes(server.config.namespace.as_str()));
    let channel =
        sql::text(&mut session, format!("select \"{schema}\".ticklease_v1_channel({namespace})"))
            .await?;
    session.listen(&channel).await.map_err(convert)?;
    Ok(Some(session))
}
