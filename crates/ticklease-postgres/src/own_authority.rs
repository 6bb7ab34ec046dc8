//! Recognises a server whose certificate is itself in the root file, and is marked as an authority.
//!
//! `openssl req -x509` makes those. libpq takes them, and the driver cannot check them. So this
//! looks at the certificate on a connection of its own, which catches a wrong file or a wrong
//! server. It does not protect the driver's connection, and so serves only `sslmode=require`.

use std::{io, sync::Arc};

use rustls::{
    ClientConfig, DigitallySignedStruct, Error, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{
        WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
    },
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;

use crate::address::Address;

/// The protocol's `SSLRequest`: a length of 8, and its code.
const ASK_FOR_TLS: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

/// Succeeds if the server has the key of one of the certificates in `roots`.
pub(crate) async fn check(address: &Address, roots: &[u8]) -> io::Result<()> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = OneOf {
        certificates: CertificateDer::pem_slice_iter(roots).flatten().collect(),
        algorithms: provider.signature_verification_algorithms,
    };
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(io::Error::other)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    let name = ServerName::try_from(address.host.clone()).map_err(io::Error::other)?;
    let host = address.ip.map_or_else(|| address.host.clone(), |ip| ip.to_string());

    let mut socket = TcpStream::connect((host, address.port)).await?;
    socket.write_all(&ASK_FOR_TLS).await?;
    socket.read_u8().await?;
    let mut stream = TlsConnector::from(Arc::new(config)).connect(name, socket).await?;
    let _ = stream.shutdown().await;
    Ok(())
}

#[derive(Debug)]
struct OneOf {
    certificates: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for OneOf {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _intermediates: &[CertificateDer<'_>],
        _name: &ServerName<'_>,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let is_listed = self.certificates.contains(certificate);
        let unknown = rustls::CertificateError::UnknownIssuer;
        is_listed.then(ServerCertVerified::assertion).ok_or(unknown.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
