//! The API server's refusals.

use http::StatusCode;
use serde::Deserialize;
use ticklease_core::{Error, ErrorKind};

use crate::connection::Answer;

/// The body of a refusal. That of a gateway reads as an empty one.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    message: String,
    details: Details,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    kind: String,
}

/// Whether the API server itself says that there is no such Lease.
pub(crate) fn is_absent(answer: &Answer) -> bool {
    answer.status() == StatusCode::NOT_FOUND && is_about_a_lease(answer)
}

/// Whether the API server itself refused a write, because the Lease was not as expected.
pub(crate) fn is_conflict(answer: &Answer) -> bool {
    [StatusCode::CONFLICT, StatusCode::NOT_FOUND].contains(&answer.status())
        && is_about_a_lease(answer)
}

fn is_about_a_lease(answer: &Answer) -> bool {
    answer.json().is_ok_and(|it: Status| matches!(&*it.details.kind, "leases" | "Lease"))
}

pub(crate) fn convert(answer: &Answer) -> Error {
    let Status { message, details } = answer.json().unwrap_or_default();
    let (kind, cure) = match answer.status().as_u16() {
        401 => (ErrorKind::Auth, "check the token or the client certificate"),
        403 if message.contains("exceeded quota") => {
            (ErrorKind::Unavailable, "raise the namespace's quota of Leases")
        }
        403 => (
            ErrorKind::Auth,
            "check that a Role gives get, list, watch, create, update and delete on leases",
        ),
        404 if details.kind == "namespaces" => {
            (ErrorKind::InvalidArgument, "create that namespace, or correct the URL")
        }
        400 if message.is_empty() => {
            (ErrorKind::Unsupported, "if the server uses TLS, start its address with https://")
        }
        400 | 413 | 422 => (ErrorKind::Unsupported, "check the cluster's admission policies"),
        _ => (ErrorKind::Unavailable, "check the API server"),
    };
    let said = if message.is_empty() { String::new() } else { format!(": {message}") };
    Error::new(kind, format!("the server answered {}{said}; {cure}", answer.status()))
}
