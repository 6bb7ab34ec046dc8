use std::{fmt, sync::Arc, time::Duration};

use async_trait::async_trait;

use crate::{
    Coordinator, Credentials, Error, ErrorKind, Namespace, PoolTarget, Result,
    text::quoted,
    url::{Url, split_scheme},
};

/// Where to connect. Its `Debug` output leaves the URL out.
#[derive(Clone)]
#[non_exhaustive]
pub struct Target {
    url: String,
    /// The namespace that the coordinator serves.
    pub namespace: Namespace,
    /// How long the client waits for one call. It enforces that itself; a backend needs the
    /// figure only to set its driver's timeouts and to share it out among endpoints.
    pub timeout: Duration,
    /// Those that were given apart from the URL. They replace the URL's own.
    pub credentials: Credentials,
}

impl Target {
    /// A target from its parts. Space around the URL is dropped.
    pub fn new(url: &str, namespace: Namespace, timeout: Duration) -> Self {
        Self { url: url.trim().into(), namespace, timeout, credentials: Credentials::default() }
    }

    /// The URL, which may hold a password: never put it in a message.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The URL's scheme in lower case, without a leading `jdbc:`.
    pub fn scheme(&self) -> Option<String> {
        split_scheme(&self.url).map(|(scheme, _)| scheme)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Target").field("namespace", &self.namespace).finish_non_exhaustive()
    }
}

/// Opens coordinators on one kind of store.
#[async_trait]
pub trait Backend: Send + Sync + 'static {
    /// The URL schemes that it serves, in lower case. The first is the backend's name.
    fn schemes(&self) -> &[&str];

    /// Whether it also serves this target, whose scheme no backend lists.
    fn accepts(&self, target: &Target) -> bool {
        let _ = target;
        false
    }

    /// Names the store for people, without a password, or says what is wrong with the URL.
    fn describe(&self, target: &Target) -> Result<String> {
        Ok(Url::parse(target.url())?.to_string())
    }

    /// Connects, and fails if the store cannot be used.
    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>>;

    /// Whether it can work through the service's own pool, on a server that gives this answer to
    /// `select version()`.
    fn accepts_pool(&self, version: &str) -> bool {
        let _ = version;
        false
    }

    /// Like [`open`](Self::open), through a pool that it [accepts](Self::accepts_pool).
    async fn open_pool(&self, target: &PoolTarget) -> Result<Arc<dyn Coordinator>> {
        let _ = target;
        Err(Error::new(ErrorKind::Unsupported, "this kind of store takes a URL, and no pool"))
    }

    /// What an administrator runs to prepare the store, if it needs preparing.
    fn schema(&self, target: &Target) -> Result<Option<String>> {
        let _ = target;
        Ok(None)
    }
}

/// Maps URL schemes to backends. It holds only what was added to it.
#[derive(Clone, Default)]
pub struct Registry {
    backends: Vec<Arc<dyn Backend>>,
}

impl Registry {
    /// A registry with no backend.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a backend. It takes over any scheme that it shares with an earlier one.
    #[must_use]
    pub fn with(mut self, backend: impl Backend) -> Self {
        self.backends.push(Arc::new(backend));
        self
    }

    /// The backend for a pool whose server gives this answer to `select version()`.
    pub fn backend_for_pool(&self, version: &str) -> Result<&dyn Backend> {
        let found = self.backends.iter().rev().find(|backend| backend.accepts_pool(version));
        found.map(Arc::as_ref).ok_or_else(|| {
            let problem = format!("no backend takes a pool for the server {}", quoted(version));
            Error::new(ErrorKind::Unsupported, format!("{problem}; give a URL, one of {self:?}"))
        })
    }

    /// The backend that serves `target`. There is no fallback.
    pub fn backend(&self, target: &Target) -> Result<&dyn Backend> {
        let scheme = target.scheme();
        let newest_first = || self.backends.iter().rev().map(Arc::as_ref);
        let listed = |backend: &&dyn Backend| {
            scheme.as_deref().is_some_and(|scheme| backend.schemes().contains(&scheme))
        };
        newest_first()
            .find(listed)
            .or_else(|| newest_first().find(|backend| backend.accepts(target)))
            .ok_or_else(|| {
                // Without `://` the text before the colon may be a user's name, so it is not shown.
                let problem = match scheme {
                    Some(scheme) if target.url().contains("://") => {
                        format!("unknown URL scheme {}", quoted(&scheme))
                    }
                    _ if target.url().is_empty() => "the URL is empty".into(),
                    _ => "the URL does not start with a scheme".into(),
                };
                Error::new(
                    ErrorKind::InvalidArgument,
                    format!("{problem}; this build has {self:?}"),
                )
            })
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.backends.iter().filter_map(|backend| backend.schemes().first());
        let names: Vec<_> = names.map(|name| format!("{name}://")).collect();
        if names.is_empty() { f.write_str("no backend") } else { f.write_str(&names.join(", ")) }
    }
}
