//! A client's connection, which a forked child makes again.

use std::{
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::future::join_all;
use ticklease::{Client, ClientBuilder, Error, Result};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::{
    call::{Call, Json, Pending},
    fork::{self, PerProcess},
    log,
    mutex::lock,
    runtime::{InRuntime, runtime},
};

/// Every one that has connected in this process.
static CONNECTIONS: PerProcess<Mutex<Vec<Weak<Connection>>>> = PerProcess::new();

pub(crate) struct Connection {
    builder: ClientBuilder,
    owner: Option<String>,
    /// The fork generation that made it.
    born: u64,
    closed: AtomicBool,
    /// Pins that a garbage collector found unfinished. They last until the client closes.
    kept_pins: PerProcess<InRuntime<Mutex<Vec<Arc<ticklease::Pin>>>>>,
    client: PerProcess<InRuntime<OnceCell<Client>>>,
    closing: PerProcess<CancellationToken>,
}

/// For the process's exit: frees idle leases, and leaves those under running work to expire.
pub fn close_all() {
    let all = CONNECTIONS.get().map(|all| lock(all).clone()).unwrap_or_default();
    let clients: Vec<_> = all.iter().filter_map(|one| one.upgrade()?.here().cloned()).collect();
    if !clients.is_empty() {
        let close = async move {
            join_all(clients.iter().map(|client| client.close_within(Duration::from_millis(300))))
                .await;
            Ok(())
        };
        if let Ok(Pending::Running(closing)) = Call::new(close).start(None) {
            closing.wait_for(Duration::from_secs(3));
        }
    }
    log::end_bursts();
}

impl Connection {
    /// One that has not connected yet.
    pub(crate) fn new(builder: ClientBuilder, owner: Option<String>) -> Arc<Self> {
        Arc::new(Self {
            builder,
            owner,
            born: fork::generation(),
            closed: AtomicBool::new(false),
            kept_pins: PerProcess::new(),
            client: PerProcess::new(),
            closing: PerProcess::new(),
        })
    }

    fn here(&self) -> Option<&Client> {
        self.client.get()?.get()
    }

    fn check_open(&self) -> Result<()> {
        if self.closed.load(Ordering::Acquire) { Err(Error::closed()) } else { Ok(()) }
    }

    async fn connect_here(self: &Arc<Self>) -> Result<Client> {
        let connect = async || {
            let child = if self.born == fork::generation() {
                String::new()
            } else {
                format!(":{}", std::process::id())
            };
            let owner = self.owner.iter().map(|owner| format!("{owner}{child}"));
            let builder = self.builder.clone().renewal_runtime(runtime()?.renewals());
            let client = owner.fold(builder, ClientBuilder::owner).connect().await?;
            self.check_open()?;
            let mut all = lock(CONNECTIONS.get_or_default());
            all.retain(|one| one.strong_count() > 0);
            all.push(Arc::downgrade(self));
            Ok(client)
        };
        self.client.get_or_default().get_or_try_init(connect).await.cloned()
    }

    /// Whether it is connected, in this process, to a store that needs no driver.
    pub(crate) fn is_in_memory(&self) -> bool {
        self.here().is_some_and(|client| client.store().starts_with("memory:"))
    }

    pub(crate) fn keep_pinned(&self, pin: Arc<ticklease::Pin>) {
        let mut kept = lock(self.kept_pins.get_or_default());
        kept.retain(|pin| pin.is_held());
        kept.push(pin);
    }

    /// A token that closing cancels.
    pub(crate) fn stop_token(&self) -> CancellationToken {
        self.closing.get_or_default().child_token()
    }

    /// Closes it in this process.
    pub(crate) async fn close(self: Arc<Self>) -> Result<()> {
        self.closed.store(true, Ordering::Release);
        self.closing.get_or_default().cancel();
        let closed = if let Some(client) = self.here() { client.close().await } else { Ok(()) };
        log::end_bursts();
        closed
    }
}

/// Has an object of the `ticklease` crate for each process, made on its first call there.
pub(crate) trait Source: Send + Sync + 'static {
    type Object: Send;

    fn get(self: Arc<Self>) -> impl Future<Output = Result<Self::Object>> + Send;

    /// A call of `operation` on this process's object.
    fn call<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        self: &Arc<Self>,
        operation: impl FnOnce(Self::Object) -> F + Send + 'static,
    ) -> Call<T> {
        let source = self.clone();
        Call::new(async move { operation(source.get().await?).await })
    }

    /// Like [`call`](Self::call), for an operation that gives a report.
    fn report<T: serde::Serialize, F: Future<Output = Result<T>> + Send>(
        self: &Arc<Self>,
        operation: impl FnOnce(Self::Object) -> F + Send + 'static,
    ) -> Call<Json> {
        let source = self.clone();
        Call::json(async move { operation(source.get().await?).await })
    }
}

impl Source for Connection {
    type Object = Client;

    async fn get(self: Arc<Self>) -> Result<Client> {
        self.check_open()?;
        match self.here() {
            Some(client) => Ok(client.clone()),
            // Boxed, so that the rare path does not make every call's future large.
            None => Box::pin(self.connect_here()).await,
        }
    }
}

/// Something made from a client, such as a job.
pub(crate) struct Derived<T> {
    pub(crate) connection: Arc<Connection>,
    make: Box<Make<T>>,
    made: PerProcess<InRuntime<OnceCell<T>>>,
}

type Make<T> = dyn Fn(&Client) -> Result<T> + Send + Sync;

impl<T> Derived<T> {
    /// Makes it at once if this process is connected, so that bad options fail here.
    pub(crate) fn new(
        connection: &Arc<Connection>,
        make: impl Fn(&Client) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let made = OnceCell::new_with(connection.here().map(&make).transpose()?);
        let made = PerProcess::with(InRuntime::new(made));
        Ok(Arc::new(Self { connection: connection.clone(), make: Box::new(make), made }))
    }

    pub(crate) fn here(&self) -> Option<&T> {
        self.made.get()?.get()
    }
}

impl<T: Clone + Send + Sync + 'static> Source for Derived<T> {
    type Object = T;

    async fn get(self: Arc<Self>) -> Result<T> {
        let client = self.connection.clone().get().await?;
        self.made.get_or_default().get_or_try_init(async || (self.make)(&client)).await.cloned()
    }
}
