use std::{fmt, sync::Arc, time::Duration};

use ticklease_core::{
    Clock, Error, Namespace, Registry, Result, SystemClock, Target, kit::check_name, limits,
};
use tokio::runtime::Handle;

use crate::{
    Client, Entropy,
    env::{Env, SystemEntropy},
    lease::{Shared, check_span},
    renewal_runtime,
    store::{DEFAULT_TIMEOUT, Store, guarded},
};

/// The settings of a [`Client`]. Its `Debug` output leaves the URL out.
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    url: String,
    namespace: Option<String>,
    owner: Option<String>,
    timeout: Duration,
    registry: Option<Registry>,
    env: Env,
    has_own_clock: bool,
    renewal_runtime: Option<Handle>,
}

/// Connects to the store at `url`, in `namespace`. [`Client::builder`] has the other settings.
pub async fn connect(url: &str, namespace: &str) -> Result<Client> {
    Client::builder(url).namespace(namespace).connect().await
}

impl Client {
    /// Starts on the settings of a client for the store at `url`.
    pub fn builder(url: &str) -> ClientBuilder {
        let env = Env::new(Arc::new(SystemClock::new()), Arc::new(SystemEntropy));
        ClientBuilder {
            url: url.into(),
            namespace: None,
            owner: None,
            timeout: DEFAULT_TIMEOUT,
            registry: None,
            env,
            has_own_clock: false,
            renewal_runtime: None,
        }
    }
}

impl ClientBuilder {
    /// Keeps this service's keys apart from those of others. The default is `default`.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.namespace = Some(namespace.into());
        self
    }

    /// Names this client in `status` and in skips. It decides nothing. The default is `host:pid`.
    pub fn owner(mut self, owner: impl Into<String>) -> Self {
        self.owner = Some(owner.into());
        self
    }

    /// How long to wait for the store, when connecting and in each call. The default is 5 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The backends to choose from. The default is [`registry()`](crate::registry).
    pub fn registry(mut self, registry: Registry) -> Self {
        self.registry = Some(registry);
        self
    }

    /// Where leases are renewed. The default is a thread that the process's clients share and that
    /// does nothing else, so that no work of the program's can delay a renewal.
    pub fn renewal_runtime(mut self, runtime: Handle) -> Self {
        self.renewal_runtime = Some(runtime);
        self
    }

    /// Replaces the host's clocks, for tests. Leases are then renewed on the runtime that
    /// connects, whose time may be paused.
    pub fn clock(mut self, clock: impl Clock) -> Self {
        (self.env.clock, self.has_own_clock) = (Arc::new(clock), true);
        self
    }

    /// Replaces the host's randomness, for simulations.
    pub fn entropy(mut self, entropy: impl Entropy) -> Self {
        self.env.entropy = Arc::new(entropy);
        self
    }

    /// Connects, and fails within the timeout if the store cannot be used.
    pub async fn connect(self) -> Result<Client> {
        let runtime = Handle::try_current().map_err(|_| {
            Error::invalid("ticklease needs a tokio runtime; connect from inside one")
        })?;
        let namespace =
            self.namespace.as_deref().map(Namespace::new).transpose()?.unwrap_or_default();
        let owner = self.owner.unwrap_or_else(|| {
            format!("{}:{}", gethostname::gethostname().to_string_lossy(), std::process::id())
        });
        check_name("owner", &owner, limits::TEXT_BYTES)?;
        check_span("timeout", self.timeout)?;

        let target = Target::new(&self.url, namespace.clone(), self.timeout);
        let registry = self.registry.unwrap_or_else(crate::registry);
        let backend = registry.backend(&target)?;
        let description = backend.describe(&target)?;
        let renewals = match self.renewal_runtime {
            Some(chosen) => chosen,
            None if self.has_own_clock => runtime.clone(),
            None => renewal_runtime::shared()?,
        };
        let opened = tokio::time::timeout(self.timeout, guarded(|| backend.open(&target))).await;
        let coordinator = opened
            .unwrap_or_else(|_| Err(Error::silent(self.timeout)))
            .map_err(|e| e.context(&description))?;
        tracing::debug!(store = description, namespace = namespace.as_str(), "connected");
        let mut env = self.env;
        if let Some(clock) = coordinator.manual_clock() {
            (env.clock, env.manual) = (clock.clone(), Some(clock));
        }
        let store = Store::new(coordinator, description, self.timeout, env);
        Ok(Client(Shared::start(store, namespace, owner.into(), [runtime, renewals])))
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").field("namespace", &self.namespace).finish_non_exhaustive()
    }
}
