//! The revisions of Postgres's schema.

use std::process::Command;

use futures_util::future::join_all;
use ticklease::{Finding, Severity};

use crate::support::{
    cli::Shell,
    postgres::SHARED,
    process::{checkout, output, tool},
    *,
};

/// A database, and its URLs for a superuser, the schema's owner and a role that may only use it.
struct Site {
    database: String,
    admin: Store,
    owner: Store,
    user: Store,
}

impl Site {
    /// As the first release left it, where nobody may call a new function unless granted.
    fn at_revision_1() -> Self {
        let (database, owner, user) = (SHARED.new_database(), unique("owner"), unique("user"));
        SHARED.sql(&database, &format!(
            "create role {owner} login password 'x'; create role {user} login password 'x'; grant create on database {database} to {owner}; \
             alter default privileges revoke execute on functions from public; \
             alter default privileges for role {owner} revoke execute on functions from public"
        ));
        let admin = Store::at(Kind::Postgres, SHARED.url(&database));
        let of = |role| Store {
            url: admin.url.replace("postgres@", &format!("{role}:x@")),
            ..admin.clone()
        };
        let site = Self { owner: of(&owner), user: of(&user), database, admin };
        let mut psql = Command::new(tool("psql"));
        output(
            psql.args(["-Xq1", "-vON_ERROR_STOP=1", &site.owner.url, "-f"])
                .arg(checkout().join("tests/formats/v1/postgres.sql")),
        )
        .unwrap();
        site.sql(&format!(
            "grant usage on schema ticklease to {user}; grant select on ticklease.ticklease_store to {user}; \
             grant select, insert, update, delete on ticklease.ticklease_entries to {user}; \
             grant usage on sequence ticklease.ticklease_numbers to {user}; \
             grant execute on all functions in schema ticklease to {user}"
        ));
        site
    }

    fn sql(&self, statements: &str) -> String {
        SHARED.sql(&self.database, statements)
    }
}

async fn schema_finding(store: &Store) -> Finding {
    let findings = store.client().await.doctor().await.unwrap();
    findings
        .into_iter()
        .find(|finding| finding.check == "schema")
        .expect("no finding on the schema")
}

async fn script() -> String {
    Shell::new(None).run("schema", "").await.success()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_role_that_may_not_upgrade_works_as_before_and_is_told_what_to_run() {
    let site = Site::at_revision_1();
    let finding = schema_finding(&site.user).await;
    assert!(
        finding.severity == Severity::Warning && finding.message.starts_with("revision 1"),
        "{finding:?}"
    );
    assert!(finding.cure.unwrap().contains("ticklease schema"));
    site.user.assert_conforms().await;

    let running = site.user.client().await;
    let lease = take(&running, "x", &long()).await;
    site.sql(&script().await);
    assert!(lease.renew().await.is_ok() && lease.release().await.unwrap());
    assert!(take(&running, "x", &long()).await.fence() > lease.fence());
    assert_eq!(schema_finding(&site.user).await, Finding::ok("schema", "revision 2"));
    site.user.assert_conforms().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn clients_that_may_upgrade_do_so_on_connecting_and_lock_no_table() {
    for is_admin in [false, true] {
        let site = Site::at_revision_1();
        let mut writer =
            <sqlx::PgConnection as sqlx::Connection>::connect(&site.admin.url).await.unwrap();
        let write = "begin; lock table ticklease.ticklease_entries, ticklease.ticklease_store in row exclusive mode";
        sqlx::Executor::execute(&mut writer, write).await.unwrap();
        let store = if is_admin { &site.admin } else { &site.owner };
        join_all(store.clients::<5>().await.iter().map(exercise)).await;
        assert_eq!(schema_finding(&site.user).await, Finding::ok("schema", "revision 2"));
        let owners = "select count(distinct proowner) from pg_proc where proname like 'ticklease%'";
        assert_eq!(site.sql(owners), "1");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_releases_script_undoes_an_upgrade_only_until_a_client_connects() {
    let site = Site::at_revision_1();
    site.owner.client().await;
    let dump = std::fs::read_to_string(checkout().join("tests/formats/v1/postgres.sql")).unwrap();
    for function in dump.split("CREATE FUNCTION").skip(1) {
        let (definition, _) = function.split_once("$$;").unwrap();
        site.sql(&format!("create or replace function {definition}$$"));
    }
    assert!(schema_finding(&site.user).await.message.starts_with("revision 1"));
    site.owner.client().await;
    assert_eq!(schema_finding(&site.user).await, Finding::ok("schema", "revision 2"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upgrade_stops_no_grant_if_the_tables_owner_may_not_set_the_sequence() {
    let site = Site::at_revision_1();
    site.sql(
        "alter sequence ticklease.ticklease_numbers owner to postgres; \
         grant usage on sequence ticklease.ticklease_numbers to public",
    );
    exercise(&site.owner.client().await).await;
    let finding = schema_finding(&site.user).await;
    assert!(
        finding.severity == Severity::Warning && finding.message.contains("sequence"),
        "{finding:?}"
    );
    site.sql(&script().await);
    assert_eq!(schema_finding(&site.user).await, Finding::ok("schema", "revision 2"));
    assert!(take(&site.user.client().await, "x", &long()).await.fence().get() > 1 << 50);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_later_revision_is_used_and_never_replaced() {
    let site = Site::at_revision_1();
    site.owner.client().await;
    site.sql("create or replace function ticklease.ticklease_revision() returns integer language sql as 'select 31'");
    exercise(&site.owner.client().await).await;
    let mut psql = Command::new(tool("psql"));
    assert!(
        output(psql.args(["-Xc", &script().await, &site.admin.url]))
            .unwrap_err()
            .contains("later revision")
    );
    assert_eq!(schema_finding(&site.owner).await, Finding::ok("schema", "revision 31"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_names_a_function_that_was_dropped_and_the_script_brings_it_back() {
    let site = Site::at_revision_1();
    site.owner.client().await;
    site.sql("drop function ticklease.ticklease_v1_revoke");
    let finding = schema_finding(&site.owner).await;
    assert!(
        finding.severity == Severity::Error && finding.message.contains("ticklease_v1_revoke"),
        "{finding:?}"
    );
    site.sql(&script().await);
    assert_eq!(schema_finding(&site.user).await.severity, Severity::Ok);
}

#[tokio::test(flavor = "multi_thread")]
async fn fences_grow_when_the_rows_move_without_the_sequence() {
    let site = Site::at_revision_1();
    site.owner.client().await;
    let clients = site.user.clients::<4>().await;
    let fences = || {
        join_all(clients.iter().enumerate().map(async |(n, client)| {
            let lease = take(client, n.to_string(), &long()).await;
            lease.release().await.unwrap();
            lease.fence()
        }))
    };
    let before = fences().await;
    site.sql("select setval('ticklease.ticklease_numbers', 1, false)");
    assert!(fences().await.iter().min() > before.iter().max());
}
