//! TLS, with the options of redis-cli.

mod certificate;
mod verifier;

use std::{fmt::Display, path::PathBuf, sync::Arc};

use rustls::{
    ClientConfig, RootCertStore,
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use ticklease_core::{
    Error, Finding, Result,
    kit::{Host, TlsFiles, TlsPaths, Url},
};
use tokio_rustls::TlsConnector;

use self::{
    certificate::{Leaf, is_in_date},
    verifier::{Check, Verifier},
};
use crate::spellings::{has_tls, take_flag};

#[derive(Clone)]
pub(crate) struct Tls {
    paths: TlsPaths,
    ca_folder: Option<PathBuf>,
    /// Replaces the host's name, in the handshake and in the check of the certificate.
    sni: Option<ServerName<'static>>,
    check: Check,
}

impl Tls {
    /// Removes the options for TLS. `None` if the scheme has none.
    pub(crate) fn take(url: &mut Url) -> Result<Option<Self>> {
        let check = match (take_flag(url, "insecure")?, take_flag(url, "ssl_check_hostname")?) {
            (Some(true), _) => Check::Nothing,
            (_, Some(false)) => Check::Issuer,
            (_, Some(true)) => Check::Name,
            (_, None) => Check::NameIfAny,
        };
        let ca_folder = url.take("cacertdir").map(PathBuf::from);
        let sni = url.take("sni").map(server_name).transpose()?;
        match url.take_tls_paths(has_tls(url))? {
            Some(paths) => Ok(Some(Self { paths, ca_folder, sni, check })),
            None if check == Check::NameIfAny && ca_folder.is_none() && sni.is_none() => Ok(None),
            None => Err(Error::invalid(
                "the URL has an option for TLS, but its scheme has no TLS; add an s to the scheme's first word",
            )),
        }
    }

    pub(crate) fn finding(&self) -> Option<Finding> {
        (self.check == Check::Nothing).then(|| {
            Finding::warning(
                "tls",
                "the server's certificate is not checked, so whoever is on the way can pose as the server",
                "name its authority with cacert, and drop insecure or ssl_cert_reqs=none",
            )
        })
    }

    /// The settings for one connection, from the files as they are now.
    pub(crate) async fn connector(
        &self,
        host: &Host,
    ) -> Result<(TlsConnector, ServerName<'static>)> {
        let name = self.sni.clone().map_or_else(|| server_name(host.name.clone()), Ok)?;
        let tls = self.clone();
        let config = self.paths.load(move |files| tls.config(files)).await?;
        Ok((Arc::new(config).into(), name))
    }

    fn config(&self, files: TlsFiles) -> Result<ClientConfig> {
        let provider = CryptoProvider::get_default().cloned();
        let provider = provider.unwrap_or_else(|| Arc::new(aws_lc_rs::default_provider()));
        let is_private = files.ca.is_some() || self.ca_folder.is_some();
        let verifier = Verifier {
            roots: self.roots(files.ca)?,
            // Only an authority that the URL names may vouch for a certificate without a name.
            check: match self.check {
                Check::NameIfAny if !is_private => Check::Name,
                check => check,
            },
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|cause| Error::internal(format!("cannot set up TLS: {cause}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match files.identity {
            Some((cert, key)) => {
                builder.with_client_cert_resolver(Arc::new(identity(&cert, &key, &provider)?))
            }
            None => builder.with_no_client_auth(),
        })
    }

    fn roots(&self, ca: Option<Vec<u8>>) -> Result<RootCertStore> {
        let mut found = match (&self.ca_folder, &ca) {
            _ if self.check == Check::Nothing => Vec::new(),
            (Some(folder), _) => {
                let found = rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs;
                if found.is_empty() && ca.is_none() {
                    return Err(unusable("cacertdir", "no certificate can be read there"));
                }
                found
            }
            (None, Some(_)) => Vec::new(),
            (None, None) => rustls_native_certs::load_native_certs().certs,
        };
        if let Some(pem) = ca {
            found.extend(certificates("cacert", &pem)?);
        }
        // OpenSSL heeds an authority's own dates, and rustls does not.
        let now = UnixTime::now();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(found.into_iter().filter(|root| is_in_date(root, now)));
        Ok(roots)
    }
}

fn identity(cert: &[u8], key: &[u8], provider: &CryptoProvider) -> Result<SingleCertAndKey> {
    let chain = certificates("cert", cert)?;
    // The parser's error can quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(key)
        .map_err(|_| unusable("key", "it holds no PEM key without a passphrase"))?;
    // rustls compares the key with the certificate, and for that must be able to read it.
    let readable = chain.iter().take(1).map(|cert| Leaf::new(cert).readable).collect();
    let mut identity = CertifiedKey::from_der(readable, key, provider)
        .map_err(|cause| unusable("cert and key", cause))?;
    identity.cert = chain;
    Ok(identity.into())
}

fn certificates(option: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
    let found = found.filter(|found| !found.is_empty());
    found.ok_or_else(|| unusable(option, "it holds no PEM certificate, or a damaged one"))
}

fn server_name(name: String) -> Result<ServerName<'static>> {
    name.try_into().map_err(|_| Error::invalid("the URL's host or sni is no valid name for TLS"))
}

fn unusable(option: &str, why: impl Display) -> Error {
    Error::invalid(format!("cannot use {option}: {why}; check the URL and its certificates"))
}
