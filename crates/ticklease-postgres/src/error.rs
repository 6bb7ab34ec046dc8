use ticklease_core::{Error, ErrorKind, SqlError, kit::causes};

pub(crate) const SCHEMA_CURE: &str =
    "have an administrator run the SQL that `ticklease schema` prints, with its grants";

pub(crate) const POOL_CURE: &str = "or connect through the service's own pool";

/// For what libpq or pgJDBC does, and sqlx cannot be made to do.
pub(crate) fn beyond_the_driver(problem: &str, cure: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("{problem}; {cure}, {POOL_CURE}"))
}

/// Explains an error about a certificate that OpenSSL takes and rustls does not.
pub(crate) fn uncheckable_certificate(cause: &str) -> Option<&'static str> {
    if cause.contains("UnsupportedCertVersion") {
        Some("a certificate is X.509 version 1; issue it again with a subjectAltName")
    } else if cause.contains("CaUsedAsEndEntity") {
        Some(
            "the server's certificate is marked as an authority, so it cannot be checked; issue \
             it again with basicConstraints=CA:FALSE, use sslmode=require with no root file",
        )
    } else {
        None
    }
}

pub(crate) fn convert(error: sqlx::Error) -> Error {
    let Some(database) = error.as_database_error() else { return convert_transport(&error) };
    of_sqlstate(&database.code().unwrap_or_default(), database.message())
}

/// For an error of the service's own driver. The cures that speak of a URL are left out.
pub(crate) fn convert_lent(error: SqlError) -> Error {
    match error.sqlstate.as_deref() {
        Some(code) if !["08", "25", "28"].iter().any(|class| code.starts_with(class)) => {
            // Some drivers add the code themselves.
            of_sqlstate(code, &error.to_string().replace(&format!(" (SQLSTATE {code})"), ""))
        }
        _ => error.into_error(),
    }
}

fn of_sqlstate(code: &str, cause: &str) -> Error {
    let (kind, cure) = match code {
        "28000" | "28P01" => (ErrorKind::Auth, "check the user and password"),
        // PgBouncer reports a failed login as a protocol violation.
        "08P01" if cause.contains("authentication") => {
            (ErrorKind::Auth, "check the user and password")
        }
        "42501" => (ErrorKind::Auth, SCHEMA_CURE),
        "3D000" => (ErrorKind::InvalidArgument, "create it, or correct the URL"),
        "3F000" | "42P01" | "42883" | "42703" => (ErrorKind::IncompatibleStore, SCHEMA_CURE),
        "25006" => (ErrorKind::Unavailable, "point the URL at the primary, or list every host"),
        // The server gave up a wait, so nothing was applied. No other error has this kind.
        "40P01" | "55P03" | "57014" => {
            (ErrorKind::Timeout, "look in pg_stat_activity for what blocks it")
        }
        "XX001" | "XX002" => (ErrorKind::IncompatibleStore, "repair the table or its index"),
        // These classes find fault with the statement or its data, and would do so again.
        _ if ["0A", "21", "22", "23", "42", "54", "P0"]
            .iter()
            .any(|class| code.starts_with(class)) =>
        {
            (ErrorKind::Internal, "see the server's log")
        }
        // Poolers, proxies and later servers have codes of their own for trouble that passes.
        _ => (ErrorKind::Unavailable, "check the server"),
    };
    Error::new(kind, format!("{cause} (SQLSTATE {code}); {cure}"))
}

fn convert_transport(error: &sqlx::Error) -> Error {
    let cause = match error {
        sqlx::Error::Io(io) => causes(io),
        other => causes(other),
    };
    let is_tls = match error {
        sqlx::Error::Io(io) => io.kind() == std::io::ErrorKind::InvalidData,
        other => matches!(other, sqlx::Error::Tls(_)),
    };
    if cause.contains("saslprep") {
        // The driver's message has a character of the password.
        beyond_the_driver("the user or password has a character that SCRAM forbids", "change it")
    } else if let Some(problem) = uncheckable_certificate(&cause) {
        Error::unavailable(format!("TLS failed: {problem}, {POOL_CURE}"))
    } else if cause.contains("not valid for name") {
        Error::unavailable(format!(
            "TLS failed: {cause}; use a name in its subjectAltName or sslmode=verify-ca, {POOL_CURE}"
        ))
    } else if matches!(error, sqlx::Error::Configuration(_)) {
        Error::unavailable(format!("TLS failed: {cause}; check sslcert and sslkey"))
    } else if is_tls || cause.contains("certificate") {
        Error::unavailable(format!("TLS failed: {cause}; check sslmode and sslrootcert"))
    } else {
        Error::unavailable(format!(
            "{cause}; check the host, the port and that Postgres is running"
        ))
    }
}
