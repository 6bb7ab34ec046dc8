use std::{
    fs,
    path::Path,
    sync::{Arc, LazyLock},
    thread,
    time::{Duration, Instant},
};

use scylla::{
    client::{session::Session, session_builder::SessionBuilder},
    policies::host_filter::AllowListHostFilter,
    response::query_result::QueryResult,
    statement::{Consistency, unprepared::Statement},
};
use ticklease_core::async_trait;

use crate::support::{
    PATIENCE, Store,
    certs::CERTS,
    fixture::{Crashable, Fixture},
    ms,
    process::{Server, checkout, free_port, scratch},
    unique,
};

/// A start is costly, so this one node has logins, and takes connections with and without TLS.
/// Its timeouts are for a loaded machine.
pub static SHARED: LazyLock<Cassandra> = LazyLock::new(|| {
    let settings = format!(
        "commitlog_sync: periodic
commitlog_sync_period: 10s
authenticator: PasswordAuthenticator
authorizer: CassandraAuthorizer
credentials_validity: 500ms
read_request_timeout: 30s
write_request_timeout: 30s
cas_contention_timeout: 30s
native_transport_timeout: 60s
client_encryption_options:
  enabled: true
  optional: true
  require_client_auth: true
  ssl_context_factory: {{class_name: org.apache.cassandra.security.PEMBasedSslContextFactory}}
  keystore: {}
  truststore: {}",
        CERTS.cert_and_key, CERTS.ca
    );
    Cassandra::start(1, &settings, "cassandra:cassandra@")
});

/// Nodes at 127.0.0.1, 127.0.0.2 and so on, each with a copy of the keyspace `ticklease`.
pub struct Cassandra {
    pub nodes: Vec<Server>,
    login: &'static str,
}

fn address(node: usize) -> String {
    format!("127.0.0.{}", node + 1)
}

impl Cassandra {
    /// Nodes that keep what they have acknowledged through a crash.
    pub fn durable(size: usize) -> Self {
        Self::start(size, "commitlog_sync: batch", "")
    }

    fn start(size: usize, settings: &str, login: &'static str) -> Self {
        let ports = (free_port(), free_port());
        let nodes = (0..size).map(|node| spawn(node, ports, settings)).collect();
        let cassandra = Self { nodes, login };
        for node in 0..size {
            cassandra.await_answer(node, "SELECT key FROM system.local");
        }
        cassandra.await_answer(
            0,
            &format!(
                "CREATE KEYSPACE IF NOT EXISTS ticklease \
                 WITH replication = {{'class': 'NetworkTopologyStrategy', 'datacenter1': {size}}}"
            ),
        );
        cassandra
            .await_answer(0, "CREATE TABLE IF NOT EXISTS ticklease.probe (id int PRIMARY KEY)");
        cassandra.await_health();
        cassandra
    }

    pub fn restart(&mut self, node: usize) {
        self.nodes[node].respawn();
        self.await_health();
    }

    /// Until each node knows all the others, and reaches them.
    fn await_health(&self) {
        for (node, server) in self.nodes.iter().enumerate() {
            let peers = || self.await_answer(node, "SELECT tokens FROM system.peers_v2");
            let known = || peers().into_rows_result().unwrap().rows_num() + 1;
            // The first answer can take longer than `await_that` waits.
            peers();
            server.await_that(|| known() == self.nodes.len());
            self.await_answer(node, "SELECT id FROM ticklease.probe WHERE id = 1");
        }
    }

    /// Runs a statement on all copies, again and again until that works.
    fn await_answer(&self, node: usize, text: &str) -> QueryResult {
        let (server, end) = (&self.nodes[node], Instant::now() + 5 * PATIENCE);
        let mut statement = Statement::new(text);
        statement.set_consistency(Consistency::All);
        let ask = async || {
            let session = session(&format!("{}:{}", address(node), server.port)).await?;
            session.query_unpaged(statement.clone(), ()).await.map_err(|error| error.to_string())
        };
        let wait = async || loop {
            match ask().await {
                Ok(answer) => return answer,
                Err(error) => assert!(Instant::now() < end, "{error}\n{}", server.logged()),
            }
            tokio::time::sleep(ms(500)).await;
        };
        // The caller may be inside a runtime.
        thread::scope(|scope| {
            let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
            scope.spawn(move || runtime().unwrap().block_on(wait())).join().unwrap()
        })
    }

    pub fn addresses(&self) -> String {
        let each = |(node, server): (_, &Server)| format!("{}:{}", address(node), server.port);
        self.nodes.iter().enumerate().map(each).collect::<Vec<_>>().join(",")
    }

    pub fn url(&self) -> String {
        format!("cassandra://{}{}/ticklease", self.login, self.addresses())
    }
}

fn spawn(node: usize, (port, storage_port): (u16, u16), settings: &str) -> Server {
    let (files, jars) =
        (checkout().join("tests/support/cassandra"), checkout().join(".tools/cassandra/lib"));
    assert!(jars.is_dir(), "Cassandra is missing; run `make tools`");
    let (folder, address) = (scratch(), address(node));
    let common = fs::read_to_string(files.join("cassandra.yaml")).unwrap();
    let yaml = format!(
        "{common}
listen_address: {address}
rpc_address: {address}
storage_port: {storage_port}
native_transport_port: {port}
initial_token: '{node}'
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters: [{{seeds: '127.0.0.1:{storage_port},{address}:{storage_port}'}}]
{settings}
"
    );
    fs::write(folder.join("cassandra.yaml"), yaml).unwrap();
    let [files, jars, folder] = [files, jars, folder].map(|path| path.display().to_string());
    let arguments = [
        format!("@{files}/jvm.options"),
        format!("-javaagent:{jars}/com.github.jbellis.jamm.jar"),
        format!("-Dlogback.configurationFile={files}/logback.xml"),
        format!("-Dcassandra.config=file://{folder}/cassandra.yaml"),
        format!("-Dcassandra.storagedir={folder}"),
        format!("-Dcassandra.triggers_dir={folder}"),
        format!("-Djava.io.tmpdir={folder}"),
        "-cp".into(),
        format!("{jars}/*"),
        "org.apache.cassandra.service.CassandraDaemon".into(),
    ];
    Server::spawn("java", &arguments, port)
}

/// The superuser's, on that node alone.
async fn session(address: &str) -> Result<Session, String> {
    let only = AllowListHostFilter::new([address]).unwrap();
    let builder = SessionBuilder::new()
        .known_node(address)
        .host_filter(Arc::new(only))
        .user("cassandra", "cassandra")
        .connection_timeout(PATIENCE)
        .auto_await_schema_agreement(false)
        .fetch_schema_metadata(false);
    builder.build().await.map_err(|error| error.to_string())
}

/// Runs statements on the shared node, and returns the last one's answer.
pub async fn cql(script: &str) -> QueryResult {
    let (session, mut answer) = (session(&SHARED.addresses()).await.unwrap(), None);
    for statement in script.split(";\n").filter(|statement| !statement.trim().is_empty()) {
        answer = Some(session.query_unpaged(statement, ()).await.expect(statement));
    }
    answer.unwrap()
}

/// The store's table, as `ticklease schema` writes it.
pub fn table(store: &Store) -> String {
    let name = store.url.split_once("table=").map_or("ticklease", |(_, name)| name);
    format!(r#""ticklease"."{name}""#)
}

/// A condition on the store's rows.
pub fn in_namespace(store: &Store) -> String {
    format!("WHERE namespace = $${}$$", store.namespace)
}

/// What a sample calls its table.
const SAMPLE: &str = "ticklease.sample";

pub struct CassandraFixture;

#[async_trait]
impl Fixture for CassandraFixture {
    fn shared(&self) -> String {
        SHARED.url()
    }

    fn empty(&self) -> (String, Option<Server>) {
        (format!("{}?table={}", SHARED.url(), unique("t")), None)
    }

    async fn stored_entries(&self, store: &Store) -> usize {
        let (table, rows) = (table(store), in_namespace(store));
        let count = cql(&format!("SELECT count(*) FROM {table} {rows} AND key > ''")).await;
        count.into_rows_result().unwrap().single_row::<(i64,)>().unwrap().0 as usize
    }

    fn purging_by_itself(&self, url: &str) -> Option<String> {
        Some(url.into())
    }

    /// A TTL is rounded up to a millisecond, and gets one more.
    fn expiry_resolution_and_lateness(&self) -> (Duration, Duration) {
        (ms(1), ms(1))
    }

    fn crashable(&self) -> Crashable {
        let mut cassandra = Cassandra::durable(1);
        Crashable::new("cassandra://{0}/ticklease", vec![cassandra.nodes[0].port], move || {
            cassandra.restart(0);
            "restart"
        })
    }

    async fn damage_holder(&self, store: &Store, key: &str) {
        let (table, rows) = (table(store), in_namespace(store));
        // Conditional, so that it takes its turn among the renewals.
        cql(&format!("UPDATE {table} SET holder = 'torn' {rows} AND key = '{key}' IF EXISTS"))
            .await;
    }

    async fn dump(&self, store: &Store, file: &Path) {
        let (table, schema) = (table(store), ticklease::schema(&store.url).unwrap());
        let mut script = schema[schema.find("CREATE").unwrap()..].replace(&table, SAMPLE);
        let rows = cql(&format!("SELECT JSON * FROM {table}")).await.into_rows_result().unwrap();
        for row in rows.rows::<(String,)>().unwrap() {
            script += &format!("INSERT INTO {SAMPLE} JSON $${}$$;\n", row.unwrap().0);
        }
        fs::write(file.with_extension("cql"), script).unwrap();
    }

    async fn restore(&self, store: &Store, file: &Path) {
        let script = fs::read_to_string(file.with_extension("cql")).unwrap();
        cql(&script.replace(SAMPLE, &table(store))).await;
    }
}
