use sqlx::Connection;

use crate::support::{sqlite::sql, *};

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

#[tokio::test(flavor = "multi_thread")]
async fn reading_the_folder_leaves_the_files_locks_in_place() {
    let store = Store::named("sqlite");
    let (client, shell) = (store.client().await, cli::Shell::new(Some(&store)));
    let folder =
        std::path::Path::new(store.url.strip_prefix("sqlite://").unwrap()).parent().unwrap();
    std::fs::read_dir(folder).unwrap().for_each(|file| drop(std::fs::read(file.unwrap().path())));
    // Without them, this process would take itself for the file's last user, and delete its log.
    shell.run("lock other", "true").await.success();
    let _lease = take(&client, "x", &long()).await;
    assert_eq!(shell.run("lock x", "true").await.status, 75);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_programs_own_connections_and_ticklease_share_a_file_and_each_others_locks() {
    use sqlx::Executor;
    let store = Store::named("sqlite");
    let mut own =
        sqlx::SqliteConnection::connect(&format!("{}?mode=rwc", store.url)).await.unwrap();
    own.execute("pragma journal_mode = wal; create table orders (n)").await.unwrap();
    let client = store.client().await;
    for _ in 0..20 {
        own.execute("insert into orders values (1)").await.unwrap();
        exercise(&client).await;
    }
    own.execute("begin immediate; insert into orders values (1)").await.unwrap();
    client.close().await.unwrap();
    cli::Shell::new(Some(&store))
        .run("lock x --timeout 2s", "true")
        .await
        .assert_complains(69, &[]);
    own.execute("commit").await.unwrap();
    let whole = "select count(*) from orders, pragma_integrity_check where integrity_check = 'ok'";
    assert_eq!(sql(&store.url, whole).await, Some(21));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_follows_its_path_to_a_new_file_and_learns_of_its_loss() {
    let store = Store::named("sqlite");
    let lease = take(&store.client().await, "x", &long()).await;
    let folder =
        std::path::Path::new(store.url.strip_prefix("sqlite://").unwrap()).parent().unwrap();
    std::fs::remove_dir_all(folder).and_then(|()| std::fs::create_dir(folder)).unwrap();
    let successor = take(&store.client().await, "x", &long()).await;
    assert_eq!(kind(lease.renew().await), ErrorKind::LeaseLost);
    assert!(successor.fence() > lease.fence() && successor.renew().await.is_ok());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_closed_client_leaves_no_descriptor_open() {
    let store = Store::named("sqlite");
    let is_open = || {
        let mut links = std::fs::read_dir("/proc/self/fd")
            .unwrap()
            .filter_map(|fd| std::fs::read_link(fd.ok()?.path()).ok());
        links.any(|link| {
            link.to_str().unwrap().starts_with(store.url.strip_prefix("sqlite://").unwrap())
        })
    };
    let [first, second] = store.clients().await;
    assert!(is_open());
    first.close().await.unwrap();
    second.close().await.unwrap();
    assert!(!is_open());
}
