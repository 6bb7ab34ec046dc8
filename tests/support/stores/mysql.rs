//! MariaDB starts quickly, so it runs every store test. MySQL runs those of `backends::mysql`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use sqlx::{Connection, Executor};
use ticklease_core::async_trait;

use crate::support::{
    Store,
    certs::CERTS,
    fixture::{Crashable, Fixture},
    process::{Server, checkout, free_port, output, scratch, tool, words},
    unique,
};

pub static MYSQL: LazyLock<MySql> = LazyLock::new(MySql::oracle);
pub static MARIADB: LazyLock<MySql> = LazyLock::new(MySql::mariadb);

/// A server with TLS on offer and the database `app`, in a time zone far from UTC. `root` needs no
/// password.
pub struct MySql {
    pub server: Server,
    pub socket: PathBuf,
    scheme: &'static str,
    client: PathBuf,
}

impl MySql {
    pub fn oracle() -> Self {
        // Debian gives MariaDB's programs MySQL's names too, so these are not looked for.
        let (bin, folder) = (checkout().join(".tools/mysql/server/bin"), scratch());
        let mysqld = tool(bin.join("mysqld").to_str().unwrap());
        let small =
            "--innodb-redo-log-capacity=32M --innodb-doublewrite=OFF --auto-generate-certs=OFF";
        let initialize = format!("--no-defaults --datadir={}/data {small}", folder.display());
        output(Command::new(&mysqld).args(words(&initialize)).arg("--initialize-insecure"))
            .unwrap();
        let settings = format!("{small} --mysqlx=OFF --sync-binlog=0");
        Self::run("mysql", &mysqld, bin.join("mysql"), &folder, &settings)
    }

    pub fn mariadb() -> Self {
        let (folder, small) = (scratch(), "--innodb-log-file-size=16M");
        let install = format!(
            "--no-defaults --datadir={}/data --auth-root-authentication-method=normal --skip-test-db \
             --innodb-flush-log-at-trx-commit=2 {small}",
            folder.display()
        );
        output(Command::new(tool("mariadb-install-db")).args(words(&install))).unwrap();
        Self::run("mariadb", &tool("mariadbd"), tool("mariadb"), &folder, small)
    }

    /// The log is written at each commit and not flushed, which a killed process does not undo.
    fn run(
        scheme: &'static str,
        program: &Path,
        client: PathBuf,
        folder: &Path,
        more: &str,
    ) -> Self {
        let (port, path, (ca, cert, key)) =
            (free_port(), folder.display(), (&CERTS.ca, &CERTS.cert, &CERTS.key));
        let line = format!(
            "--no-defaults --user=root --datadir={path}/data --socket={path}/socket --tmpdir={path} \
             --bind-address=127.0.0.1 --port={port} --max-connections=1000 --max-connect-errors=1000000 \
             --performance-schema=OFF --innodb-flush-log-at-trx-commit=2 --default-time-zone=+13:00 \
             --ssl-ca={ca} --ssl-cert={cert} --ssl-key={key} {more}"
        );
        let server = Server::start(program.to_str().unwrap(), &words(&line), port);
        let started = Self { server, socket: folder.join("socket"), scheme, client };
        started.await_ready();
        started
    }

    pub fn await_ready(&self) {
        self.server
            .await_that(|| self.try_sql("mysql", "create database if not exists app").is_ok());
    }

    /// Through the server's own command, which reads them as it reads a file.
    pub fn try_sql(&self, database: &str, statements: &str) -> Result<String, String> {
        let file = self.socket.with_file_name(unique("statements"));
        fs::write(&file, statements).unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"exec "$0" --no-defaults -uroot -NBr -S "$1" "$2" <"$3""#]);
        output(shell.arg(&self.client).arg(&self.socket).arg(database).arg(file))
    }

    pub fn sql(&self, database: &str, statements: &str) -> String {
        self.try_sql(database, statements).unwrap()
    }

    pub fn new_database(&self) -> String {
        let name = unique("db");
        self.sql("app", &format!("create database {name}"));
        name
    }

    pub fn url(&self, database: &str) -> String {
        self.url_as("root", database)
    }

    pub fn url_as(&self, login: &str, database: &str) -> String {
        format!("{}://{login}@127.0.0.1:{}/{database}", self.scheme, self.server.port)
    }
}

/// An application's session that has run `statements`, and keeps their transaction open.
pub async fn session(url: &str, statements: &str) -> sqlx::MySqlConnection {
    let mut session = sqlx::MySqlConnection::connect(url).await.unwrap();
    session.execute(sqlx::AssertSqlSafe(statements.to_owned())).await.unwrap();
    session
}

fn sql(store: &Store, statements: &str) -> String {
    MARIADB.sql(store.url.rsplit('/').next().unwrap().split('?').next().unwrap(), statements)
}

pub struct MariaDbFixture;

#[async_trait]
impl Fixture for MariaDbFixture {
    fn shared(&self) -> String {
        MARIADB.url("app")
    }

    fn empty(&self) -> (String, Option<Server>) {
        (MARIADB.url(&MARIADB.new_database()), None)
    }

    async fn stored_entries(&self, store: &Store) -> usize {
        let namespace = &store.namespace;
        let count =
            format!("select count(*) from ticklease_entries where namespace = '{namespace}'");
        sql(store, &count).parse().unwrap()
    }

    /// A released row waits for the next purge, so those of the lease that set off the last are left.
    async fn leftovers(&self, store: &Store) -> usize {
        let count = "select count(*) from ticklease_entries where name not in ('k:x', 'k:y')";
        sql(store, count).parse().unwrap()
    }

    fn unencrypted(&self, url: &str) -> String {
        format!("{url}?ssl-mode=DISABLED")
    }

    fn text_of_a_claim(&self) -> &'static str {
        "('acquire'"
    }

    fn crashable(&self) -> Crashable {
        let mut mariadb = MySql::mariadb();
        Crashable::new("mariadb://root@{0}/app", vec![mariadb.server.port], move || {
            mariadb.server.restart();
            mariadb.await_ready();
            "restart"
        })
    }

    async fn damage_holder(&self, store: &Store, key: &str) {
        let damage = format!("set lease = 'damaged', expires = {}", i64::MAX);
        sql(store, &format!("update ticklease_entries {damage} where name = '{key}'"));
    }

    async fn dump(&self, store: &Store, file: &Path) {
        let columns = "namespace name lease fence owner label since expires revoked tether value \
            version value_bytes kept last_number";
        let literal = |column: &String| match column.as_str() {
            "namespace" | "name" | "lease" | "owner" | "label" | "tether" | "value" => {
                format!("coalesce(concat('x''', hex({column}), ''''), 'null')")
            }
            _ => format!("coalesce({column}, 'null')"),
        };
        let values = words(columns).iter().map(literal).collect::<Vec<_>>().join(", ");
        let select = format!(
            "select concat('insert into ticklease_entries values (', concat_ws(', ', {values}), ');')
             from ticklease_entries order by namespace, name;
             select concat('update ticklease_store set purged_number = ', purged_number, ';')
             from ticklease_store"
        );
        let text = format!("{}{}\n", ticklease::schema(&store.url).unwrap(), sql(store, &select));
        fs::write(file.with_extension("sql"), text).unwrap();
    }

    async fn restore(&self, store: &Store, file: &Path) {
        sql(store, &fs::read_to_string(file.with_extension("sql")).unwrap());
    }

    async fn lock_entries(&self, store: &Store, keys: &[String]) -> Box<dyn Send> {
        let lock = |key| {
            let namespace = &store.namespace;
            format!(
                "select 1 from ticklease_entries where namespace = '{namespace}' and name = '{key}' for update;"
            )
        };
        let locks: String = keys.iter().map(lock).collect();
        let begin = "set transaction isolation level read committed; begin;";
        Box::new(session(&store.url, &format!("{begin} {locks}")).await)
    }
}
