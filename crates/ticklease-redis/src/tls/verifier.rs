//! Decides whether to trust a server.

use rustls::{
    DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime},
    server::ParsedCertificate,
};

use super::certificate::{Leaf, OnOriginal};

/// What is checked of a server's certificate. Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Check {
    Nothing,
    /// Its chain, dates and purpose, which is all that redis-cli checks.
    Issuer,
    /// That it is for this host, if it names any. Those that Redis's own script makes name none.
    NameIfAny,
    Name,
}

#[derive(Debug)]
pub(super) struct Verifier {
    pub(super) roots: RootCertStore,
    pub(super) check: Check,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check == Check::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let leaf = Leaf::new(certificate);
        let parsed = ParsedCertificate::try_from(&leaf.readable)?;
        let all: Vec<_> = self.algorithms.all.iter().map(|it| OnOriginal(&leaf, *it)).collect();
        let all: Vec<_> = all.iter().map(|it| it as &dyn SignatureVerificationAlgorithm).collect();
        verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, &all)?;
        if self.check == Check::Name || (self.check == Check::NameIfAny && leaf.has_names) {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, &Leaf::new(certificate).readable, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, &Leaf::new(certificate).readable, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
