use std::{
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::future::join_all;
use ticklease::{Attempt, ClientBuilder, Error, Result};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::{
    Call, Lease, Options, Pending, Value, engine::engine, fork, lock, log, process::PerProcess,
};

/// Every client that has connected in this process.
static CLIENTS: PerProcess<Mutex<Vec<Weak<Inner>>>> = PerProcess::new();

/// A client that connects again in a forked child, on its first call there.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    builder: ClientBuilder,
    owner: Option<String>,
    /// The fork generation that made it.
    born: u64,
    closed: AtomicBool,
    /// Pins that a garbage collector found unfinished. They last until the client closes.
    strays: PerProcess<Mutex<Vec<Arc<ticklease::Pin>>>>,
    connection: PerProcess<OnceCell<ticklease::Client>>,
    closing: PerProcess<CancellationToken>,
}

fn connected() -> Vec<ticklease::Client> {
    let clients = CLIENTS.get().map(|clients| lock(clients).clone()).unwrap_or_default();
    clients.iter().filter_map(|client| Client(client.upgrade()?).here().cloned()).collect()
}

/// For the process's exit: frees idle leases, and leaves those under running work to expire.
pub fn close_all() {
    let clients = connected();
    if !clients.is_empty() {
        let close = async move {
            join_all(clients.iter().map(|client| client.close_within(Duration::from_millis(300))))
                .await;
            Ok(())
        };
        if let Ok(Pending::Running(closing)) = Call::unit(close).start(None) {
            closing.wait_for(Duration::from_secs(3));
        }
    }
    log::end_bursts();
}

/// Something made from a client, and made again in a forked child.
pub(crate) struct Derived<T> {
    pub(crate) client: Client,
    make: Box<Make<T>>,
    made: PerProcess<OnceCell<T>>,
}

type Make<T> = dyn Fn(&ticklease::Client) -> Result<T> + Send + Sync;

impl<T: Clone> Derived<T> {
    /// Makes it at once if this process is connected, so that bad options fail here.
    pub(crate) fn new(
        client: &Client,
        make: impl Fn(&ticklease::Client) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let made = OnceCell::new_with(client.here().map(&make).transpose()?);
        Ok(Arc::new(Self {
            client: client.clone(),
            make: Box::new(make),
            made: PerProcess::with(made),
        }))
    }

    pub(crate) fn here(&self) -> Option<&T> {
        self.made.get()?.get()
    }

    pub(crate) async fn get(self: Arc<Self>) -> Result<T> {
        let client = self.client.clone().get().await?;
        self.made.get_or_default().get_or_try_init(async || (self.make)(&client)).await.cloned()
    }
}

impl Client {
    /// Connects. The options are `namespace`, `owner` and `timeout`.
    pub fn connect(url: &str, options: Options) -> Result<Call> {
        let (builder, owner) = options.client(url)?;
        let (closed, connection, closing) =
            (AtomicBool::new(false), PerProcess::new(), PerProcess::new());
        let client = Self(Arc::new(Inner {
            builder,
            owner,
            born: fork::generation(),
            closed,
            strays: PerProcess::new(),
            connection,
            closing,
        }));
        Ok(Call::new(async move { client.clone().get().await.map(|_| Value::Client(client)) }))
    }

    fn here(&self) -> Option<&ticklease::Client> {
        self.0.connection.get()?.get()
    }

    pub(crate) async fn get(self) -> Result<ticklease::Client> {
        self.check_open()?;
        match self.here() {
            Some(client) => Ok(client.clone()),
            // Boxed, so that the rare path does not make every call's future large.
            None => Box::pin(self.connect_here()).await,
        }
    }

    pub(crate) fn is_local(&self) -> bool {
        self.here().is_some_and(|client| client.store().starts_with("memory:"))
    }

    pub(crate) fn keep_pinned(&self, pin: Arc<ticklease::Pin>) {
        let mut strays = lock(self.0.strays.get_or_default());
        strays.retain(|pin| pin.is_held());
        strays.push(pin);
    }

    fn check_open(&self) -> Result<()> {
        if self.0.closed.load(Ordering::Acquire) { Err(Error::closed()) } else { Ok(()) }
    }

    async fn connect_here(&self) -> Result<ticklease::Client> {
        let connect = async || {
            let child = if self.0.born == fork::generation() {
                String::new()
            } else {
                format!(":{}", std::process::id())
            };
            let owner = self.0.owner.iter().map(|owner| format!("{owner}{child}"));
            let builder = self.0.builder.clone().renewal_runtime(engine()?.renewals());
            let client = owner.fold(builder, ClientBuilder::owner).connect().await?;
            self.check_open()?;
            let mut clients = lock(CLIENTS.get_or_default());
            clients.retain(|client| client.strong_count() > 0);
            clients.push(Arc::downgrade(&self.0));
            Ok(client)
        };
        self.0.connection.get_or_default().get_or_try_init(connect).await.cloned()
    }

    /// A token that closing the client cancels.
    pub(crate) fn stop_token(&self) -> CancellationToken {
        self.0.closing.get_or_default().child_token()
    }

    /// The `store`, `namespace`, `owner` and `metrics`, as JSON.
    pub fn info(&self) -> Call {
        let client = self.clone().get();
        Call::json(async move {
            let client = client.await?;
            Ok(
                serde_json::json!({ "store": client.store(), "namespace": client.namespace(), "owner": client.owner(), "metrics": client.metrics() }),
            )
        })
    }

    /// Closes the client in this process.
    pub fn close(&self) -> Call {
        let client = self.clone();
        let close = async move {
            client.0.closed.store(true, Ordering::Release);
            client.0.closing.get_or_default().cancel();
            let closed =
                if let Some(client) = client.here() { client.close().await } else { Ok(()) };
            log::end_bursts();
            closed
        };
        Call::unit(close).insistent()
    }

    /// Gives a lease or a skip.
    pub fn try_acquire(&self, keys: Vec<String>, options: Options) -> Result<Call> {
        let (client, options) = (self.clone(), options.lease()?);
        Ok(Call::new(async move {
            Ok(match client.clone().get().await?.try_acquire(keys, &options).await? {
                Attempt::Granted(lease) => Value::Lease(Lease::plain(lease, client)),
                Attempt::Skipped(skip) => Value::Skip(skip),
            })
        })
        .local(self.is_local()))
    }

    /// Gives a lease. It waits for ever unless the options have a `wait`.
    pub fn acquire(&self, keys: Vec<String>, mut options: Options) -> Result<Call> {
        let (client, wait, options) =
            (self.clone(), options.take_duration("wait")?, options.lease()?);
        Ok(Call::new(async move {
            let lease = client.clone().get().await?.acquire(keys, wait, &options).await?;
            Ok(Value::Lease(Lease::plain(lease, client)))
        })
        .local(self.is_local()))
    }

    /// Renews a detached lease.
    pub fn renew(&self, token: String, ttl: Option<Duration>) -> Call {
        let client = self.clone().get();
        Call::unit(async move { client.await?.renew(&token, ttl).await })
    }

    /// Releases a detached lease, and gives whether it was held.
    pub fn release(&self, token: String) -> Call {
        let client = self.clone().get();
        Call::flag(async move { client.await?.release(&token).await }).insistent()
    }

    /// Gives the revoked holder, or null.
    pub fn revoke(&self, key: String, force: bool) -> Call {
        let client = self.clone().get();
        Call::json(async move {
            if force {
                client.await?.force_revoke(&key).await
            } else {
                client.await?.revoke(&key).await
            }
        })
    }

    /// Gives a page of holders: `items`, and `next`.
    pub fn holders(&self, prefix: String, after: Option<String>, limit: usize) -> Call {
        let client = self.clone().get();
        Call::json(
            async move { client.await?.holders_page(&prefix, after.as_deref(), limit).await },
        )
    }

    /// Gives a page of job statuses: `items`, and `next`.
    pub fn jobs(&self, prefix: String, after: Option<String>, limit: usize) -> Call {
        let client = self.clone().get();
        Call::json(async move { client.await?.jobs_page(&prefix, after.as_deref(), limit).await })
    }

    /// Gives a job's status, or null.
    pub fn job_status(&self, name: String) -> Call {
        let client = self.clone().get();
        Call::json(async move { client.await?.job_status(&name).await })
    }

    /// Pauses a job.
    pub fn pause(&self, name: String) -> Call {
        let client = self.clone().get();
        Call::unit(async move { client.await?.pause(&name).await })
    }

    /// Resumes a job.
    pub fn resume(&self, name: String) -> Call {
        let client = self.clone().get();
        Call::unit(async move { client.await?.resume(&name).await })
    }

    /// Clears a job's last claim.
    pub fn forget(&self, name: String) -> Call {
        let client = self.clone().get();
        Call::unit(async move { client.await?.forget(&name).await })
    }

    /// Deletes all that is stored of a job.
    pub fn delete_job(&self, name: String) -> Call {
        let client = self.clone().get();
        Call::unit(async move { client.await?.delete_job(&name).await })
    }

    /// Gives the doctor's findings.
    pub fn doctor(&self) -> Call {
        let client = self.clone().get();
        Call::json(async move { client.await?.doctor().await })
    }
}
