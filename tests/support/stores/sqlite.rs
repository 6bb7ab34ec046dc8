use std::{fs, path::Path};

use sqlx::Connection;
use ticklease_core::async_trait;

use crate::support::{
    Store,
    fixture::{Crashable, Fixture},
    process::scratch,
};

pub async fn sql(url: &str, statement: &str) -> Option<i64> {
    let mut connection = sqlx::SqliteConnection::connect(url).await.unwrap();
    let query = sqlx::query_scalar(sqlx::AssertSqlSafe(statement.to_owned()));
    query.fetch_optional(&mut connection).await.unwrap()
}

pub struct SqliteFixture;

#[async_trait]
impl Fixture for SqliteFixture {
    fn shared(&self) -> String {
        format!("sqlite://{}/store.db", scratch().display())
    }

    async fn stored_entries(&self, store: &Store) -> usize {
        let rows = format!("ticklease_entries where namespace = '{}'", store.namespace);
        sql(&store.url, &format!("select count(*) from {rows}")).await.unwrap() as usize
    }

    fn crashable(&self) -> Crashable {
        Crashable { url: self.shared(), ports: Vec::new(), crash: None }
    }

    async fn damage_holder(&self, store: &Store, key: &str) {
        let damage = "update ticklease_entries set lease = 'torn', until = until * 2";
        sql(&store.url, &format!("{damage} where key = '{key}'")).await;
    }

    async fn dump(&self, store: &Store, file: &Path) {
        let copy = format!("vacuum into '{}.db'; select 1", file.display());
        sql(&store.url, &copy).await.unwrap();
    }

    async fn restore(&self, store: &Store, file: &Path) {
        fs::copy(file.with_extension("db"), &store.url["sqlite://".len()..]).unwrap();
    }
}
