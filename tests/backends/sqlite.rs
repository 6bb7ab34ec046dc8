use sqlx::Connection;

use crate::support::*;

pub async fn sql(url: &str, statement: &str) -> Option<i64> {
    let mut connection = sqlx::SqliteConnection::connect(url).await.unwrap();
    sqlx::query_scalar(sqlx::AssertSqlSafe(statement.to_owned()))
        .fetch_optional(&mut connection)
        .await
        .unwrap()
}

#[tokio::test]
async fn a_newer_format_is_refused_by_new_and_running_clients() {
    let store = Store::named("sqlite");
    let running = store.client().await;
    sql(&store.url, "update ticklease_store set format = 2").await;
    assert_eq!(kind(connect(&store.url).await), ErrorKind::IncompatibleStore);
    assert_eq!(kind(running.try_acquire("x", &long()).await), ErrorKind::IncompatibleStore);
    assert_eq!(sql(&store.url, "select count(*) from ticklease_entries").await, Some(0));
}

#[tokio::test]
async fn a_file_that_is_no_database_is_left_alone() {
    let path = process::scratch().join("notes");
    std::fs::write(&path, "words ".repeat(500)).unwrap();
    assert_eq!(
        kind(connect(&format!("sqlite://{}", path.display())).await),
        ErrorKind::IncompatibleStore
    );
    assert_eq!(std::fs::read_to_string(path).unwrap(), "words ".repeat(500));
}

#[tokio::test]
async fn pasted_urls_lead_to_the_same_file() {
    let path = format!("{}/my%20app.db", process::scratch().display());
    let first = ticklease::connect(&format!("sqlite://{path}"), "n").await.unwrap();
    let _lease = take(&first, "x", &long()).await;
    for start in ["sqlite:", "SQLITE://", "sqlite:///", "jdbc:sqlite:", " sqlite+pysqlite:///"] {
        let client = ticklease::connect(&format!("{start}{path}\n"), "n").await.unwrap();
        assert_eq!(reason(client.try_acquire("x", &long()).await), SkipReason::Busy, "{start}");
    }
}
