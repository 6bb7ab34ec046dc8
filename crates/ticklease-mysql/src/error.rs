use sqlx::mysql::MySqlDatabaseError;
use ticklease_core::{Error, ErrorKind, SqlError, kit::causes};

pub(crate) const SCHEMA_CURE: &str = "have an administrator run the SQL that \
    `ticklease schema --url mysql://` prints, with its grants";

pub(crate) const PRIMARY_CURE: &str =
    "point the URL or the pool at the primary, or list every host";

pub(crate) fn convert(error: sqlx::Error) -> Error {
    match error.as_database_error().and_then(|it| it.try_downcast_ref::<MySqlDatabaseError>()) {
        Some(error) => {
            let cause = format!("{} (error {})", error.message(), error.number());
            of_server(error.code().unwrap_or_default(), &cause)
        }
        None => of_transport(&error),
    }
}

/// For an error of the service's own driver.
pub(crate) fn convert_lent(error: SqlError) -> Error {
    of_server(error.sqlstate.as_deref().unwrap_or_default(), &error.to_string())
}

/// MySQL gives most errors one of two SQLSTATEs, and some drivers pass on none, so words count too.
fn of_server(sqlstate: &str, cause: &str) -> Error {
    let says = |words: &str| cause.contains(words);
    let (kind, cure) = match sqlstate {
        "28000" => (ErrorKind::Auth, "check the user and password"),
        _ if says("Access denied") && says("to database") => {
            (ErrorKind::Auth, "check the database's name and the user's grants")
        }
        _ if says("command denied") => (ErrorKind::Auth, SCHEMA_CURE),
        _ if says("Unknown database") => {
            (ErrorKind::InvalidArgument, "create it, or correct its name")
        }
        _ if says("doesn't exist") || says("does not exist") || says("Unknown column") => {
            (ErrorKind::IncompatibleStore, SCHEMA_CURE)
        }
        _ if says("while a transaction is in progress") => (
            ErrorKind::Unavailable,
            "the pool lent a connection with an open transaction, which ticklease never joins",
        ),
        _ if sqlstate == "25006" || says("read-only") => (ErrorKind::Unavailable, PRIMARY_CURE),
        _ if says("BINLOG_FORMAT") => (ErrorKind::Unsupported, "set binlog_format to ROW or MIXED"),
        _ if says("insecure transport") => (ErrorKind::Auth, "use ssl-mode=REQUIRED or stricter"),
        _ if says("SQL syntax") => (
            ErrorKind::Unsupported,
            "ticklease needs MySQL 8.0.29 or MariaDB 10.6, with stored procedures",
        ),
        // These classes find fault with the statement or its data, and would do so again.
        _ if ["20", "21", "22", "23", "42"].iter().any(|class| sqlstate.starts_with(class))
            && !says("max_") =>
        {
            (ErrorKind::Internal, "see the server's log")
        }
        _ => (ErrorKind::Unavailable, "check the server"),
    };
    Error::new(kind, format!("{cause}; {cure}"))
}

fn of_transport(error: &sqlx::Error) -> Error {
    let (cause, is_tls) = match error {
        sqlx::Error::Io(io) => (causes(io), io.kind() == std::io::ErrorKind::InvalidData),
        other => {
            (causes(other), matches!(other, sqlx::Error::Tls(_) | sqlx::Error::Configuration(_)))
        }
    };
    if cause.contains("authentication plugin") || cause.contains("mysql_cleartext_plugin") {
        let cure = "give the user caching_sha2_password or mysql_native_password, or connect \
            through the service's own pool";
        Error::new(ErrorKind::Unsupported, format!("{cause}; {cure}"))
    } else if is_tls || cause.contains("certificate") {
        Error::unavailable(format!(
            "TLS failed: {cause}; check ssl-mode, ssl-ca, ssl-cert and ssl-key"
        ))
    } else {
        Error::unavailable(format!("{cause}; check the host, the port and that MySQL is running"))
    }
}
