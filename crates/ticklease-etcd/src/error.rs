use ticklease_core::{Error, ErrorKind, kit::causes};
use tonic::{Code, Status};

pub(crate) fn convert(error: impl Into<etcd_client::Error>) -> Error {
    match error.into() {
        etcd_client::Error::GRpcStatus(status) => convert_status(&status),
        etcd_client::Error::TransportError(error) => unreachable(&causes(&error)),
        other => unreachable(&causes(&other)),
    }
}

fn unreachable(cause: &str) -> Error {
    match cause.to_lowercase().contains("certificate") {
        true => Error::unavailable(format!("TLS failed: {cause}; check cacert, cert and key")),
        false => Error::unavailable(format!(
            "{cause}; check the endpoints, and that most members are up"
        )),
    }
}

fn convert_status(status: &Status) -> Error {
    let message = status.message();
    let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let (kind, cure) = match status.code() {
        // The next connection signs in again.
        _ if says(&[
            "invalid auth token",
            "revision of auth store",
            "revision in header is old",
        ]) =>
        {
            (ErrorKind::Unavailable, "try again")
        }
        Code::PermissionDenied => {
            (ErrorKind::Auth, "give the user's role readwrite on the prefix /ticklease/")
        }
        _ if says(&["authentication", "user name is empty"]) => {
            (ErrorKind::Auth, "check the user and the password")
        }
        _ if says(&["space exceeded"]) => {
            (ErrorKind::Unavailable, "compact and defragment etcd, then disarm its alarm")
        }
        _ if says(&["too many operations", "too large"]) => (
            ErrorKind::Unsupported,
            "leave --max-txn-ops and --max-request-bytes at their defaults or above",
        ),
        _ => {
            let source = std::error::Error::source(status).map(causes);
            return unreachable(source.as_deref().unwrap_or(message));
        }
    };
    Error::new(kind, format!("{message}; {cure}"))
}
