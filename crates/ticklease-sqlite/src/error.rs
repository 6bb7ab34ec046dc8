use ticklease_core::{Error, ErrorKind, kit::causes};

// SQLite's primary result codes.
const PERM: i32 = 3;
const BUSY: i32 = 5;
const LOCKED: i32 = 6;
const READONLY: i32 = 8;
const CORRUPT: i32 = 11;
const CANTOPEN: i32 = 14;
const NOTADB: i32 = 26;

fn code(error: &sqlx::Error) -> Option<i32> {
    Some(error.as_database_error()?.code()?.parse::<i32>().ok()? & 0xff)
}

pub(crate) fn convert(error: sqlx::Error) -> Error {
    let cause = error.as_database_error().map_or_else(|| causes(&error), |e| e.message().into());
    match code(&error) {
        Some(BUSY | LOCKED) => Error::new(
            ErrorKind::Timeout,
            format!("{cause}; another connection keeps a write transaction open on the file"),
        ),
        Some(PERM | READONLY) => Error::new(
            ErrorKind::Auth,
            format!("{cause}; this user must be able to write the file and its folder"),
        ),
        Some(CANTOPEN) => Error::unavailable(format!(
            "{cause}; its folder must exist, and be writable by this user"
        )),
        Some(CORRUPT | NOTADB) => Error::damaged("the file", cause),
        None if matches!(error, sqlx::Error::ColumnDecode { .. }) => Error::damaged("a row", cause),
        _ => Error::unavailable(cause),
    }
}
