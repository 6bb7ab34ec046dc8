//! Opens a connection to one host, with the second tries that libpq makes.

use std::{
    io,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::{
    ConnectOptions, PgConnection,
    postgres::{PgConnectOptions, PgSslMode},
};
use ticklease_core::{
    Error, ErrorKind, Result,
    kit::{run_blocking, split_at_password},
};

use crate::{
    address::Address,
    error::{POOL_CURE, convert, uncheckable_certificate},
    login::Login,
    own_authority,
    settings::Settings,
    tls::{Tls, verifies},
};

pub(crate) struct Endpoint {
    address: Address,
    /// All that is the same for each connection.
    options: PgConnectOptions,
    pub(crate) tls: Tls,
    login: Login,
    /// The login with `+` read as itself, as 0.1.0 did, if that makes a difference.
    literal_login: Option<Login>,
    /// These spare later connections a try that has failed, and the log a repeated warning.
    is_literal: AtomicBool,
    lacks_tls: AtomicBool,
    has_warned: AtomicBool,
}

/// A connection, and options that open another like it.
pub(crate) type Connected = (PgConnection, PgConnectOptions);

/// What a failed try says about the next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    NoTlsOffered,
    UnusableFile,
    /// rustls cannot check this kind of certificate, though it may be the right one.
    Uncheckable,
    Handshake,
    /// The server's rules may admit the client with TLS and not without, or the other way round.
    TurnedAway,
    Other,
}

type Tried = Result<Connected, (Cause, Error)>;

impl Endpoint {
    pub(crate) fn new(
        address: Address,
        settings: &Settings,
        login: Login,
        literal_login: Option<Login>,
    ) -> Result<Self> {
        Ok(Self {
            options: driver_options(&address, settings)?,
            tls: Tls::new(settings, &address)?,
            address,
            login,
            literal_login,
            is_literal: AtomicBool::new(false),
            lacks_tls: AtomicBool::new(false),
            has_warned: AtomicBool::new(false),
        })
    }

    /// Reads the password and every TLS file again.
    pub(crate) async fn connect(&self) -> Result<Connected> {
        let Some(literal) = &self.literal_login else { return self.connect_as(&self.login).await };
        let was_literal = self.is_literal.load(Relaxed);
        let login = |is_literal| if is_literal { literal } else { &self.login };
        let error = match self.connect_as(login(was_literal)).await {
            Err(error) if error.kind() == ErrorKind::Auth => error,
            outcome => return outcome,
        };
        let connected = self.connect_as(login(!was_literal)).await.map_err(|_| error)?;
        if !self.is_literal.swap(!was_literal, Relaxed) && !was_literal {
            tracing::warn!("the URL's driver reads + in a user or password as a space; write %2B");
        }
        Ok(connected)
    }

    async fn connect_as(&self, login: &Login) -> Result<Connected> {
        let log_in = async {
            let password = login.read_password(&self.address).await?;
            let connected = self.connect_with(login, password.as_deref()).await?;
            if password.is_some() {
                login.note_accepted();
            }
            Ok(connected)
        };
        log_in.await.map_err(|error| login.allow_for_rotation(error))
    }

    async fn connect_with(&self, login: &Login, password: Option<&str>) -> Result<Connected> {
        if password.is_none() && self.tls.stands_in_for_binding {
            return Err(Error::new(ErrorKind::Auth, "channel_binding=require needs a password"));
        }
        let options = self.options.clone().username(&login.user).database(&login.database);
        let options = options.password(password.unwrap_or_default());
        let tried = match self.tls.mode {
            PgSslMode::Disable => attempt(options).await,
            PgSslMode::Allow => self.plain_then_encrypted(options).await,
            PgSslMode::Prefer => self.encrypted_then_plain(options).await,
            _ => self.encrypted(options).await,
        };
        tried.map_err(|(cause, error)| {
            let is_certificate = matches!(cause, Cause::Handshake | Cause::Uncheckable);
            if !is_certificate || !self.tls.stands_in_for_binding {
                return error;
            }
            let problem = error.message().trim_end_matches(POOL_CURE).trim_end_matches(", ");
            Error::unavailable(format!(
                "channel_binding=require means verify-full here: {problem}, {POOL_CURE}"
            ))
        })
    }

    async fn plain_then_encrypted(&self, options: PgConnectOptions) -> Tried {
        match attempt(options.clone()).await {
            Err(first @ (Cause::TurnedAway, _)) => match self.encrypted(options).await {
                Err((Cause::NoTlsOffered, _)) => Err(first),
                second => second,
            },
            first => first,
        }
    }

    async fn encrypted_then_plain(&self, options: PgConnectOptions) -> Tried {
        let (cause, error) = match self.encrypted(options.clone()).await {
            Err(first) if first.0 != Cause::Other => first,
            first => return first,
        };
        self.lacks_tls.store(cause == Cause::NoTlsOffered, Relaxed);
        let second = attempt(options).await;
        match (cause, &second) {
            (Cause::NoTlsOffered, _) | (Cause::TurnedAway, Ok(_)) => {}
            (_, Err((Cause::TurnedAway, _))) => return Err((cause, error)),
            (_, Ok(_)) if !self.has_warned.swap(true, Relaxed) => {
                tracing::warn!(
                    "connected without TLS, as sslmode=prefer allows: {}",
                    error.message()
                );
            }
            _ => {}
        }
        second
    }

    async fn encrypted(&self, options: PgConnectOptions) -> Tried {
        match self.encrypted_with(self.tls.clone(), options.clone()).await {
            // 0.1.0 sent no certificate unasked, and this server may need none.
            Err(first @ (Cause::UnusableFile, _)) if self.tls.has_default_certificate() => {
                match self.encrypted_with(self.tls.without_certificate(), options).await {
                    Err((Cause::TurnedAway, _)) => Err(first),
                    second => second,
                }
            }
            first => first,
        }
    }

    async fn encrypted_with(&self, tls: Tls, options: PgConnectOptions) -> Tried {
        let options = run_blocking(move || tls.apply(options)).await;
        let options = options.map_err(|error| (Cause::UnusableFile, error))?;
        // The driver cannot check a certificate and yet go on if the server offers no TLS.
        if self.lacks_tls.load(Relaxed) {
            return attempt(options.ssl_mode(PgSslMode::Prefer)).await;
        }
        match attempt(options.clone()).await {
            // These modes promise no check, and TLS without one is better than none.
            Err((Cause::Uncheckable, _))
                if self.tls.is_optional() && verifies(options.get_ssl_mode()) =>
            {
                attempt(options.ssl_mode(PgSslMode::Require)).await
            }
            Err((Cause::Uncheckable, _)) if self.requires_its_own_certificate().await => {
                if !self.has_warned.swap(true, Relaxed) {
                    tracing::warn!(
                        "the server's certificate is the root file's, but is marked as an authority, so \
                         connections cannot be checked against it; issue it again with basicConstraints=CA:FALSE"
                    );
                }
                attempt(options.ssl_mode(PgSslMode::Require)).await
            }
            first => first,
        }
    }

    /// Whether the mode is `require`, and the server shows a certificate that is in the root file.
    async fn requires_its_own_certificate(&self) -> bool {
        let tls = self.tls.clone();
        matches!(tls.mode, PgSslMode::Require)
            && match run_blocking(move || tls.read_roots()).await {
                Ok(Some(roots)) => own_authority::check(&self.address, &roots).await.is_ok(),
                _ => false,
            }
    }
}

fn driver_options(address: &Address, settings: &Settings) -> Result<PgConnectOptions> {
    // Only its URL parser takes `options` as they are. The empty password keeps it out of ~/.pgpass.
    let mut url = String::from("postgres://?password=&sslmode=disable");
    if let Some(options) = settings.written("options") {
        url.extend(
            ["&options="].into_iter().chain(utf8_percent_encode(&options, NON_ALPHANUMERIC)),
        );
    }
    let mut options: PgConnectOptions = url.parse().map_err(convert)?;
    if let Some(ip) = address.ip {
        options = options.hostaddr(ip);
    }
    let name = settings.get("application_name").unwrap_or_else(|| "ticklease".into());
    let options = options.host(&address.host).port(address.port).application_name(&name);
    // PgBouncer refuses a connection that sets extra_float_digits.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}

async fn attempt(options: PgConnectOptions) -> Tried {
    match options.connect().await {
        Ok(connection) => Ok((connection, options)),
        Err(error) => Err((cause(&error), without_secrets(convert(error), &options))),
    }
}

fn cause(error: &sqlx::Error) -> Cause {
    let text = error.to_string();
    match error {
        sqlx::Error::Tls(_) if text.contains("does not support TLS") => Cause::NoTlsOffered,
        sqlx::Error::Configuration(_) if text.contains("saslprep") => Cause::Other,
        sqlx::Error::Tls(_) | sqlx::Error::Configuration(_) => Cause::UnusableFile,
        sqlx::Error::Io(_) if uncheckable_certificate(&text).is_some() => Cause::Uncheckable,
        sqlx::Error::Io(io) if io.kind() == io::ErrorKind::InvalidData => Cause::Handshake,
        sqlx::Error::Database(refusal) => match refusal.code().as_deref() {
            Some("28000") => Cause::TurnedAway,
            // PgBouncer's "SSL required".
            Some("08P01") if text.contains("SSL") => Cause::TurnedAway,
            _ => Cause::Other,
        },
        _ => Cause::Other,
    }
}

/// The server repeats the user's name and the `options`, where a password can end up by mistake:
/// `app%3Asecret@` has the colon encoded too.
fn without_secrets(error: Error, options: &PgConnectOptions) -> Error {
    let user = options.get_username();
    let in_user = user.split_once(':').map(|(name, _)| (user, format!("{name}:***")));
    let in_options = options
        .get_options()
        .and_then(split_at_password)
        .map(|(_, rest)| (rest.split_whitespace().next().unwrap_or("***"), "***".into()));
    let hide = |message: String, (secret, shown): (&str, String)| message.replace(secret, &shown);
    Error::new(
        error.kind(),
        in_user.into_iter().chain(in_options).fold(error.message().into(), hide),
    )
}
