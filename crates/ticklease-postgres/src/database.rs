//! Calls the stored functions.

use std::sync::Arc;

use sqlx::PgConnection;
use ticklease_core::{
    ErrorKind, Result,
    kit::{Lane, Pool},
};

use crate::{config::Config, server::Server, sql};

pub(crate) struct Database {
    pub(crate) server: Arc<Server>,
    pub(crate) pool: Pool<PgConnection>,
}

impl Database {
    /// The statement that calls a function on the namespace.
    pub(crate) fn select(&self, function: &str, arguments: &[String]) -> String {
        let Config { schema, namespace, .. } = &self.server.config;
        let (namespace, arguments) = (sql::bytes(namespace.as_str()), arguments.join(","));
        format!("select \"{schema}\".ticklease_v1_{function}({namespace},{arguments})")
    }

    /// Runs statements in one round trip and one transaction, and returns their rows.
    pub(crate) async fn run(&self, lane: Lane, statements: &str) -> Result<Vec<String>> {
        let query = ["set transaction isolation level read committed;", statements].concat();
        let mut pooled = self.pool.get(lane, || self.server.connect()).await?;
        let rows = sql::texts(&mut pooled.connection, query).await;
        // A timeout here is the server's own, so the connection is sound.
        if rows.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Timeout) {
            pooled.keep();
        }
        rows
    }
}
