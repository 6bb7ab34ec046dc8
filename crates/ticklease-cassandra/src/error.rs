//! The driver's errors, as ticklease's.

use std::fmt::Display;

use scylla::errors::{
    ConnectionError, ConnectionPoolError, ConnectionSetupRequestErrorKind as Setup, DbError,
    ExecutionError, MetadataError, NewSessionError, PrepareError, RequestAttemptError,
};
use ticklease_core::{Error, ErrorKind};

pub(crate) fn of_session(error: NewSessionError) -> Error {
    match error {
        NewSessionError::MetadataError(MetadataError::ConnectionPoolError(error)) => of_pool(error),
        other => of_network(other),
    }
}

pub(crate) fn of_execution(error: ExecutionError) -> Error {
    match error {
        ExecutionError::LastAttemptError(error) => of_attempt(error),
        ExecutionError::PrepareError(error) => of_preparing(error),
        ExecutionError::ConnectionPoolError(error) => of_lost_pool(error),
        ExecutionError::BadQuery(cause) => wrong_table(cause),
        ExecutionError::EmptyPlan => of_network("the connection is closed"),
        other => of_network(other),
    }
}

pub(crate) fn of_preparing(error: PrepareError) -> Error {
    match error {
        PrepareError::AllAttemptsFailed { first_attempt } => of_attempt(first_attempt),
        PrepareError::ConnectionPoolError(error) => of_lost_pool(error),
        other => of_network(other),
    }
}

/// The table is missing, or its columns are not ours.
pub(crate) fn wrong_table(cause: impl Display) -> Error {
    let cure = "check that the table is as `ticklease schema` prints it";
    Error::new(ErrorKind::IncompatibleStore, format!("{cause}; {cure}"))
}

pub(crate) fn of_network(cause: impl Display) -> Error {
    let cause = cause.to_string();
    let cure = match cause.to_ascii_lowercase().contains("certificate") {
        true => "TLS failed: check cacert, cert, key and tls_name",
        false => "check the hosts, and that the scheme is cassandras if the nodes use TLS",
    };
    Error::unavailable(format!("{cause}; {cure}"))
}

/// The driver reconnects with the password that its session began with. If that is refused now,
/// a new session may still get in.
fn of_lost_pool(error: ConnectionPoolError) -> Error {
    Error::unavailable(of_pool(error).message())
}

fn of_pool(error: ConnectionPoolError) -> Error {
    let ConnectionPoolError::Broken { last_connection_error } = error else {
        return of_network(error);
    };
    match last_connection_error {
        ConnectionError::ConnectionSetupRequestError(setup) => match setup.error {
            Setup::DbError(error, message) => of_server(&error, &message),
            Setup::MissingAuthentication => {
                Error::new(ErrorKind::Auth, "the node wants a login; give a user and a password")
            }
            other => of_network(other),
        },
        other => of_network(other),
    }
}

fn of_attempt(error: RequestAttemptError) -> Error {
    match error {
        RequestAttemptError::DbError(error, message) => of_server(&error, &message),
        RequestAttemptError::SerializationError(cause) => wrong_table(cause),
        other => of_network(other),
    }
}

fn of_server(error: &DbError, message: &str) -> Error {
    let (kind, cure) = match error {
        DbError::AuthenticationError => (ErrorKind::Auth, "check the user and the password"),
        DbError::Unauthorized => {
            (ErrorKind::Auth, "have an administrator run what `ticklease schema` prints")
        }
        DbError::Invalid | DbError::SyntaxError | DbError::ConfigError => {
            return wrong_table(message);
        }
        // A write that timed out may yet be completed, by the next transaction in the namespace.
        DbError::ReadTimeout { .. } | DbError::WriteTimeout { .. } => {
            (ErrorKind::Timeout, "check the nodes' load, and how many clients share the namespace")
        }
        DbError::Unavailable { .. } => {
            (ErrorKind::Unavailable, "check that a majority of the keyspace's replicas is up")
        }
        DbError::ReadFailure { .. } => {
            (ErrorKind::Unavailable, "check the nodes' logs, as for too many tombstones")
        }
        _ => (ErrorKind::Unavailable, "check the nodes' logs"),
    };
    Error::new(kind, format!("{message}; {cure}"))
}
