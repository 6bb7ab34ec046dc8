//! The file's settings that bear on the guarantees.

use sqlx::SqliteConnection;
use ticklease_core::{Finding, Result};

use crate::{connection::vfs, error::convert};

pub(crate) async fn diagnose(connection: &mut SqliteConnection) -> Result<Vec<Finding>> {
    let query = sqlx::query_scalar::<_, String>("pragma journal_mode");
    let mut findings = vec![match query.fetch_one(connection).await.map_err(convert)?.as_str() {
        "wal" => Finding::ok(
            "journal",
            "write-ahead log; the file serves the processes of this host only",
        ),
        mode => Finding::warning(
            "journal",
            format!(
                "the journal mode is {mode}: this file system does not support a write-ahead log"
            ),
            "move the file to a local disk",
        ),
    }];
    findings.extend(vfs().is_none().then(|| {
        Finding::warning(
            "locks",
            "on this platform the file can be corrupted if the same process also opens it in another way, or forks",
            "give ticklease a separate file, and leave that alone",
        )
    }));
    Ok(findings)
}
