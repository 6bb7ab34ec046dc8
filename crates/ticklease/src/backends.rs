//! The one place that names the backends.

use std::sync::Arc;

use ticklease_core::{Error, ErrorKind, Namespace, Registry, Result, SqlPool, Target};

use crate::store::DEFAULT_TIMEOUT;

/// The backends of this build: memory, and one for each enabled Cargo feature.
///
/// Add your own with [`Registry::with`], and pass the result to
/// [`ClientBuilder::registry`](crate::ClientBuilder::registry).
pub fn registry() -> Registry {
    let registry = Registry::new().with(ticklease_memory::Memory::new());
    #[cfg(feature = "sqlite")]
    let registry = registry.with(ticklease_sqlite::Sqlite::new());
    #[cfg(feature = "postgres")]
    let registry = registry.with(ticklease_postgres::Postgres::new());
    #[cfg(feature = "redis")]
    let registry = registry.with(ticklease_redis::Redis::new());
    #[cfg(feature = "etcd")]
    let registry = registry.with(ticklease_etcd::Etcd::new());
    #[cfg(feature = "mongodb")]
    let registry = registry.with(ticklease_mongodb::MongoDb::new());
    #[cfg(feature = "kubernetes")]
    let registry = registry.with(ticklease_kubernetes::Kubernetes::new());
    #[cfg(feature = "mysql")]
    let registry = registry.with(ticklease_mysql::MySql::new());
    #[cfg(feature = "cassandra")]
    let registry = registry.with(ticklease_cassandra::Cassandra::new());
    registry
}

/// The SQL that prepares the store at `url`, for a role that may not create tables itself.
/// This does not connect.
pub fn schema(url: &str) -> Result<String> {
    let target = Target::new(url, Namespace::default(), DEFAULT_TIMEOUT);
    let schema = registry().backend(&target)?.schema(&target)?;
    schema.ok_or_else(|| Error::new(ErrorKind::Unsupported, "this kind of store needs no schema"))
}

/// A pool that a client can work through: a `sqlx::PgPool` or `sqlx::MySqlPool`, with the feature
/// `postgres` or `mysql`, or your own [`SqlPool`] in an `Arc`.
pub trait IntoSqlPool {
    /// The pool, as the backends take it.
    fn into_sql_pool(self) -> Arc<dyn SqlPool>;
}

impl<P: SqlPool> IntoSqlPool for Arc<P> {
    fn into_sql_pool(self) -> Arc<dyn SqlPool> {
        self
    }
}

#[cfg(feature = "postgres")]
impl IntoSqlPool for ticklease_postgres::PgPool {
    fn into_sql_pool(self) -> Arc<dyn SqlPool> {
        Arc::new(ticklease_postgres::SqlxPool::new(self))
    }
}

#[cfg(feature = "mysql")]
impl IntoSqlPool for ticklease_mysql::MySqlPool {
    fn into_sql_pool(self) -> Arc<dyn SqlPool> {
        Arc::new(ticklease_mysql::SqlxPool::new(self))
    }
}
