use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use ticklease_core::{
    Clock, Credentials, Error, Namespace, Password, PoolTarget, Registry, Result, SqlPool,
    SystemClock, Target, kit::check_name, limits,
};
use tokio::runtime::Handle;

use crate::{
    Client, Entropy, IntoSqlPool,
    env::{Env, SystemEntropy},
    lease::{Shared, check_span},
    opener::Opener,
    renewal_runtime,
    store::{DEFAULT_TIMEOUT, Store},
};

/// The settings of a [`Client`]. Its `Debug` output leaves the URL out.
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    url: String,
    /// Replaces the URL.
    pool: Option<Arc<dyn SqlPool>>,
    schema: Option<String>,
    user: Option<String>,
    password: Option<String>,
    password_file: Option<PathBuf>,
    is_lazy: bool,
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

/// Like [`connect`], through the service's own pool. [`Client::builder_for_pool`] says more.
pub async fn connect_pool(pool: impl IntoSqlPool, namespace: &str) -> Result<Client> {
    Client::builder_for_pool(pool).namespace(namespace).connect().await
}

impl Client {
    /// Starts on the settings of a client that works through the service's own pool, such as a
    /// `sqlx::PgPool`. It shares its jobs with clients that have a URL for the same database.
    ///
    /// The client borrows a connection for each call, and keeps one while it holds a lease. So
    /// give the pool room for one more, and close the client before the pool.
    pub fn builder_for_pool(pool: impl IntoSqlPool) -> ClientBuilder {
        ClientBuilder { pool: Some(pool.into_sql_pool()), ..Self::builder("") }
    }

    /// Starts on the settings of a client for the store at `url`.
    pub fn builder(url: &str) -> ClientBuilder {
        let env = Env::new(Arc::new(SystemClock::new()), Arc::new(SystemEntropy));
        ClientBuilder {
            url: url.into(),
            pool: None,
            schema: None,
            user: None,
            password: None,
            password_file: None,
            is_lazy: false,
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
    /// The [`timeout`](Self::timeout) of a client that sets none.
    #[doc(hidden)]
    pub const DEFAULT_TIMEOUT: Duration = DEFAULT_TIMEOUT;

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

    /// The user to log in as, in place of the URL's. It needs no percent-encoding.
    pub fn user(mut self, user: impl Into<String>) -> Self {
        self.user = Some(user.into());
        self
    }

    /// The password, in place of the URL's. It needs no percent-encoding.
    pub fn password(mut self, password: impl Into<String>) -> Self {
        self.password = Some(password.into());
        self
    }

    /// A file that holds the password, in place of the URL's. It is read again for each new
    /// connection, so the password can be replaced while the client runs.
    pub fn password_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.password_file = Some(path.into());
        self
    }

    /// For a pool: the schema that has the tables. The default is `ticklease`. A URL names its own.
    pub fn schema(mut self, schema: impl Into<String>) -> Self {
        self.schema = Some(schema.into());
        self
    }

    /// Makes [`connect`](Self::connect) check the URL and return at once, so that the service can
    /// start while its store is down. The first call connects, and so does each until one succeeds.
    pub fn lazy(mut self, lazy: bool) -> Self {
        self.is_lazy = lazy;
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

    fn credentials(&self) -> Result<Credentials> {
        if [&self.user, &self.password].into_iter().flatten().any(|text| text.contains('\0')) {
            return Err(Error::invalid("the user or the password holds a NUL"));
        }
        // An empty one is how an unset variable arrives.
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let file = self.password_file.clone().filter(|path| !path.as_os_str().is_empty());
        let mut credentials = Credentials::default();
        credentials.user = given(&self.user);
        credentials.password = Password::either("password", given(&self.password), file)?;
        Ok(credentials)
    }

    fn opener(&self, namespace: Namespace) -> Result<Opener> {
        let registry = self.registry.clone().unwrap_or_else(crate::registry);
        let credentials = self.credentials()?;
        match &self.pool {
            Some(_) if credentials.user.is_some() || credentials.password.is_some() => {
                Err(Error::invalid("a pool logs in by itself; give it the user and the password"))
            }
            Some(pool) => {
                let mut target = PoolTarget::new(pool.clone(), namespace, self.timeout);
                target.schema.clone_from(&self.schema);
                Ok(Opener::Pool(registry, target))
            }
            None if self.schema.is_some() => {
                Err(Error::invalid("schema is an option for a pool; end a URL with ?schema=NAME"))
            }
            None => {
                let mut target = Target::new(&self.url, namespace, self.timeout);
                target.credentials = credentials;
                Ok(Opener::Url(registry, target))
            }
        }
    }

    /// Connects, and fails within the timeout if the store cannot be used.
    pub async fn connect(self) -> Result<Client> {
        let runtime = Handle::try_current().map_err(|_| {
            Error::invalid("ticklease needs a tokio runtime; connect from inside one")
        })?;
        let namespace =
            self.namespace.as_deref().map(Namespace::new).transpose()?.unwrap_or_default();
        let owner = self.owner.clone().unwrap_or_else(|| {
            format!("{}:{}", gethostname::gethostname().to_string_lossy(), std::process::id())
        });
        check_name("owner", &owner, limits::TEXT_BYTES)?;
        check_span("timeout", self.timeout)?;

        let opener = self.opener(namespace.clone())?;
        let description = opener.describe()?;
        crate::namespace::warn_if_suspect(&namespace);
        let renewals = match self.renewal_runtime {
            Some(chosen) => chosen,
            None if self.has_own_clock => runtime.clone(),
            None => renewal_runtime::shared()?,
        };
        // A store in memory opens at once, and may bring the client's clock.
        let coordinator = if self.is_lazy && !description.starts_with("memory:") {
            opener.lazily(self.timeout)
        } else {
            let opened = opener.open(self.timeout).await.map_err(|e| e.context(&description))?;
            tracing::debug!(store = description, namespace = namespace.as_str(), "connected");
            opened
        };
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
