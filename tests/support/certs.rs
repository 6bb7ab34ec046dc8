//! Certificates for 127.0.0.1, made once.

use std::{fs, sync::LazyLock};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair,
};

use super::process::scratch;

/// Paths of PEM files. One certificate serves for servers and clients.
pub struct Certs {
    pub ca: String,
    pub wrong_ca: String,
    pub cert: String,
    pub key: String,
    pub cert_and_key: String,
}

pub static CERTS: LazyLock<Certs> = LazyLock::new(another_set);

/// With authorities and keys of its own.
pub fn another_set() -> Certs {
    let authority = |name| {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    };
    let (ca, key) = (authority("tests"), KeyPair::generate().unwrap());
    let mut params = CertificateParams::new(["127.0.0.1".into(), "localhost".into()]).unwrap();
    params.extended_key_usages =
        vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    let cert = params.signed_by(&key, &ca).unwrap().pem();

    let folder = scratch();
    let file = |name: &str, pem: String| {
        fs::write(folder.join(name), pem).unwrap();
        folder.join(name).display().to_string()
    };
    Certs {
        ca: file("ca.pem", ca.pem()),
        wrong_ca: file("wrong-ca.pem", authority("strangers").pem()),
        cert_and_key: file("both.pem", cert.clone() + &key.serialize_pem()),
        cert: file("cert.pem", cert),
        key: file("key.pem", key.serialize_pem()),
    }
}
