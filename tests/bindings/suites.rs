use std::{path::PathBuf, process::Stdio};

use tokio::process::Command;

use super::{built_c, built_in, python};
use crate::support::{cli::*, process::*, redis::Redis, *};

/// Runs a suite in a folder of the checkout. Without a store, it makes its own.
async fn pass(mut suite: Command, folder: &str, store: Option<&Store>) {
    let _place = BUSY.acquire().await;
    suite.current_dir(checkout().join(folder)).env_remove("TICKLEASE_TEST_URL");
    suite.envs(store.map(|store| ("TICKLEASE_TEST_URL", &store.url)));
    let output = tokio::time::timeout(10 * PATIENCE, suite.output())
        .await
        .expect("the suite hangs")
        .unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{suite:?}\n{stdout}\n{stderr}");
}

fn program(path: PathBuf, arguments: &str) -> Command {
    let mut command = Shell::new(None).program(path);
    command.args(words(arguments));
    command
}

fn pytest(arguments: &[&str]) -> Command {
    let mut command = python(&Shell::new(None));
    command.args(["-m", "pytest", "-q"]).args(arguments);
    command
}

/// Some of Go's tests build programs, and so need to find the library.
async fn go_test(name: &str, folder: &str, store: Option<&Store>) {
    let (mut suite, lib) =
        (program(built_in("target/go", name), ""), checkout().join("target/prefix/lib"));
    suite
        .env("PKG_CONFIG_PATH", lib.join("pkgconfig"))
        .env("CGO_LDFLAGS", format!("-Wl,-rpath,{}", lib.display()));
    pass(suite, folder, store).await;
}

async fn c(store: Option<&Store>) {
    for name in ["suite", "host"] {
        pass(program(built_c(name), ""), "", store).await;
    }
}

fn go_suite(name: &str, store: Option<&Store>) -> Command {
    // The crowds, the faulty loggers, the stand-ins and the loader's tests are always on memory.
    let on_a_server =
        "-test.parallel 8 -test.skip Thousand|Crowd|Pieces|HoldsUp|ALogger|Library|UnknownWay";
    program(built_in("target/go", name), store.map_or("-test.parallel 8", |_| on_a_server))
}

async fn go(store: Option<&Store>) {
    pass(go_suite("ticklease.test", store), "bindings/go", store).await;
}

async fn go_without_cgo(store: Option<&Store>) {
    let mut suite = go_suite("nocgo.test", store);
    suite.env("TICKLEASE_LIBRARY", checkout().join("target/prefix/lib/libticklease.so.1"));
    pass(suite, "bindings/go", store).await;
}

async fn java(store: Option<&Store>) {
    let arguments = store.map_or("-T postgres", |_| "-t store");
    pass(program(built_in("target/java", "test"), arguments), "", store).await;
}

async fn py(store: Option<&Store>) {
    pass(pytest(store.map_or(&[], |_| &["-m", "store"])), "", store).await;
}

macro_rules! pass_on_each_store {
    ($($language:ident),*) => {$(
        mod $language {
            // Each suite has leases on several keys, and the ledger.
            each_store!([Server, MultiKey, Fast] |kind| super::$language(Some(&super::Store::shared(kind))).await);

            #[tokio::test]
            async fn passes_without_a_server() {
                super::$language(None).await;
            }
        }
    )*};
}

pass_on_each_store!(c, go, java, py);

#[tokio::test]
async fn c_links_statically_survives_dlclose_and_runs_its_page() {
    for (name, arguments) in [("host-static", ""), ("unload", ""), ("docs", "memory://")] {
        pass(program(built_c(name), arguments), "", None).await;
    }
}

#[tokio::test]
async fn python_works_through_the_services_own_connections_to_postgres() {
    pass(pytest(&["python/tests/postgres"]), "", Some(&Store::named("postgres"))).await;
}

#[tokio::test]
async fn django_fastapi_and_celery_run_each_tick_once_on_postgres_and_redis() {
    let broker = Redis::start("");
    let mut suite = pytest(&["python/tests/frameworks"]);
    suite.env("TICKLEASE_TEST_REDIS", format!("redis://{}", broker.address()));
    pass(suite, "", Some(&Store::named("postgres"))).await;
}

#[tokio::test]
async fn the_c_service_cleans_up_and_stops_on_a_signal() {
    let shell = Shell::new(Some(&Store::named("sqlite")));
    let output = Stdio::from(std::fs::File::create(shell.folder.join("output")).unwrap());
    let service = shell.program(built_c("service")).stdout(output).spawn().unwrap();
    eventually!(shell.lines("output").iter().any(|line| line.starts_with("cleaned up for")));
    signal(&service, nix::sys::signal::Signal::SIGTERM);
    finish(service).await.success();
}

async fn spring_boot(arguments: &str, store: Option<&Store>) {
    pass(program(built_in("target/java", "test-spring-boot"), arguments), "", store).await;
}

#[tokio::test]
async fn the_starter_works_on_spring_boot_3_and_4() {
    spring_boot("3 -T postgres", None).await;
    spring_boot("4 -T postgres", None).await;
}

#[tokio::test]
async fn the_fat_jars_of_spring_boot_3_and_4_run_each_tick_once_through_faults_on_postgres() {
    let store = Store::named("postgres");
    spring_boot("3 -t postgres", Some(&store)).await;
    spring_boot("4 -t postgres", Some(&store)).await;
}

#[tokio::test]
async fn gos_adapters_page_and_sweeper_work() {
    for (name, folder) in [
        ("tickcron.test", "bindings/go/tickcron"),
        ("tickgocron.test", "bindings/go/tickgocron"),
        ("outside.test", "bindings/go/internal/outside"),
        ("replica.test", "bindings/go/internal/replica"),
        ("sweeper.test", "examples/go/sweeper"),
    ] {
        go_test(name, folder, None).await;
    }
}

#[tokio::test]
async fn go_without_cgo_passes_without_a_server() {
    go_without_cgo(None).await;
}

#[tokio::test]
async fn go_without_cgo_passes_on_redis() {
    go_without_cgo(Some(&Store::named("redis"))).await;
}

#[tokio::test]
async fn go_reports_to_opentelemetry_and_prometheus() {
    go_test("tickotel.test", "bindings/go/tickotel", None).await;
    go_test("tickprom.test", "bindings/go/tickprom", None).await;
}

#[tokio::test]
async fn go_works_under_goleak_and_synctest() {
    go_test("testtools.test", "bindings/go/internal/testtools", None).await;
}

#[tokio::test]
async fn go_works_through_the_pools_of_pgx_and_pq_on_postgres() {
    let folder = "bindings/go/internal/testtools/pool";
    go_test("pool.test", folder, Some(&Store::named("postgres"))).await;
}

#[tokio::test]
async fn gos_cleanup_example_deletes_expired_rows_from_postgres() {
    go_test("cleanup.test", "examples/go/cleanup", Some(&Store::named("postgres"))).await;
}

#[tokio::test]
async fn gos_housekeeping_example_leads_on_mongodb() {
    go_test("housekeeping.test", "examples/go/housekeeping", Some(&Store::named("mongodb"))).await;
}

#[tokio::test]
async fn java_works_through_a_data_source_on_postgres() {
    let suite = program(built_in("target/java", "test"), "-t postgres");
    pass(suite, "", Some(&Store::named("postgres"))).await;
}

#[tokio::test]
async fn go_java_spring_python_and_django_work_through_their_pools_on_mysql() {
    let store = Store::at(Kind::MariaDb, mysql::MYSQL.url(&mysql::MYSQL.new_database()));
    go_test("mysqlpool.test", "bindings/go/internal/testtools/mysqlpool", Some(&store)).await;
    pass(program(built_in("target/java", "test"), "-t mysql"), "", Some(&store)).await;
    spring_boot("3 -t mysql", Some(&store)).await;
    pass(pytest(&["python/tests/mysql"]), "", Some(&store)).await;
}

#[tokio::test]
async fn java_locks_the_segments_of_a_repair_on_cassandra() {
    let suite = program(built_in("target/java", "test"), "-n .*RepairTest");
    pass(suite, "", Some(&Store::named("cassandra"))).await;
}

#[tokio::test]
async fn java11_runs_the_binding_and_shedlock_4() {
    pass(program(built_in("target/java", "test-java11"), "-T postgres"), "", None).await;
}

#[tokio::test]
async fn java11_works_through_a_data_source_on_postgres() {
    let suite = program(built_in("target/java", "test-java11"), "-t postgres");
    pass(suite, "", Some(&Store::named("postgres"))).await;
}

#[tokio::test]
async fn javas_lock_provider_works_under_shedlock_7() {
    pass(program(built_in("target/java", "test-shedlock7"), "-T postgres"), "", None).await;
}

/// These tests start their own Redis, which some of them stop.
async fn operators(files: &[&str]) {
    let folders =
        [built("ticklease"), tool("redis-server")].map(|it| it.parent().unwrap().to_owned());
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&path)));
    let mut suite = pytest(files);
    suite.env("PATH", path.unwrap());
    pass(suite, "tests/operators", None).await;
}

#[tokio::test]
async fn a_crontab_is_read_and_runs_on_redis() {
    operators(&["test_crontab_file.py", "test_crontab.py"]).await;
}

#[tokio::test]
async fn the_dashboards_server_works_on_redis() {
    operators(&["test_serve.py"]).await;
}

#[tokio::test]
async fn the_dashboard_works_in_chromium_on_redis() {
    operators(&["test_browser.py"]).await;
}

#[tokio::test]
async fn the_manual_and_its_recipes_work_on_postgres() {
    let folders =
        [built("ticklease"), tool("psql")].map(|program| program.parent().unwrap().to_owned());
    let path = std::env::var_os("PATH").unwrap();
    let mut suite = pytest(&["tests/manual"]);
    suite.env(
        "PATH",
        std::env::join_paths(folders.into_iter().chain(std::env::split_paths(&path))).unwrap(),
    );
    pass(suite, "", Some(&Store::named("postgres"))).await;
}
