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

#[tokio::test]
async fn the_urls_of_other_libraries_lead_to_the_same_file_or_are_told_what_to_write() {
    let path = format!("{}/app.db", process::scratch().display());
    let first = ticklease::connect(&format!("sqlite://{path}"), "n").await.unwrap();
    let _lease = take(&first, "x", &long()).await;
    for url in [
        "sqlite+aiosqlite:///PATH?check_same_thread=false&timeout=20",
        "sqlite:///file:PATH?mode=rwc&uri=true",
        "sqlite3:PATH?pool=5&timeout=5000",
        "jdbc:sqlite:file:PATH?journal_mode=WAL",
        "file:PATH?connection_limit=1&socket_timeout=10",
        "file://PATH?_busy_timeout=5000&cache=shared",
    ] {
        let client = ticklease::connect(&url.replace("PATH", &path), "n").await.unwrap();
        assert_eq!(reason(client.try_acquire("x", &long()).await), SkipReason::Busy, "{url}");
        assert!(client.doctor().await.unwrap().iter().all(|it| it.check != "path"), "{url}");
    }
    for (url, words) in [
        ("file:./dev.db", "absolute path"),
        ("sqlite3:db/production.sqlite3", "absolute path"),
        ("sqlite:///file:app.db?uri=true", "absolute path"),
        ("file:PATH?mode=memory", "memory://"),
        ("file:PATH?mode=ro", "drop them"),
        ("file:PATH?key=hunter2", "drop them"),
    ] {
        let error = connect(&url.replace("PATH", &path)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument, "{url}");
        assert!(error.message().contains(words) && !error.message().contains("hunter"), "{error}");
    }
}

#[tokio::test]
async fn a_path_that_sqlalchemy_reads_as_relative_stays_absolute_with_a_warning() {
    let (path, shell) = (format!("{}/app.db", process::scratch().display()), cli::Shell::new(None));
    let client = ticklease::connect(&format!("sqlite://{path}"), "default").await.unwrap();
    let _lease = take(&client, "held", &long()).await;
    for url in [format!("sqlite+pysqlite://{path}"), format!("sqlite:///.{path}")] {
        let finished = shell.run(&format!("status --url {url}"), "").await;
        finished.assert_complains(0, &[&path, "four slashes"]);
        assert!(finished.stdout.contains("held"), "{finished:?}");
        let findings = connect(&url).await.unwrap().doctor().await.unwrap();
        assert!(findings.iter().any(|it| it.check == "path" && it.cure.is_some()), "{findings:?}");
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
