//! Lends the connections of a `sqlx::MySqlPool`.

use sqlx::{MySql, MySqlPool, pool::PoolConnection};
use ticklease_core::{SqlConnection, SqlError, SqlPool, async_trait, kit::causes};
use tokio::runtime::Handle;

use crate::wire;

/// A service's `MySqlPool`, as a client takes it.
#[derive(Debug, Clone)]
pub struct SqlxPool(MySqlPool);

impl SqlxPool {
    /// Wraps the pool.
    pub fn new(pool: MySqlPool) -> Self {
        Self(pool)
    }
}

#[async_trait]
impl SqlPool for SqlxPool {
    async fn borrow(&self) -> Result<Box<dyn SqlConnection>, SqlError> {
        let connection = self.0.acquire().await.map_err(convert)?;
        Ok(Box::new(Connection { connection: Some(connection), runtime: Handle::current() }))
    }
}

struct Connection {
    /// `None` only while it is dropped.
    connection: Option<PoolConnection<MySql>>,
    runtime: Handle,
}

#[async_trait]
impl SqlConnection for Connection {
    async fn query(&mut self, statement: &str) -> Result<String, SqlError> {
        let connection =
            self.connection.as_mut().ok_or_else(|| convert(sqlx::Error::PoolClosed))?;
        wire::text(connection, statement).await.map_err(convert)
    }

    async fn execute(&mut self, statements: &str) -> Result<(), SqlError> {
        self.query(statements).await.map(drop)
    }

    fn discard(&mut self) {
        self.connection.iter_mut().for_each(PoolConnection::close_on_drop);
    }
}

impl Drop for Connection {
    /// The driver spawns a task to give a connection back, and panics outside a runtime.
    fn drop(&mut self) {
        let _runtime = self.runtime.enter();
        self.connection = None;
    }
}

fn convert(error: sqlx::Error) -> SqlError {
    match error.as_database_error() {
        Some(error) => SqlError::new(error.code().map(String::from), error.message()),
        None => SqlError::new(None, causes(&error)),
    }
}
