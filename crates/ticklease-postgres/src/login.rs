//! Who logs in, and the password as it is at this moment.

use std::{
    env, fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use sqlx::postgres::PgConnectOptions;
use ticklease_core::{
    Credentials, Error, ErrorKind, Password, Result,
    kit::{Url, run_blocking},
};

use crate::{address::Address, service_file::Service, settings::Settings};

#[derive(Clone)]
pub(crate) struct Login {
    pub(crate) user: String,
    pub(crate) database: String,
    /// Whether a password from a file has been accepted, by any of the hosts.
    has_used_file: Arc<AtomicBool>,
    /// The sources of the password, from here on. The first that has one counts.
    credentials: Credentials,
    service: Option<Service>,
    variable: Option<String>,
    passfiles: Vec<PathBuf>,
}

/// Removes the user and the password from `url`, wherever it has them. `given` replace them.
pub(crate) fn take_credentials(url: &mut Url, given: &Credentials) -> Result<Credentials> {
    url.user = url.take("user").filter(|user| !user.is_empty()).or(url.user.take());
    url.password = url.take("password").filter(|it| !it.is_empty()).or(url.password.take());
    given.or_from(url)
}

impl Login {
    pub(crate) fn new(credentials: Credentials, settings: &Settings) -> Self {
        let user = credentials.user.clone().or_else(|| settings.get("user"));
        let user =
            user.unwrap_or_else(|| PgConnectOptions::new_without_pgpass().get_username().into());
        // libpq reads one file. 0.1.0 went on to the default one if PGPASSFILE had no password.
        let default = env::home_dir().map(|home| home.join(".pgpass"));
        let default = default.filter(|_| settings.written("passfile").is_none());
        Self {
            database: settings.get("dbname").unwrap_or_else(|| user.clone()),
            user,
            has_used_file: Arc::default(),
            credentials,
            service: settings.service.clone().filter(|it| it.get("password").is_some()),
            variable: settings.get("password"),
            passfiles: settings
                .get("passfile")
                .map(Into::into)
                .into_iter()
                .chain(default)
                .collect(),
        }
    }

    pub(crate) async fn read_password(&self, address: &Address) -> Result<Option<String>> {
        if let Some(password) = self.credentials.read_password().await? {
            return Ok(Some(password));
        }
        let (login, address) = (self.clone(), address.clone());
        run_blocking(move || {
            // A file that is being replaced may be unreadable for a moment.
            let service = login.service.as_ref().and_then(|it| it.read_again().ok().flatten());
            let in_service = service.and_then(|it| it.get("password").map(Into::into));
            Ok(in_service.or_else(|| login.variable.clone()).or_else(|| login.look_up(&address)))
        })
        .await
    }

    /// Notes that the server has accepted the password.
    pub(crate) fn note_accepted(&self) {
        let is_from_file = match &self.credentials.password {
            Some(password) => matches!(password, Password::File(_)),
            None => self.service.is_some() || self.variable.is_none(),
        };
        self.has_used_file.store(is_from_file, Relaxed);
    }

    /// Like [`Credentials::allow_for_rotation`], for libpq's files too.
    pub(crate) fn allow_for_rotation(&self, error: Error) -> Error {
        match error.kind() {
            ErrorKind::Auth if self.has_used_file.load(Relaxed) => {
                Error::unavailable(error.message())
            }
            _ => error,
        }
    }

    fn look_up(&self, address: &Address) -> Option<String> {
        let port = address.port.to_string();
        let socket = address.is_socket().then_some("localhost");
        self.passfiles.iter().filter_map(|path| read_passfile(path)).find_map(|text| {
            [address.host.as_str()].into_iter().chain(socket).find_map(|host| {
                let wanted = [host, &port, &self.database, &self.user];
                text.lines().find_map(|line| password_in(line, wanted))
            })
        })
    }
}

fn read_passfile(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let is_shared = cfg_select! {
        unix => std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0,
        _ => false,
    };
    if is_shared {
        tracing::warn!("{path:?} is ignored, since others have access to it; run chmod 600 on it");
        return None;
    }
    fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Reads `host:port:database:user:password`, in which `*` matches anything.
fn password_in(line: &str, wanted: [&str; 4]) -> Option<String> {
    let mut rest = Some(line).filter(|line| !line.starts_with('#'))?;
    for wanted in wanted {
        // libpq lets an IPv6 address keep its colons.
        let literal = rest.strip_prefix(wanted).filter(|_| !wanted.contains('\\'));
        rest = match rest.strip_prefix("*:").or(literal.and_then(|it| it.strip_prefix(':'))) {
            Some(after) => after,
            None => Some(take_field(rest)).filter(|(field, _)| field == wanted)?.1?,
        };
    }
    Some(take_field(rest).0)
}

/// The text up to the first colon that has no backslash before it, and what follows that colon.
fn take_field(text: &str) -> (String, Option<&str>) {
    let (mut chars, mut field) = (text.chars(), String::new());
    loop {
        match chars.next() {
            None => return (field, None),
            Some(':') => return (field, Some(chars.as_str())),
            Some('\\') => field.push(chars.next().unwrap_or('\\')),
            Some(other) => field.push(other),
        }
    }
}
