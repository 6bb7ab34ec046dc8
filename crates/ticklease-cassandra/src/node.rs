//! A session of the driver that talks to one node only.
//!
//! Replicas with the same URL then use the same node: one clock decides expiry, and that node queues
//! their transactions, where two nodes would fight over them. It also keeps the connections few,
//! and works where the nodes' own addresses cannot be reached, as through a forwarded port.

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroUsize,
    sync::Arc,
};

use parking_lot::Mutex;
use scylla::{
    client::{
        PoolSize, SelfIdentity, execution_profile::ExecutionProfile, session::Session,
        session_builder::SessionBuilder,
    },
    cluster::metadata::Peer,
    deserialize::row::DeserializeRow,
    errors::TranslationError,
    policies::{
        address_translator::{AddressTranslator, UntranslatedPeer},
        host_filter::HostFilter,
        retry::FallthroughRetryPolicy,
    },
    response::query_result::QueryResult,
    value::CqlTimestamp,
};
use ticklease_core::{
    Error, ErrorKind, Result, Timestamp, async_trait,
    kit::{Host, first_to_answer, quoted},
};

use crate::{config::Config, error, row::from_millis};

const DEFAULT_PORT: u16 = 9042;
const OLDEST_RELEASE: u32 = 4;
pub(crate) const CLOCK: &str = "SELECT currentTimestamp() FROM system.local WHERE key = 'local'";

pub(crate) struct Node {
    pub(crate) session: Session,
    pub(crate) host: Host,
    pub(crate) release: String,
    pub(crate) datacenter: String,
    /// The other nodes that it knew when the session was opened, each with its data centre.
    pub(crate) peers: Vec<(Host, String)>,
}

impl Node {
    pub(crate) async fn connect(config: &Config, host: Host) -> Result<Self> {
        let open = |address| Self::open(config, host.clone(), address);
        first_to_answer(addresses(&host).await?, config.timeout, open).await
    }

    pub(crate) async fn open(config: &Config, host: Host, address: SocketAddr) -> Result<Self> {
        let session = open_session(config, &host, address).await?;
        let about = "SELECT release_version, data_center FROM system.local WHERE key = 'local'";
        let (about, peers) = tokio::join!(query(&session, about), peers(&session));
        let (release, datacenter) = about?.pop().unwrap_or_default();
        let node = Self { session, host, release, datacenter, peers: Vec::new() };
        // An old release has no table of peers, and its version says more than that.
        node.check(config)?;
        Ok(Self { peers: peers?, ..node })
    }

    fn check(&self, config: &Config) -> Result<()> {
        let Self { host, release, datacenter, .. } = self;
        if release.split('.').next().and_then(|major| major.parse().ok()) < Some(OLDEST_RELEASE) {
            let problem = format!("{host} says that it is Cassandra {release}");
            let message = format!("{problem}; use {OLDEST_RELEASE}.0 or later");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        match &config.datacenter {
            // Transient, since the hosts in the right data centre may only be down.
            Some(wanted) if wanted != datacenter => Err(Error::unavailable(format!(
                "{host} is in the data centre {}, not {}; check the URL's hosts and datacenter",
                quoted(datacenter),
                quoted(wanted)
            ))),
            _ => Ok(()),
        }
    }

    /// The answer to a statement that has no values, from this node's own tables.
    pub(crate) async fn query<R>(&self, statement: &str) -> Result<Vec<R>>
    where
        R: for<'a> DeserializeRow<'a, 'a>,
    {
        query(&self.session, statement).await
    }

    /// Like the field `peers`, as they are now.
    pub(crate) async fn current_peers(&self) -> Result<Vec<(Host, String)>> {
        peers(&self.session).await
    }
}

pub(crate) async fn addresses(host: &Host) -> Result<Vec<SocketAddr>> {
    let found = tokio::net::lookup_host((&*host.name, host.port.unwrap_or(DEFAULT_PORT))).await;
    let mut addresses: Vec<SocketAddr> = found.map_err(error::of_network)?.collect();
    // A name server may rotate them.
    addresses.sort();
    Ok(addresses)
}

async fn query<R>(session: &Session, statement: &str) -> Result<Vec<R>>
where
    R: for<'a> DeserializeRow<'a, 'a>,
{
    rows(session.query_unpaged(statement, ()).await.map_err(error::of_execution)?)
}

async fn peers(session: &Session) -> Result<Vec<(Host, String)>> {
    let statement = "SELECT native_address, native_port, data_center FROM system.peers_v2";
    let peer = |(address, port, datacenter): (Option<IpAddr>, Option<i32>, Option<String>)| {
        Some((Host::new(address?.to_string(), port?.try_into().ok()), datacenter?))
    };
    Ok(query(session, statement).await?.into_iter().filter_map(peer).collect())
}

pub(crate) fn rows<R: for<'a> DeserializeRow<'a, 'a>>(result: QueryResult) -> Result<Vec<R>> {
    let result = result.into_rows_result().map_err(error::wrong_table)?;
    let rows = result.rows::<R>().map_err(error::wrong_table)?;
    rows.map(|row| row.map_err(error::wrong_table)).collect()
}

/// The time in the answer to [`CLOCK`].
pub(crate) fn time(mut rows: Vec<(CqlTimestamp,)>) -> Result<Timestamp> {
    from_millis(rows.pop().ok_or_else(|| error::of_network("the node gave no time"))?.0.0)
}

async fn open_session(config: &Config, host: &Host, address: SocketAddr) -> Result<Session> {
    // The client times calls out and repeats them, and knows which outcomes are in doubt.
    let profile = ExecutionProfile::builder()
        .request_timeout(None)
        .retry_policy(Arc::new(FallthroughRetryPolicy::new()));
    let only = Arc::new(Only { address, accepted: Mutex::default() });
    let mut builder = SessionBuilder::new()
        .known_node_addr(address)
        .host_filter(only.clone())
        .address_translator(only)
        .pool_size(PoolSize::PerHost(NonZeroUsize::MIN))
        .connection_timeout(config.timeout)
        .default_execution_profile_handle(profile.build().into_handle())
        .keyspaces_to_fetch([&config.keyspace])
        .fetch_schema_metadata(false)
        .fetch_full_schema_metadata(false)
        .auto_await_schema_agreement(false)
        .driver_config_reporting(false)
        .custom_identity(SelfIdentity::new().with_application_name("ticklease"));
    if let Some(password) = config.credentials.read_password().await? {
        builder = builder.user(config.credentials.user.clone().unwrap_or_default(), password);
    }
    if let Some(tls) = &config.tls {
        builder = builder.tls_context(Some(tls.settings(host).await?));
    }
    Box::pin(builder.build()).await.map_err(error::of_session)
}

/// Lets the driver connect to one of the nodes that it discovers, and leads that to `address`.
struct Only {
    address: SocketAddr,
    /// The host id of the first node that the driver asked about.
    accepted: Mutex<Option<u128>>,
}

impl HostFilter for Only {
    fn accept(&self, peer: &Peer) -> bool {
        let id = peer.host_id.as_u128();
        *self.accepted.lock().get_or_insert(id) == id
    }
}

#[async_trait]
impl AddressTranslator for Only {
    async fn translate_address(
        &self,
        _: &UntranslatedPeer,
    ) -> Result<SocketAddr, TranslationError> {
        Ok(self.address)
    }
}
