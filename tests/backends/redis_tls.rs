//! A certificate is taken or refused as redis-cli does it.

use std::{fs, path::PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    SigningKey, date_time_ymd,
};

use super::redis_urls::{by_redis_cli, is_as_expected};
use crate::support::{
    process::{free_port, scratch},
    redis::Redis,
    *,
};

/// A folder with `NAME.pem` and `NAME.key` for each certificate.
struct Files(PathBuf);

struct Made {
    params: CertificateParams,
    key: KeyPair,
    /// What is sent after a certificate that this one has issued.
    chain: String,
}

#[derive(PartialEq)]
enum Version {
    V1,
    V3,
}

impl Files {
    /// A certificate for 127.0.0.1, unless `change` says otherwise. With no issuer it signs itself.
    fn make(
        &self,
        name: &str,
        issuer: Option<&Made>,
        version: Version,
        change: impl FnOnce(&mut CertificateParams),
    ) -> Made {
        let mut params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
        params.distinguished_name.push(DnType::CommonName, name);
        change(&mut params);
        let key = KeyPair::generate().unwrap();
        let (by, signer) = issuer.map_or((&params, &key), |it| (&it.params, &it.key));
        let certificate = params.signed_by(&key, &Issuer::from_params(by, signer)).unwrap();
        let own = match version {
            Version::V1 => as_version_1(certificate.der(), signer),
            Version::V3 => certificate.pem(),
        };
        let pem = own + issuer.map_or("", |it| &it.chain);
        fs::write(self.0.join(format!("{name}.pem")), &pem).unwrap();
        fs::write(self.0.join(format!("{name}.key")), key.serialize_pem()).unwrap();
        Made { params, key, chain: if issuer.is_some() { pem } else { String::new() } }
    }

    fn all() -> Self {
        use Version::{V1, V3};
        let files = Self(scratch());
        let plain = |_: &mut CertificateParams| {};
        let authority =
            |it: &mut CertificateParams| it.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let expired = |it: &mut CertificateParams| it.not_after = date_time_ymd(2020, 1, 1);
        let nameless = |it: &mut CertificateParams| it.subject_alt_names.clear();

        // This one has the name of the authority that follows, and not its key.
        let impostor = files.make("ca", None, V3, authority);
        let ca = files.make("ca", None, V3, authority);
        let middle = files.make("middle", Some(&ca), V3, authority);
        let old = files.make("old-ca", None, V3, |it| _ = (authority(it), expired(it)));
        let good = files.make("good", Some(&ca), V3, |it| it.is_ca = IsCa::ExplicitNoCa);
        files.make("other-ca", None, V3, authority);
        files.make("v1", Some(&ca), V1, plain);
        files.make("v1-expired", Some(&ca), V1, expired);
        files.make("v1-forged", Some(&impostor), V1, plain);
        files.make("v1-chained", Some(&middle), V1, plain);
        files.make("v1-by-a-server", Some(&good), V1, plain);
        files.make("v1-self", None, V1, plain);
        files.make("self", None, V3, plain);
        files.make("self-ca", None, V3, authority);
        files.make("self-ca-expired", None, V3, |it| _ = (authority(it), expired(it)));
        files.make("forged", Some(&impostor), V3, authority);
        files.make("chained", Some(&middle), V3, plain);
        files.make("by-old-ca", Some(&old), V3, plain);
        files.make("expired", Some(&ca), V3, expired);
        files.make("nameless", Some(&ca), V3, nameless);
        files.make("elsewhere", Some(&ca), V3, |it| {
            it.subject_alt_names = vec![rcgen::SanType::DnsName("cache.test".try_into().unwrap())];
        });
        files.make("for-clients", Some(&ca), V3, |it| {
            it.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        });

        let read = |name: &str| fs::read_to_string(files.0.join(name)).unwrap();
        let write = |name: &str, text: &str| fs::write(files.0.join(name), text).unwrap();
        write("bundle.pem", &(read("other-ca.pem") + &read("ca.pem")));
        write("both.pem", &(read("good.pem") + &read("good.key")));
        fs::create_dir(files.0.join("folder")).unwrap();
        // OpenSSL looks an authority up by the hash of its name, which is CN=ca.
        write("folder/56c899cd.0", &read("ca.pem"));
        files
    }
}

/// Without its version and extensions, as `openssl x509 -req` made them before OpenSSL 3.2.
fn as_version_1(der: &[u8], issuer: &KeyPair) -> String {
    let items = |der: &[u8]| {
        yasna::parse_der(der, |all| all.collect_sequence_of(|item| item.read_der())).unwrap()
    };
    let parts = items(der);
    let signed = yasna::construct_der(|out| {
        out.write_sequence(|out| {
            items(&parts[0])[1..7].iter().for_each(|it| out.next().write_der(it))
        });
    });
    let signature = issuer.sign(&signed).unwrap();
    let der = yasna::construct_der(|out| {
        out.write_sequence(|out| {
            out.next().write_der(&signed);
            out.next().write_der(&parts[1]);
            out.next().write_bitvec_bytes(&signature, 8 * signature.len());
        });
    });
    let lines: String = der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}

struct Site {
    redis: Redis,
    url: String,
    folder: String,
}

impl Site {
    fn start() -> Self {
        let (folder, port) = (Files::all().0.display().to_string(), free_port());
        let redis = Redis::start(&format!(
            "tls-port {port}\ntls-cert-file {folder}/good.pem\ntls-key-file {folder}/good.key\n\
             tls-ca-cert-file {folder}/ca.pem"
        ));
        Self { redis, url: format!("rediss://127.0.0.1:{port}/1"), folder }
    }

    /// `server` is its certificate, then `mutual` if it asks for the client's, or `1.2` for that TLS.
    fn serve(&self, server: &str) {
        let (name, mode) = server.split_once(' ').unwrap_or((server, ""));
        let (file, asks) =
            (format!("{}/{name}", self.folder), if mode == "mutual" { "yes" } else { "no" });
        let protocol = if mode == "1.2" { "TLSv1.2" } else { "TLSv1.3" };
        let set = self.redis.cli(&format!(
            "config set tls-cert-file {file}.pem tls-key-file {file}.key tls-auth-clients {asks} \
             tls-protocols {protocol}"
        ));
        assert_eq!(set, "OK", "{server}");
    }

    /// In `options`, `./` stands for the folder of the certificates.
    fn with_paths(&self, options: &str) -> String {
        options.replace("./", &format!("{}/", self.folder))
    }

    async fn connect(&self, options: &str) -> ticklease::Result<Client> {
        connect(&format!("{}?{}", self.url, self.with_paths(options))).await
    }

    async fn by_ticklease(&self, options: &str) -> Result<String, String> {
        self.connect(options).await.map(|_| String::new()).map_err(|error| error.to_string())
    }

    /// Each option is the flag of the same name.
    fn by_redis_cli(&self, options: &str) -> bool {
        let options = self.with_paths(options).replace("=true", "");
        let options = options.split('&').filter(|option| !option.is_empty());
        let words = |option: &str| process::words(&format!("--{}", option.replace('=', " ")));
        by_redis_cli(&self.url, &options.flat_map(words).collect::<Vec<_>>()).is_some()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_certificate_is_taken_or_refused_as_by_redis_cli() {
    let site = Site::start();
    let taken = |server, options| (server, options, true, Ok(""));
    let refused = |server, options, words| (server, options, false, Err(words));
    let mut wrong = Vec::new();
    for (server, options, theirs, ours) in [
        taken("good", "cacert=./ca.pem"),
        taken("good 1.2", "cacert=./ca.pem"),
        taken("good", "cacert=./bundle.pem"),
        taken("good", "cacertdir=./folder"),
        taken("chained", "cacert=./ca.pem"),
        taken("nameless", "cacert=./ca.pem"),
        taken("elsewhere", "cacert=./ca.pem&sni=cache.test"),
        refused("good", "", "cacert"),
        refused("good", "cacert=./other-ca.pem", "cacert"),
        refused("good", "cacert=./good.pem", "cacert"),
        refused("good", "cacert=./good.key", "no PEM certificate"),
        refused("good", "cacert=./missing.pem", "missing.pem"),
        refused("good", "cacertdir=./missing", "cacertdir"),
        refused("expired", "cacert=./ca.pem", "expired"),
        refused("by-old-ca", "cacert=./old-ca.pem", "cacert"),
        refused("for-clients", "cacert=./ca.pem", "TLS failed"),
        refused("forged", "cacert=./ca.pem", "BadSignature"),
        taken("v1", "cacert=./ca.pem"),
        taken("v1 1.2", "cacert=./ca.pem"),
        taken("v1-chained", "cacert=./ca.pem"),
        taken("v1-self", "cacert=./v1-self.pem"),
        refused("v1", "cacert=./other-ca.pem", "cacert"),
        refused("v1-expired", "cacert=./ca.pem", "expired"),
        refused("v1-forged", "cacert=./ca.pem", "BadSignature"),
        refused("v1-by-a-server", "cacert=./ca.pem", "TLS failed"),
        taken("self", "cacert=./self.pem"),
        taken("self-ca", "cacert=./self-ca.pem"),
        refused("self-ca", "", "insecure=true"),
        refused("self-ca", "cacert=./self.pem", "cacert"),
        refused("self-ca-expired", "cacert=./self-ca-expired.pem", "expired"),
        taken("self-ca", "insecure=true"),
        taken("v1-expired", "insecure=true"),
        taken("v1-self 1.2", "insecure=true"),
        taken("elsewhere", "insecure=true&cacert=./other-ca.pem"),
        taken("good mutual", "cacert=./ca.pem&cert=./good.pem&key=./good.key"),
        taken("good mutual", "cacert=./ca.pem&cert=./both.pem&key=./both.pem"),
        taken("v1 mutual", "cacert=./ca.pem&cert=./v1.pem&key=./v1.key"),
        taken("good mutual", "insecure=true&cert=./chained.pem&key=./chained.key"),
        // The server's alert and its hanging up race, so the words differ.
        refused("good mutual", "cacert=./ca.pem", "check"),
        refused("good mutual", "cacert=./ca.pem&cert=./self.pem&key=./self.key", "check"),
        refused("good mutual", "cacert=./ca.pem&cert=./v1.pem&key=./good.key", "cert and key"),
        refused("good mutual", "cacert=./ca.pem&cert=./good.pem", "both cert and key"),
        // Known differences. redis-cli never looks at a name, so any holder of a certificate can
        // pose as the server.
        ("elsewhere", "cacert=./ca.pem", true, Err("ssl_check_hostname=false")),
        // An authority that the URL names has always been trusted, though it is no root.
        ("chained", "cacert=./middle.pem", false, Ok("")),
    ] {
        site.serve(server);
        let found = (site.by_redis_cli(options), site.by_ticklease(options).await);
        if found.0 != theirs || !is_as_expected(&found.1, ours) {
            wrong.push(format!("{server}, {options}: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_options_of_other_clients_keep_their_meaning() {
    let site = Site::start();
    let mut wrong = Vec::new();
    for (server, options, expected) in [
        // As Heroku has them written, for its self-signed certificates.
        ("self-ca", "ssl_cert_reqs=none", Ok("")),
        ("self-ca", "ssl_cert_reqs=CERT_NONE", Ok("")),
        ("self-ca", "verifyPeer=NONE", Ok("")),
        ("self-ca", "skip_verify=true", Ok("")),
        ("self-ca", "#insecure", Ok("")),
        ("self-ca", "ssl_cert_reqs=CERT_REQUIRED", Err("TLS failed")),
        ("self-ca", "ssl_cert_reqs=optional", Err("TLS failed")),
        ("self-ca", "ssl_check_hostname=false", Err("TLS failed")),
        ("self-ca", "insecure=false", Err("TLS failed")),
        ("self-ca", "insecure=perhaps", Err("true or false")),
        ("self-ca", "ssl_cert_reqs=nome", Err("required, optional or none")),
        ("elsewhere", "ssl_ca_certs=./ca.pem&ssl_check_hostname=False", Ok("")),
        ("elsewhere", "cacert=./ca.pem&verifyPeer=CA", Ok("")),
        ("nameless", "cacert=./ca.pem&ssl_check_hostname=true", Err("not valid for name")),
        ("good mutual", "ssl_ca_path=./folder&ssl_certfile=./both.pem", Ok("")),
        ("good mutual", "ssl_ca_certs=./ca.pem&ssl_certfile=./v1.pem&ssl_keyfile=./v1.key", Ok("")),
    ] {
        site.serve(server);
        let found = site.by_ticklease(options).await;
        if !is_as_expected(&found, expected) {
            wrong.push(format!("{server}, {options}: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_doctor_warns_of_unchecked_certificates_and_hears_pub_sub_over_tls() {
    let site = Site::start();
    site.serve("v1");
    for (options, warns) in [("insecure=true", true), ("cacert=./ca.pem", false)] {
        let findings = site.connect(options).await.unwrap().doctor().await.unwrap();
        assert_eq!(findings.iter().any(|it| it.check == "tls"), warns, "{findings:?}");
        assert!(findings.iter().any(|it| it.check == "wakeups" && it.cure.is_none()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_systems_authorities_vouch_only_for_a_certificate_that_names_the_host() {
    let (site, shell) = (Site::start(), cli::Shell::new(None));
    for (server, status) in [("good", 0), ("nameless", 69)] {
        site.serve(server);
        let mut command = shell.command(&format!("status --timeout 20s --url {}", site.url), "");
        command.env("SSL_CERT_FILE", site.with_paths("./ca.pem")).env_remove("SSL_CERT_DIR");
        let finished = cli::finish(command.spawn().unwrap()).await;
        assert_eq!(finished.status, status, "{finished:?}");
    }
}

#[tokio::test]
async fn tls_to_a_plain_port_names_the_scheme_to_use() {
    let redis = Redis::start("");
    let url = format!("{}?insecure=true", redis.url().replace("redis://", "rediss://"));
    let error = connect(&url).await.unwrap_err().to_string();
    assert!(error.contains("write redis:// for rediss://"), "{error}");
}
