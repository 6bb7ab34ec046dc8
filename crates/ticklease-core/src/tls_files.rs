//! The certificates and the key that a URL names.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use crate::{
    Error, Result,
    blocking::run_blocking,
    url::{Url, bad},
};

/// The PEM files that a URL names.
#[derive(Clone)]
#[non_exhaustive]
pub struct TlsFiles {
    /// The authorities to trust in place of the system's.
    pub ca: Option<Vec<u8>>,
    /// The client's certificate and its key.
    pub identity: Option<(Vec<u8>, Vec<u8>)>,
}

/// Where the [`TlsFiles`] are.
#[derive(Debug, Clone)]
pub struct TlsPaths {
    ca: Option<String>,
    identity: Option<(String, String)>,
    has_loaded: Arc<AtomicBool>,
}

impl TlsPaths {
    /// Reads the files as they are now, and makes a driver's settings of them on a thread that may
    /// block. Call this for each new connection, so that the files can be replaced.
    ///
    /// After one success a failure is transient: the files may be in the middle of being replaced.
    pub async fn load<T: Send + 'static>(
        &self,
        build: impl FnOnce(TlsFiles) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let paths = self.clone();
        let loaded = run_blocking(move || build(paths.read()?)).await;
        match self.has_loaded.fetch_or(loaded.is_ok(), Ordering::Relaxed) {
            true => loaded.map_err(|error| Error::unavailable(error.message())),
            false => loaded,
        }
    }

    fn read(&self) -> Result<TlsFiles> {
        let read = |name: &str, path: &String| {
            std::fs::read(path)
                .map_err(|cause| Error::invalid(format!("cannot read {name} {path:?}: {cause}")))
        };
        let ca = self.ca.as_ref().map(|path| read("cacert", path)).transpose()?;
        let identity = match &self.identity {
            Some((cert, key)) => Some((read("cert", cert)?, read("key", key)?)),
            None => None,
        };
        Ok(TlsFiles { ca, identity })
    }
}

impl Url {
    /// Removes the options `cacert`, `cert` and `key`, and reads nothing yet.
    /// `None` unless `tls` is on; giving them is then an error.
    pub fn take_tls_paths(&mut self, tls: bool) -> Result<Option<TlsPaths>> {
        let ca = self.take("cacert");
        let identity = match (self.take("cert"), self.take("key")) {
            (Some(cert), Some(key)) => Some((cert, key)),
            (None, None) => None,
            _ => return Err(bad("needs both cert and key, or neither")),
        };
        if !tls && (ca.is_some() || identity.is_some()) {
            return Err(bad(
                "names certificates, but its scheme has no TLS; add an s to the scheme's first word",
            ));
        }
        Ok(tls.then(|| TlsPaths { ca, identity, has_loaded: Arc::default() }))
    }

    /// Like [`take_tls_paths`](Self::take_tls_paths), and reads the files once.
    pub fn take_tls(&mut self, tls: bool) -> Result<Option<TlsFiles>> {
        self.take_tls_paths(tls)?.map(|paths| paths.read()).transpose()
    }
}
