//! The service's own pool of SQL connections, which a backend uses in place of a URL.

use std::{fmt, sync::Arc, time::Duration};

use async_trait::async_trait;

use crate::{Error, ErrorKind, Namespace, text::split_at_password};

/// Lends the service's connections. The backend writes the statements, and they only run them.
#[async_trait]
pub trait SqlPool: Send + Sync + 'static {
    /// A connection in autocommit mode that nothing else is using, so never one with a caller's
    /// transaction. Dropping the future ends the wait.
    async fn borrow(&self) -> Result<Box<dyn SqlConnection>, SqlError>;
}

/// A borrowed connection. Dropping it gives it back.
///
/// Statements have no parameters. Send their text unchanged, and do not prepare them: few come twice.
#[async_trait]
pub trait SqlConnection: Send {
    /// Runs one statement, whose result is one row with one column of text.
    async fn query(&mut self, statement: &str) -> Result<String, SqlError>;

    /// Runs one or more statements, and ignores their rows.
    async fn execute(&mut self, statements: &str) -> Result<(), SqlError>;

    /// Makes the drop close the connection, which may be broken or inside a transaction.
    fn discard(&mut self);
}

/// What the service's driver reported.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SqlError {
    /// The five-character code, if the server sent the error.
    pub sqlstate: Option<String>,
    /// The driver's own words.
    pub message: String,
}

impl SqlError {
    /// An error from its parts. An empty code is none. Drivers repeat a URL that they cannot
    /// read, so the message is cut where a password begins.
    pub fn new(sqlstate: Option<String>, message: impl Into<String>) -> Self {
        let mut message: String = message.into();
        if let Some((_, secret)) = split_at_password(&message) {
            message.replace_range(message.len() - secret.len().., "***");
        }
        Self { sqlstate: sqlstate.filter(|code| !code.is_empty()), message }
    }

    /// For an error of which the backend knows nothing but the class of its code.
    pub fn into_error(self) -> Error {
        let is_login = self.sqlstate.as_ref().is_some_and(|code| code.starts_with("28"));
        let kind = if is_login { ErrorKind::Auth } else { ErrorKind::Unavailable };
        Error::new(kind, self.to_string())
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message.split_whitespace().collect::<Vec<_>>().join(" "))
    }
}

impl std::error::Error for SqlError {}

/// What a [`Target`](crate::Target) is to a URL, for a pool.
#[derive(Clone)]
#[non_exhaustive]
pub struct PoolTarget {
    /// The service's pool.
    pub pool: Arc<dyn SqlPool>,
    /// Where the tables are, if not in the backend's usual place.
    pub schema: Option<String>,
    /// The namespace that the coordinator serves.
    pub namespace: Namespace,
    /// How long the client waits for one call.
    pub timeout: Duration,
}

impl PoolTarget {
    /// A target from its parts.
    pub fn new(pool: Arc<dyn SqlPool>, namespace: Namespace, timeout: Duration) -> Self {
        Self { pool, schema: None, namespace, timeout }
    }
}

impl fmt::Debug for PoolTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolTarget").field("namespace", &self.namespace).finish_non_exhaustive()
    }
}
