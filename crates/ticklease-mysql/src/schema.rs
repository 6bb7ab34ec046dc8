//! Checks the schema, and creates what is missing.
//!
//! The *format* says what the tables mean, and a client refuses one that it does not know. The
//! *revision* is in the name of the one procedure. MySQL cannot replace a procedure while clients
//! call it, so a new revision adds its own beside the old ones, and none is ever changed.
//!
//! 1. The tables, and `ticklease_r1`.

use ticklease_core::{Error, Result};

use crate::wire::Wire;

const FORMAT: u32 = 1;
pub(crate) const REVISION: u32 = 1;

/// What each `@name@` in the procedure stands for. One may use those after it. They are not stored
/// functions, which only an administrator may create on a server with a binary log.
const PHRASES: [(&str, &str); 13] = [
    ("@single.sql@", include_str!("sql/single.sql")),
    ("@probe.sql@", include_str!("sql/probe.sql")),
    ("@operations.sql@", include_str!("sql/operations.sql")),
    ("@listing.sql@", include_str!("sql/listing.sql")),
    (
        "@entries@",
        "@items@
    straight_join ticklease_entries e force index (primary) on e.namespace = ns and e.name = unhex(j.k)",
    ),
    (
        "@items@",
        "json_table(items, '$[*]' columns (
    place for ordinality, k varchar(3072) character set ascii path '$.k', n bigint path '$.n',
    holder varchar(32) character set ascii path '$.holder')) j",
    ),
    (
        "@entry@",
        "concat_ws(',', hex(e.name), coalesce(e.version, ''), coalesce(hex(e.value), ''),
    if(@held@,
       concat_ws(',', hex(e.lease), e.fence, e.since, e.expires, e.revoked, e.tether is not null,
                 hex(e.owner), hex(e.label)), null))",
    ),
    (
        "@held@",
        "(coalesce(e.expires, 0) > moment and
    case when e.tether is null then true else is_used_lock(convert(e.tether using ascii)) is not null end)",
    ),
    (
        "@take@",
        "e.lease = id, e.fence = drawn, e.owner = new_owner, e.label = new_label, e.since = moment,
    e.expires = moment + amount, e.revoked = false, e.tether = new_tether, e.last_number = drawn",
    ),
    (
        "@free@",
        "e.lease = null, e.fence = null, e.owner = null, e.label = null, e.since = null,
    e.expires = null, e.revoked = false, e.tether = null",
    ),
    (
        "@swap@",
        "e.value = coalesce(new_value, e.value), e.value_bytes = coalesce(length(new_value), e.value_bytes),
    e.version = if(new_value is null, e.version, drawn), e.kept = e.kept or new_value is not null",
    ),
    ("@clock@", "timestampdiff(microsecond, '1970-01-01 00:00:00', utc_timestamp(6))"),
    (
        "@restore@",
        "set session innodb_lock_wait_timeout = old_row_wait, session lock_wait_timeout = old_table_wait,
    session group_concat_max_len = old_concat_bytes",
    ),
];

/// The database that has the tables.
pub(crate) struct Schema {
    pub(crate) name: String,
    /// The name in backticks, and a dot.
    pub(crate) prefix: String,
}

impl Schema {
    /// `name`, or else the connection's database, with the tables and the procedure in it.
    pub(crate) async fn ensure(wire: &mut Wire<'_>, name: Option<&str>) -> Result<Self> {
        let name = match name {
            Some(name) => name.to_owned(),
            None => wire.text("select coalesce(database(), '')").await?,
        };
        if name.is_empty() {
            return Err(Error::invalid(
                "it names no database; end the URL with one, as in mysql://db/app",
            ));
        }
        let schema = Self { prefix: format!("`{}`.", name.replace('`', "``")), name };
        // This fails inside a caller's transaction, which the statements below would commit.
        wire.execute("set transaction isolation level read committed").await?;
        let found = schema.find(wire).await?;
        let format = if found.tables == 2 { schema.format(wire).await? } else { None };
        if format.is_none() && !found.has_procedure || found.tables < 2 {
            schema.create(wire, &tables(&schema.prefix), "tables are").await?;
        } else if format.is_none() {
            return Err(Error::damaged("the table ticklease_store", "it names no format"));
        }
        if !found.has_procedure {
            schema.create(wire, &[procedure(&schema.prefix)], "procedure is").await?;
        }
        // The session may not be in autocommit mode.
        wire.execute("commit and no chain no release").await?;
        Ok(schema)
    }

    /// The catalog shows only what the role has some right to.
    pub(crate) async fn find(&self, wire: &mut Wire<'_>) -> Result<Found> {
        let name = format!("_utf8mb4 x'{}'", hex::encode(&self.name));
        let tables = format!(
            "select count(*) from information_schema.tables where table_schema = {name}
             and table_name in ('ticklease_store', 'ticklease_entries')"
        );
        let select = format!(
            "select concat(({tables}), ' ', ({tables} and engine = 'InnoDB'), ' ',
               (select count(*) from information_schema.routines where routine_schema = {name}
                and routine_name = 'ticklease_r{REVISION}'))"
        );
        let counts = wire.text(&select).await?;
        let mut counts = counts.split(' ').flat_map(str::parse);
        let mut next = || counts.next().unwrap_or(0);
        Ok(Found { tables: next(), transactional_tables: next(), has_procedure: next() > 0 })
    }

    /// `None` while another client is setting the store up.
    async fn format(&self, wire: &mut Wire<'_>) -> Result<Option<u32>> {
        let select =
            format!("select coalesce(max(format), '') from {}ticklease_store", self.prefix);
        match wire.text(&select).await?.parse() {
            Ok(format) if format != FORMAT => Err(Error::unknown_format(
                format_args!("the database {:?}", self.name),
                format,
                FORMAT,
            )),
            format => Ok(format.ok()),
        }
    }

    async fn create(&self, wire: &mut Wire<'_>, statements: &[String], what: &str) -> Result<()> {
        for statement in statements {
            let created = wire.execute(statement).await;
            created.map_err(|error| {
                error.context(format_args!("ticklease's {what} missing and cannot be created"))
            })?;
        }
        Ok(())
    }
}

pub(crate) struct Found {
    pub(crate) tables: u32,
    pub(crate) transactional_tables: u32,
    pub(crate) has_procedure: bool,
}

/// What an administrator gives to the `mysql` command. It can be run again.
pub(crate) fn script() -> String {
    format!(
        "-- ticklease's tables and procedure: format {FORMAT}, revision {REVISION}. Run this in the service's
-- database, also while clients run. A role that may not create them needs these rights:
--
--   grant select, update on ticklease_store to app;
--   grant select, insert, update, delete on ticklease_entries to app;
--   grant execute on procedure ticklease_r{REVISION} to app;

{};

delimiter //
{}//
delimiter ;
",
        tables("").join(";\n\n"),
        procedure("")
    )
}

/// One statement each, as most drivers take no more.
fn tables(prefix: &str) -> Vec<String> {
    let statements = include_str!("sql/tables.sql").split_terminator(";\n");
    statements.map(|statement| statement.trim().replace("@database@", prefix)).collect()
}

fn procedure(prefix: &str) -> String {
    let template = include_str!("sql/procedure.sql").replace("@revision@", &REVISION.to_string());
    let filled = PHRASES.iter().fold(template, |text, (name, phrase)| text.replace(name, phrase));
    filled.replace("@database@", prefix)
}
