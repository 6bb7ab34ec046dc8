//! Works through the service's own pool.
//!
//! All that its drivers have in common is one statement with one value. So a call sets its lock
//! timeout inside its select, which commits by itself: a host that stalls holds no lock. Only a
//! pool whose sessions default to another isolation needs a `begin` and a `commit` around that.

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use ticklease_core::{
    Error, ErrorKind, PoolTarget, Result, SqlConnection, async_trait,
    kit::{Borrowed, Borrower, Lane},
};

use crate::{
    config::Config,
    error::convert_lent,
    schema, sql,
    wire::{Query, Wire},
};

/// Stands between the rows in a statement's one value. JSON has no raw control character but space.
const SEPARATOR: char = '\x1f';
const READ_ONLY: &str = "!read-only";
const OTHER_ISOLATION: &str = "!isolation";

pub(crate) struct ServicePool {
    pub(crate) borrower: Borrower,
    timeout: Duration,
    /// With `calls`, it makes a tag that no other client has.
    id: String,
    calls: AtomicU64,
    /// Whether a session was found to default to another isolation than read committed.
    needs_begin: AtomicBool,
}

impl ServicePool {
    /// The pool, and the revision that the schema has once it is prepared.
    pub(crate) async fn open(target: &PoolTarget, config: &Config) -> Result<(Self, u32)> {
        let mut pool = Self {
            borrower: Borrower::new(target.pool.clone(), target.timeout),
            timeout: target.timeout,
            id: String::new(),
            calls: AtomicU64::new(0),
            needs_begin: AtomicBool::new(false),
        };
        let mut borrowed = pool.borrower.get(Lane::Calls).await?;
        let mut wire = pool.wire(&mut borrowed)?;
        let id = wire.check_session().await?;
        let revision = schema::ensure(&mut wire, config).await?;
        borrowed.keep();
        pool.id = id;
        Ok((pool, revision))
    }

    pub(crate) fn wire<'a>(&'a self, borrowed: &'a mut Borrowed<'_>) -> Result<Lent<'a>> {
        Ok(Lent { connection: borrowed.connection()?, pool: self })
    }

    /// A comment to start one call's statements with, by which to find them in `pg_stat_activity`.
    pub(crate) fn next_tag(&self) -> String {
        format!("/* ticklease {}.{} */ ", self.id, self.calls.fetch_add(1, Relaxed))
    }
}

/// One of the service's connections.
pub(crate) struct Lent<'a> {
    connection: &'a mut dyn SqlConnection,
    pool: &'a ServicePool,
}

impl Lent<'_> {
    async fn value(&mut self, select: &str) -> Result<String> {
        self.connection.query(select).await.map_err(convert_lent)
    }

    /// Fails if the session is read-only or does not commit by itself. Returns a random id.
    async fn check_session(&mut self) -> Result<String> {
        let began = self.value("select now()::text").await?;
        let draw = format!(
            "select case when current_setting('transaction_read_only') = 'on' then '{READ_ONLY}'
             else now() || '{SEPARATOR}' || gen_random_uuid() end"
        );
        match self.value(&draw).await?.split_once(SEPARATOR) {
            None => Err(read_only()),
            Some((now, _)) if now == began => Err(Error::invalid(
                "its connection is inside a transaction, so a grant could be rolled back; lend one in autocommit mode",
            )),
            Some((_, id)) => Ok(id.chars().filter(char::is_ascii_hexdigit).take(16).collect()),
        }
    }

    /// The query's rows, or `None` if it was not run because the isolation is another.
    async fn checked_rows(
        &mut self,
        tag: &str,
        lock_wait: Duration,
        query: &Query,
    ) -> Result<Option<Vec<String>>> {
        let rows = match query {
            Query::Calls(selects) => {
                let values: Vec<_> = selects.iter().map(|it| format!("({it})::text")).collect();
                format!("concat_ws(chr(31), {})", values.join(", "))
            }
            Query::Tables { select, .. } => format!("({})", joined_rows(select)),
        };
        let select = format!(
            "{tag}select case when current_setting('transaction_read_only') = 'on' then '{READ_ONLY}' \
             when current_setting('transaction_isolation') <> 'read committed' then '{OTHER_ISOLATION}' \
             when set_config('lock_timeout', '{}', true) is not null then {rows} end",
            sql::millis(lock_wait)
        );
        match self.value(&select).await?.as_str() {
            READ_ONLY => Err(read_only()),
            OTHER_ISOLATION => Ok(None),
            rows => Ok(Some(split_rows(rows))),
        }
    }
}

#[async_trait]
impl Wire for Lent<'_> {
    async fn script(&mut self, statements: &str) -> Result<()> {
        self.connection.execute(statements).await.map_err(convert_lent)
    }

    async fn texts(&mut self, select: &str) -> Result<Vec<String>> {
        Ok(split_rows(&self.value(&joined_rows(select)).await?))
    }

    async fn transact(
        &mut self,
        tag: &str,
        lock_wait: Duration,
        query: &Query,
    ) -> Result<Vec<String>> {
        let settings = match query {
            // A table is locked when the select is parsed, before any setting in it counts.
            Query::Tables { settings, .. } => settings,
            Query::Calls(_) if self.pool.needs_begin.load(Relaxed) => "",
            Query::Calls(_) => match self.checked_rows(tag, lock_wait, query).await? {
                Some(rows) => return Ok(rows),
                None => {
                    self.pool.needs_begin.store(true, Relaxed);
                    ""
                }
            },
        };
        let begin = sql::begin(lock_wait, self.pool.timeout / 2);
        let mut rows = match self.script(&format!("{tag}{begin}; {settings}")).await {
            Ok(()) => self.checked_rows(tag, lock_wait, query).await,
            Err(error) => Err(error),
        };
        // After `unavailable` the connection is closed, which ends the transaction too.
        if !rows.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable) {
            let end = if rows.is_ok() { "commit" } else { "rollback" };
            let ended = self.script(&format!("{tag}{end}")).await;
            rows = ended.map_err(|error| Error::unavailable(error.message())).and(rows);
        }
        rows?.ok_or_else(|| Error::unavailable("its connection ignored a `begin`"))
    }
}

fn joined_rows(select: &str) -> String {
    format!("select coalesce(string_agg(it::text, chr(31)), '') from ({select}) found (it)")
}

fn split_rows(joined: &str) -> Vec<String> {
    joined.split_terminator(SEPARATOR).map(String::from).collect()
}

fn read_only() -> Error {
    Error::unavailable("its connection is read-only; give ticklease a pool for the primary")
}
