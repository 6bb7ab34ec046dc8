//! TLS, with the certificate checked for the name that the URL gives.

use std::{fmt::Display, sync::Arc};

use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use ticklease_core::{
    Error, Result,
    kit::{Host, TlsFiles, TlsPaths, Url},
};

pub(crate) struct Tls {
    paths: TlsPaths,
    /// What every node's certificate must name, in place of that node.
    name: Option<ServerName<'static>>,
}

impl Tls {
    /// Removes the options for TLS. `None` if the scheme has none.
    pub(crate) fn take(url: &mut Url) -> Result<Option<Self>> {
        let name = url.take("tls_name").map(server_name).transpose()?;
        match url.take_tls_paths(url.scheme == "cassandras")? {
            None if name.is_some() => Err(Error::invalid(
                "the URL has tls_name, but its scheme has no TLS; use cassandras://",
            )),
            paths => Ok(paths.map(|paths| Self { paths, name })),
        }
    }

    /// The settings for a connection to `host`, from the files as they are now.
    pub(crate) async fn settings(&self, host: &Host) -> Result<Arc<ClientConfig>> {
        let name = self.name.clone().map_or_else(|| server_name(host.name.clone()), Ok)?;
        self.paths.load(|files| settings(files, name)).await.map(Arc::new)
    }
}

fn settings(files: TlsFiles, name: ServerName<'static>) -> Result<ClientConfig> {
    let (provider, mut roots) = (Arc::new(aws_lc_rs::default_provider()), RootCertStore::empty());
    roots.add_parsable_certificates(match files.ca {
        Some(pem) => certificates("cacert", &pem)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
        .build()
        .map_err(|cause| unusable("cacert, or the system's authorities", cause))?;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|cause| Error::internal(format!("cannot set up TLS: {cause}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(ForName { usual, name }));
    let Some((cert, key)) = files.identity else { return Ok(builder.with_no_client_auth()) };
    // The parser's error can quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(&key)
        .map_err(|_| unusable("key", "it holds no PEM key without a passphrase"))?;
    let identified = builder.with_client_auth_cert(certificates("cert", &cert)?, key);
    identified.map_err(|cause| unusable("cert and key", cause))
}

fn certificates(option: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
    let found = found.filter(|found| !found.is_empty());
    found.ok_or_else(|| unusable(option, "it holds no PEM certificate, or a damaged one"))
}

fn server_name(name: String) -> Result<ServerName<'static>> {
    let bad = |_| Error::invalid("the URL's host or tls_name is no valid name for TLS");
    name.try_into().map_err(bad)
}

fn unusable(option: &str, why: impl Display) -> Error {
    Error::invalid(format!("cannot use {option}: {why}; check the URL and its certificates"))
}

/// The usual checks, for `name`. The driver asks for the node's IP address, whatever its name.
#[derive(Debug)]
struct ForName {
    usual: Arc<WebPkiServerVerifier>,
    name: ServerName<'static>,
}

impl ServerCertVerifier for ForName {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _address: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        self.usual.verify_server_cert(leaf, intermediates, &self.name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, cert, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, cert, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
