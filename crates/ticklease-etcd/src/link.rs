//! A connection to one member. The driver's balancer keeps choosing dead endpoints, so each
//! link has just one, and a link that fails is replaced by one to the next member.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use etcd_client::{
    Client, Compare, CompareOp, ConnectOptions, KvClient, Txn, TxnOp, TxnOpResponse, TxnResponse,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use ticklease_core::{
    Clock, Entry, Error, Key, Result, SystemClock,
    kit::{Host, first_to_answer, later},
};

use crate::{
    config::Config,
    error::convert,
    keep_alive::KeepAlives,
    layout::{FORMAT, Found, Layout},
};

/// etcd's default limit on the operations in one branch of a transaction.
const TXN_OPERATIONS: usize = 128;

pub(crate) struct Cluster {
    pub(crate) config: Arc<Config>,
    next: AtomicUsize,
}

impl Cluster {
    pub(crate) fn new(config: Config) -> Self {
        Self { config: Arc::new(config), next: AtomicUsize::new(0) }
    }

    /// Connects to a member that has a quorum behind it.
    pub(crate) async fn connect(&self) -> Result<Link> {
        let hosts = &self.config.hosts;
        let in_turn = hosts.iter().cloned().cycle();
        let in_turn = in_turn.skip(self.next.fetch_add(1, Ordering::Relaxed) % hosts.len());
        let open = |host| Link::open(self.config.clone(), host);
        first_to_answer(in_turn.take(hosts.len()).collect(), self.config.timeout, open).await
    }
}

#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) config: Arc<Config>,
    pub(crate) client: Arc<Client>,
    pub(crate) kv: KvClient,
    pub(crate) keep_alives: Arc<KeepAlives>,
}

impl Link {
    pub(crate) async fn open(config: Arc<Config>, host: Host) -> Result<Self> {
        let login = config.login().await?;
        let endpoint = config.endpoint(host).await?;
        let channel = endpoint.connect().await.map_err(convert)?;
        let options = ConnectOptions::new().with_require_leader(true).with_auto_token_refresh(true);
        let options = login.iter().fold(options, |options, it| options.with_user(&it.0, &it.1));
        let client =
            Client::from_channel(etcd_client::Channel::Tonic(channel.clone()), Some(options))
                .await
                .map_err(convert)?;
        // A page can hold a thousand values of 256 KiB.
        let kv = client.kv_client().max_decoding_message_size(usize::MAX);
        let client = Arc::new(client);
        let keep_alives = Arc::new(KeepAlives::new(login, client.clone(), channel));
        let link = Self { config, client, kv, keep_alives };
        link.check_format().await?;
        Ok(link)
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.config.layout
    }

    async fn check_format(&self) -> Result<()> {
        let key = self.layout().format.as_str();
        match self.kv.clone().get(key, None).await.map_err(convert)?.kvs().first() {
            Some(pair) if pair.value() == FORMAT.to_string().as_bytes() => Ok(()),
            Some(pair) => {
                Err(Error::unknown_format("the namespace", pair.value().escape_ascii(), FORMAT))
            }
            None => {
                let absent = [Compare::version(key, CompareOp::Equal, 0)];
                self.txn(Txn::new().when(absent).and_then([TxnOp::put(
                    key,
                    FORMAT.to_string(),
                    None,
                )]))
                .await
                .map(drop)
            }
        }
    }

    pub(crate) async fn txn(&self, txn: Txn) -> Result<TxnResponse> {
        self.kv.clone().txn(txn).await.map_err(convert)
    }

    /// The entry that each get of a transaction found, with `keys` naming the gets in order.
    pub(crate) fn found(&self, response: &TxnResponse, keys: &[Key]) -> Result<Vec<Found>> {
        let gets = response.op_responses().into_iter().filter_map(|response| match response {
            TxnOpResponse::Get(get) => Some(get),
            _ => None,
        });
        let found = gets.zip(keys).map(|(get, key)| self.layout().decode(key, get.kvs()));
        let found = found.collect::<Result<Vec<_>>>()?;
        if found.len() == keys.len() {
            Ok(found)
        } else {
            Err(Error::internal("etcd left out the answer to a get"))
        }
    }

    pub(crate) fn gets(&self, keys: &[Key]) -> Vec<TxnOp> {
        keys.iter().map(|key| self.layout().get(key)).collect()
    }

    /// One entry for each key, in order, empty ones too.
    pub(crate) async fn get(&self, keys: &[Key]) -> Result<Vec<Found>> {
        self.get_each(keys, |key| self.layout().get(key)).await
    }

    /// Like [`get`](Self::get), without the values, which may be large.
    pub(crate) async fn get_holders(&self, keys: &[Key]) -> Result<Vec<Found>> {
        self.get_each(keys, |key| TxnOp::get(self.layout().holder(key), None)).await
    }

    async fn get_each(&self, keys: &[Key], get: impl Fn(&Key) -> TxnOp) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for keys in keys.chunks(TXN_OPERATIONS) {
            let gets: Vec<TxnOp> = keys.iter().map(&get).collect();
            found.extend(self.found(&self.txn(Txn::new().and_then(gets)).await?, keys)?);
        }
        Ok(found)
    }

    /// The entry with its holder's `until`, to the second, by this host's clock.
    pub(crate) async fn with_expiry(&self, Found { mut entry, held }: Found) -> Result<Entry> {
        if let (Some(holder), Some(held)) = (&mut entry.holder, held) {
            let left = self
                .client
                .lease_client()
                .time_to_live(held.etcd_lease, None)
                .await
                .map_err(convert)?
                .ttl();
            let left = Duration::from_secs(u64::try_from(left + 1).unwrap_or(0));
            holder.until = later(SystemClock::new().wall(), left);
        }
        Ok(entry)
    }

    pub(crate) async fn all_with_expiry(&self, found: Vec<Found>) -> Result<Vec<Entry>> {
        stream::iter(found).map(|found| self.with_expiry(found)).buffered(64).try_collect().await
    }

    pub(crate) async fn grant(&self, seconds: i64) -> Result<i64> {
        Ok(self.client.lease_client().grant(seconds, None).await.map_err(convert)?.id())
    }

    /// Removes an etcd lease that no key is on. If this fails, it expires.
    pub(crate) async fn discard(&self, etcd_lease: i64) {
        let _ = self.client.lease_client().revoke(etcd_lease).await;
    }
}

pub(crate) fn revision(response: &TxnResponse) -> i64 {
    response.header().map_or(0, |header| header.revision())
}
