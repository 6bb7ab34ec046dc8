//! libpq's TLS settings, in terms that the driver has.
//!
//! The driver takes a mode and PEM text, and nothing of rustls. So a protection that it cannot
//! give is refused here, unless one that is as strong can stand in for it.

use std::{env, fs, io, path::PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use ticklease_core::{Error, Finding, Result};

use crate::{address::Address, error::beyond_the_driver, settings::Settings};

const MODES: [&str; 6] = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
const DEMANDS: [&str; 3] = ["disable", "prefer", "require"];
const VERSIONS: [&str; 5] = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3", ""];

#[derive(Clone)]
pub(crate) struct Tls {
    pub(crate) mode: PgSslMode,
    /// The driver has no channel binding, so `mode` is `verify-full` in its place.
    pub(crate) stands_in_for_binding: bool,
    roots: Option<Pem>,
    certificate: Option<Pem>,
    key: Option<Pem>,
    revocations: Vec<PathBuf>,
}

/// Where a certificate or a key is.
#[derive(Clone)]
enum Pem {
    /// The driver takes the text itself in a variable.
    Text(String),
    Named(PathBuf),
    /// In `~/.postgresql`.
    Default(PathBuf),
}

impl Tls {
    pub(crate) fn new(settings: &Settings, address: &Address) -> Result<Self> {
        refuse_missing_protections(settings, address)?;
        let has_system_roots = settings.get("sslrootcert").is_some_and(|it| it == "system");
        let mut mode = mode(settings, has_system_roots)?;
        let stands_in_for_binding =
            settings.choice("channel_binding", &DEMANDS)?.is_some_and(|it| it == "require");
        if stands_in_for_binding {
            if address.is_socket() || matches!(mode, PgSslMode::Disable) {
                return Err(Error::invalid(format!(
                    "{} is require, which needs TLS; a socket and sslmode=disable have none",
                    settings.name("channel_binding")
                )));
            }
            mode = PgSslMode::VerifyFull;
        }
        if address.is_socket() {
            mode = PgSslMode::Disable;
        }
        let has_only_address = address.ip.is_some() && settings.get("host").is_none();
        if has_only_address && matches!(mode, PgSslMode::VerifyFull) {
            return Err(Error::invalid(
                "the certificate cannot be checked without the server's name; give host with hostaddr",
            ));
        }
        // pgJDBC reads the root file only in the modes that ask for a check.
        let reads_roots = !has_system_roots && (!settings.is_jdbc || verifies(mode));
        let sends_certificate = settings.get("sslcertmode").is_none_or(|it| it != "disable");
        let pem = |keyword, default| Pem::new(settings, keyword, default);
        let key = if settings.is_jdbc { "postgresql.pk8" } else { "postgresql.key" };
        let lists = [settings.get("sslcrl"), settings.get("sslcrldir")];
        let mut revocations: Vec<PathBuf> = lists.into_iter().flatten().map(Into::into).collect();
        if revocations.is_empty() && !settings.is_jdbc {
            revocations.extend(in_home("root.crl"));
        }
        Ok(Self {
            mode,
            stands_in_for_binding,
            roots: pem("sslrootcert", "root.crt").filter(|_| reads_roots),
            certificate: pem("sslcert", "postgresql.crt").filter(|_| sends_certificate),
            key: pem("sslkey", key),
            revocations,
        })
    }

    pub(crate) fn is_optional(&self) -> bool {
        matches!(self.mode, PgSslMode::Disable | PgSslMode::Allow | PgSslMode::Prefer)
    }

    /// Whether the client's certificate, if there is one, was found without being asked for.
    pub(crate) fn has_default_certificate(&self) -> bool {
        matches!(self.certificate, Some(Pem::Default(_)))
    }

    pub(crate) fn without_certificate(&self) -> Self {
        Self { certificate: None, ..self.clone() }
    }

    /// What `doctor` says of a mode that protects less than it does in libpq.
    pub(crate) fn finding(&self) -> Option<Finding> {
        let checks_authority_alone = matches!(self.mode, PgSslMode::VerifyCa)
            || matches!((self.mode, &self.roots), (PgSslMode::Require, Some(Pem::Named(_))));
        checks_authority_alone.then(|| {
            Finding::warning(
                "tls",
                "the system's authorities are trusted besides sslrootcert, and the host's name is \
                 not checked, so any publicly issued certificate passes",
                "use sslmode=verify-full, or the service's own pool",
            )
        })
    }

    /// Reads the files, which blocks, and returns options that ask for TLS with them.
    pub(crate) fn apply(&self, options: PgConnectOptions) -> Result<PgConnectOptions> {
        let roots = self.read_roots()?;
        // As in libpq, a root file that exists is checked in every mode.
        let mode = match self.mode {
            PgSslMode::VerifyFull => PgSslMode::VerifyFull,
            _ if roots.is_some() => PgSslMode::VerifyCa,
            PgSslMode::Prefer => PgSslMode::Prefer,
            _ => PgSslMode::Require,
        };
        if matches!(mode, PgSslMode::VerifyCa) {
            // The driver panics if the host program has compiled in a second provider and chosen none.
            let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        }
        // Empty text takes the place of what the driver has read from PGSSLROOTCERT.
        let options = options.ssl_mode(mode).ssl_root_cert_from_pem(roots.unwrap_or_default());
        match self.read_identity()? {
            Some((chain, key)) => {
                Ok(options.ssl_client_cert_from_pem(chain).ssl_client_key_from_pem(key))
            }
            // The driver reads these itself, and cannot be told to send no certificate.
            None if ["PGSSLCERT", "PGSSLKEY"].iter().any(|name| env::var(name).is_ok()) => {
                Err(unusable(
                    "PGSSLCERT or PGSSLKEY is set, but there is no certificate to send; unset them",
                ))
            }
            None => Ok(options),
        }
    }

    pub(crate) fn read_roots(&self) -> Result<Option<Vec<u8>>> {
        let roots = read(self.roots.as_ref(), "sslrootcert")?;
        match (&roots, &self.roots, self.mode) {
            (Some(text), ..) if !contains(text, "-----BEGIN CERTIFICATE-----") => {
                Err(unusable("sslrootcert holds no certificate in PEM form"))
            }
            (Some(_), ..)
                if !self.is_optional() && self.revocations.iter().any(|it| it.exists()) =>
            {
                Err(beyond_the_driver(
                    "revoked certificates cannot be checked",
                    "do without sslcrl, sslcrldir and ~/.postgresql/root.crl",
                ))
            }
            (None, Some(Pem::Named(_)), mode) if verifies(mode) => {
                Err(unusable("the file of sslrootcert does not exist"))
            }
            // Anyone can get a certificate from the system's authorities, for a name of their own.
            (None, _, PgSslMode::VerifyCa) => Err(unusable(
                "sslmode=verify-ca needs a root certificate; give sslrootcert, or use \
                 sslmode=verify-full to trust the system's authorities",
            )),
            _ => Ok(roots),
        }
    }

    fn read_identity(&self) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let Some(chain) = read(self.certificate.as_ref(), "sslcert")? else { return Ok(None) };
        let key = read(self.key.as_ref(), "sslkey")?.ok_or_else(|| {
            unusable(
                "sslcert has no sslkey; if it is the server's authority, as in Prisma's URLs, \
                 give it as sslrootcert",
            )
        })?;
        if contains(&key, "ENCRYPTED") {
            return Err(beyond_the_driver("sslkey is encrypted", "decrypt it with openssl pkey"));
        }
        if contains(&key, "-----BEGIN") {
            return Ok(Some((chain, key)));
        }
        // pgJDBC's keys are PKCS #8 in DER.
        let key = BASE64_STANDARD.encode(key);
        let key = format!("-----BEGIN PRIVATE KEY-----\n{key}\n-----END PRIVATE KEY-----\n");
        Ok(Some((chain, key.into())))
    }
}

impl Pem {
    fn new(settings: &Settings, keyword: &str, default: &str) -> Option<Self> {
        match settings.get(keyword) {
            Some(text) if text.trim_start().starts_with("-----BEGIN") => Some(Self::Text(text)),
            Some(path) => Some(Self::Named(path.into())),
            None => in_home(default).map(Self::Default),
        }
    }
}

fn in_home(name: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(".postgresql").join(name))
}

/// `None` if there is no such file. No error has the path, since a key may be in its place.
fn read(pem: Option<&Pem>, keyword: &str) -> Result<Option<Vec<u8>>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let path = match pem {
        None => return Ok(None),
        Some(Pem::Text(text)) => return Ok(Some(text.clone().into())),
        // A service often runs with a HOME that it may not enter.
        Some(Pem::Default(path)) if !path.exists() => return Ok(None),
        Some(Pem::Named(path) | Pem::Default(path)) => path,
    };
    match fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if [NotFound, NotADirectory].contains(&error.kind()) => Ok(None),
        Err(error) => Err(unusable(&format!("cannot read {keyword}: {error}"))),
    }
}

fn contains(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

/// It may pass, as when a file is being replaced.
fn unusable(problem: &str) -> Error {
    Error::unavailable(format!("TLS failed: {problem}"))
}

pub(crate) fn verifies(mode: PgSslMode) -> bool {
    matches!(mode, PgSslMode::VerifyCa | PgSslMode::VerifyFull)
}

fn mode(settings: &Settings, has_system_roots: bool) -> Result<PgSslMode> {
    let mode = settings.choice("sslmode", &MODES)?.and_then(|mode| mode.parse().ok());
    let is_required = env::var("PGREQUIRESSL").is_ok_and(|it| it.starts_with('1'));
    match (mode.or(is_required.then_some(PgSslMode::Require)), has_system_roots) {
        (None | Some(PgSslMode::VerifyFull), true) => Ok(PgSslMode::VerifyFull),
        (_, true) => Err(Error::invalid(format!(
            "{} is system, which protects only with sslmode=verify-full",
            settings.name("sslrootcert")
        ))),
        (mode, false) => Ok(mode.unwrap_or(PgSslMode::Prefer)),
    }
}

fn refuse_missing_protections(settings: &Settings, address: &Address) -> Result<()> {
    let is = |keyword, words: &[&str], word: &str| {
        Ok::<_, Error>(settings.choice(keyword, words)?.is_some_and(|it| it == word))
    };
    let highest = settings.choice("ssl_max_protocol_version", &VERSIONS)?;
    let demands = [
        ("gssencmode", is("gssencmode", &DEMANDS, "require")?),
        ("sslcertmode", is("sslcertmode", &["disable", "allow", "require"], "require")?),
        ("ssl_min_protocol_version", is("ssl_min_protocol_version", &VERSIONS, "tlsv1.3")?),
        ("ssl_max_protocol_version", highest.is_some_and(|it| it == "tlsv1" || it == "tlsv1.1")),
        ("require_auth", settings.get("require_auth").is_some()),
        ("requirepeer", address.is_socket() && settings.get("requirepeer").is_some()),
    ];
    demands.iter().find(|(_, is_made)| *is_made).map_or(Ok(()), |(keyword, _)| {
        let problem = format!("what {} asks for cannot be enforced", settings.name(keyword));
        Err(beyond_the_driver(&problem, "leave it out"))
    })
}
