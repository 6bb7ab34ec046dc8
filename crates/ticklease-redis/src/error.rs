use redis::RedisError;
use ticklease_core::{Error, ErrorKind, kit::causes};

const RIGHTS: &str =
    "give the user the keys ~ticklease:* and the commands in the Redis page of the manual";

pub(crate) fn convert(error: RedisError) -> Error {
    let cause = causes(&error);
    let (kind, cure) = match (error.kind(), error.code().unwrap_or_default()) {
        (redis::ErrorKind::AuthenticationFailed, _) | (_, "NOAUTH" | "WRONGPASS") => {
            (ErrorKind::Auth, "check the user and password in the URL")
        }
        (_, "NOPERM") => (ErrorKind::Auth, RIGHTS),
        _ if cause.contains("ACL failure") || cause.contains("user executing the script") => {
            (ErrorKind::Auth, RIGHTS)
        }
        (_, "TICKLEASEFORMAT") => {
            let format = error.detail().and_then(|detail| detail.split(' ').next());
            return Error::unknown_format(
                "the namespace",
                format.unwrap_or("?"),
                crate::script::FORMAT,
            );
        }
        (_, "TICKLEASEDAMAGED" | "WRONGTYPE") => return Error::damaged("the namespace", cause),
        _ if cause.contains("switch database") => {
            (ErrorKind::InvalidArgument, "check the database number in the URL")
        }
        (redis::ErrorKind::InvalidClientConfig, _) => {
            (ErrorKind::InvalidArgument, "check the URL and its certificates")
        }
        _ if cause.contains("READONLY") || cause.contains("ReadOnly") => {
            (ErrorKind::Unavailable, "point the URL at the primary, or use redis+sentinel://")
        }
        (_, "MOVED") => (ErrorKind::Unavailable, "for a cluster, use redis+cluster://"),
        _ if cause.contains("certificate") => {
            (ErrorKind::Unavailable, "TLS failed: check cacert, cert and key")
        }
        _ => (ErrorKind::Unavailable, "check the host, the port and the server"),
    };
    Error::new(kind, format!("{cause}; {cure}"))
}
