//! What one connection trusts, and who it says it is.

use std::{fmt::Display, fs, path::Path, sync::Arc};

use http::HeaderValue;
use rustls::{
    ClientConfig, RootCertStore,
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use ticklease_core::{Error, Result};

#[derive(Clone, Default)]
pub(crate) struct Identity {
    pub(crate) token: Option<String>,
    /// A client certificate and its key, in PEM.
    pub(crate) certificate: Option<(Vec<u8>, Vec<u8>)>,
}

#[derive(Default)]
pub(crate) struct Login {
    /// The authorities to trust in place of the system's, in PEM.
    pub(crate) authorities: Option<Vec<u8>>,
    /// The name that the server's certificate must have, if it is not the address's.
    pub(crate) server_name: Option<String>,
    pub(crate) identity: Identity,
}

impl Login {
    /// From the folder that Kubernetes mounts in a pod.
    pub(crate) fn of_service_account(folder: &Path) -> Result<Self> {
        let token = read_text("the service account's token", &folder.join("token"))?;
        Ok(Self {
            authorities: Some(read("the cluster's authority", &folder.join("ca.crt"))?),
            server_name: None,
            identity: Identity { token: Some(token), certificate: None },
        })
    }

    pub(crate) fn authorization(&self) -> Result<Option<HeaderValue>> {
        let Some(token) = &self.identity.token else { return Ok(None) };
        let header = HeaderValue::try_from(format!("Bearer {}", token.trim())).ok();
        let mut header = header
            .filter(|_| !token.trim().is_empty())
            .ok_or_else(|| unusable("the token", "it is empty, or not one line"))?;
        header.set_sensitive(true);
        Ok(Some(header))
    }

    /// It may read the system's authorities, and so block.
    pub(crate) fn tls(&self) -> Result<ClientConfig> {
        let provider = CryptoProvider::get_default().cloned();
        let provider = provider.unwrap_or_else(|| Arc::new(aws_lc_rs::default_provider()));
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.authorities {
            Some(pem) => certificates("the cluster's authority", pem)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|cause| Error::internal(format!("cannot set up TLS: {cause}")))?
            .with_root_certificates(roots);
        let Some((chain, key)) = &self.identity.certificate else {
            return Ok(builder.with_no_client_auth());
        };
        // The parser's error can quote a line of the key.
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| unusable("the client's key", "it is no PEM key without a passphrase"))?;
        let key = provider.key_provider.load_private_key(key);
        let key = key.map_err(|cause| unusable("the client's key", cause))?;
        // Left unparsed, since rustls cannot read the X.509 v1 certificates that Kubernetes accepts.
        let certified = CertifiedKey::new(certificates("the client's certificate", chain)?, key);
        Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(certified))))
    }
}

fn certificates(what: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
    let found = found.filter(|found| !found.is_empty());
    found.ok_or_else(|| unusable(what, "it holds no PEM certificate, or a damaged one"))
}

pub(crate) fn read(what: &str, path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|cause| unusable(format_args!("{what}, {path:?}"), cause))
}

/// Without a byte-order mark.
pub(crate) fn read_text(what: &str, path: &Path) -> Result<String> {
    let text = String::from_utf8(read(what, path)?);
    let text = text.map_err(|_| unusable(format_args!("{what}, {path:?}"), "it is not UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub(crate) fn unusable(what: impl Display, why: impl Display) -> Error {
    Error::invalid(format!("cannot use {what}: {why}; check the service account or the kubeconfig"))
}
