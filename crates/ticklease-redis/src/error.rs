use redis::RedisError;
use ticklease_core::{Error, ErrorKind, kit::causes};

/// The format that the scripts read and write.
const FORMAT: u32 = 1;

const RIGHTS: &str =
    "give the user the keys ~ticklease:* and the commands in the Redis page of the manual";

const TO_THE_PRIMARY: &str = "point the URL at the primary, or use redis+sentinel://";

const IF_PLAIN: &str = "if the port has no TLS, write redis:// for rediss://";

pub(crate) fn no_tls() -> Error {
    let message = format!("the server took the connection, but did not answer in TLS; {IF_PLAIN}");
    Error::new(ErrorKind::Timeout, message)
}

pub(crate) fn is_replica() -> Error {
    Error::unavailable(format!("the server is a replica; {TO_THE_PRIMARY}"))
}

pub(crate) fn convert(error: RedisError) -> Error {
    let mut cause = causes(&error);
    // The server repeats the arguments of a command that it does not know, such as AUTH's password.
    if let Some(start) = cause.find("unknown command") {
        let is_auth = cause[start..].split(',').next().is_some_and(|name| name.contains("AUTH"));
        cause.truncate(cause[start..].find(", with").map_or(cause.len(), |end| start + end));
        if is_auth {
            return Error::new(
                ErrorKind::Auth,
                format!("{cause}; leave the user and password out of the URL"),
            );
        }
    }
    let (kind, cure) = match (error.kind(), error.code().unwrap_or_default()) {
        (redis::ErrorKind::AuthenticationFailed, _) | (_, "NOAUTH" | "WRONGPASS") => {
            (ErrorKind::Auth, "check the user and the password")
        }
        (_, "NOPERM") => (ErrorKind::Auth, RIGHTS),
        _ if cause.contains("ACL failure") || cause.contains("user executing the script") => {
            (ErrorKind::Auth, RIGHTS)
        }
        (_, "TICKLEASEFORMAT") => {
            let format = error.detail().and_then(|detail| detail.split(' ').next());
            return Error::unknown_format("the namespace", format.unwrap_or("?"), FORMAT);
        }
        (_, "TICKLEASESESSION") => (ErrorKind::Unavailable, "check the network and the server"),
        (_, "TICKLEASEDAMAGED" | "WRONGTYPE") => return Error::damaged("the namespace", cause),
        _ if cause.contains("switch database") => {
            (ErrorKind::InvalidArgument, "check the database number in the URL")
        }
        (redis::ErrorKind::InvalidClientConfig, _) => {
            (ErrorKind::InvalidArgument, "check the URL and its certificates")
        }
        _ if cause.contains("READONLY") || cause.contains("ReadOnly") => {
            (ErrorKind::Unavailable, TO_THE_PRIMARY)
        }
        (_, "MOVED") => (ErrorKind::Unavailable, "for a cluster, use redis+cluster://"),
        _ if cause.contains("not valid for name") => (
            ErrorKind::Unavailable,
            "TLS failed: give the certificate's name as sni, or add ssl_check_hostname=false",
        ),
        _ if cause.contains("UnknownIssuer") => (
            ErrorKind::Unavailable,
            "TLS failed: name the certificate's authority with cacert, or add insecure=true to check nothing",
        ),
        _ if cause.contains("certificate") || cause.contains("fatal alert") => {
            (ErrorKind::Unavailable, "TLS failed: check cacert, cert and key")
        }
        _ if cause.contains("corrupt message") => (ErrorKind::Unavailable, IF_PLAIN),
        _ if cause.contains("reset by peer") => {
            (ErrorKind::Unavailable, "check the server, and whether its port needs rediss://")
        }
        _ => (ErrorKind::Unavailable, "check the host, the port and the server"),
    };
    Error::new(kind, format!("{cause}; {cure}"))
}
