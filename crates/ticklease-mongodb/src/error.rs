use mongodb::error::{ErrorKind as Driver, WriteFailure};
use ticklease_core::{Error, ErrorKind};

const UNAUTHORIZED: i32 = 13;
const MAX_TIME_EXPIRED: i32 = 50;

pub(crate) fn convert(error: mongodb::error::Error) -> Error {
    let (kind, cause, cure) = match error.kind.as_ref() {
        Driver::Authentication { message, .. } => (
            ErrorKind::Auth,
            message.clone(),
            "check the user, the password and the URL's authSource",
        ),
        Driver::InvalidArgument { message, .. } | Driver::InvalidTlsConfig { message, .. } => {
            (ErrorKind::InvalidArgument, message.clone(), "correct the URL")
        }
        Driver::Command(failure) => return of_server(failure.code, &failure.message),
        Driver::Write(WriteFailure::WriteError(failure)) => {
            return of_server(failure.code, &failure.message);
        }
        // The message describes the whole topology; the first server's error is the cause.
        Driver::ServerSelection { message, .. } => {
            let cause = message
                .split_once("Error: Kind: ")
                .and_then(|(_, rest)| rest.split(", labels").next());
            let cure = match message.contains("certificate") {
                true => "TLS failed: check tlsCAFile and tlsCertificateKeyFile",
                false => "check the hosts, replicaSet and that a primary is up",
            };
            (
                ErrorKind::Unavailable,
                cause.map_or("no primary was found".into(), |cause| {
                    format!("no primary was found: {cause}")
                }),
                cure,
            )
        }
        other => (ErrorKind::Unavailable, other.to_string(), "check the hosts and the server"),
    };
    Error::new(kind, format!("{cause}; {cure}"))
}

pub(crate) fn of_server(code: i32, message: &str) -> Error {
    // The server repeats the command, with the users' values in it.
    let message = message.split(" { ").next().unwrap_or(message);
    match code {
        UNAUTHORIZED => Error::new(
            ErrorKind::Auth,
            format!("{message}; sign in as a user with the readWrite role on the database"),
        ),
        MAX_TIME_EXPIRED => Error::new(
            ErrorKind::Timeout,
            format!(
                "{message}; check the server's load, and whether a transaction keeps the key locked"
            ),
        ),
        _ => Error::unavailable(format!("{message} (code {code}); check the server")),
    }
}

/// Like a write that ran out of time, it has the kind after which stale transactions are looked for.
pub(crate) fn locked() -> Error {
    Error::new(ErrorKind::Timeout, "another transaction keeps the keys locked; check the server")
}
