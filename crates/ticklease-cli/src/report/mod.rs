//! What the subcommands that report show, as text.

mod history;
mod json;
mod notes;
mod prometheus;
mod spool;
mod status;
mod table;
mod triggered;

use std::io::{self, BufWriter, Write};

pub(crate) use history::print_history;
pub(crate) use json::JsonObject;
pub(crate) use notes::notes;
pub(crate) use prometheus::{Gauges, has_failed};
pub(crate) use status::Tables;
use ticklease::{Client, Finding, Run, Timestamp, format_duration};
pub(crate) use triggered::print_triggered;

pub(crate) use self::table::Table;
use crate::{echo, output::distinct};

pub(crate) fn namespace(client: &Client) -> String {
    echo::hide(client.namespace())
}

fn heading(client: &Client) -> Table {
    let mut heading = Table::default();
    heading.row(["Store", client.store()]);
    heading.row(["Namespace", &distinct(&namespace(client))]);
    heading
}

pub(crate) fn print_findings(client: &Client, findings: &[Finding]) -> io::Result<()> {
    let mut table = Table::default();
    for finding in findings {
        table.row([finding.severity.as_str(), finding.check, &echo::hide(&finding.message)]);
        finding.cure.iter().for_each(|cure| table.row(["", "", &format!("cure: {cure}")]));
    }
    let mut out = BufWriter::new(io::stdout().lock());
    heading(client).write(&mut out)?;
    writeln!(out)?;
    table.write(&mut out)?;
    out.flush()
}

/// Its `outcome` is the nearest older word, `abandoned`, though it is no failure.
fn is_handed_over(run: &Run) -> bool {
    run.outcome_name == "handed_over"
}

/// Such as `1 tick` or `3 ticks`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A duration in its two largest units, such as `3h12m`.
pub(crate) fn roughly(duration: std::time::Duration) -> String {
    let unit_millis = match duration.as_secs() {
        0 => 1,
        1..3600 => 1000,
        3600..86_400 => 60_000,
        _ => 3_600_000,
    };
    format_duration(std::time::Duration::from_millis(
        duration.as_millis() as u64 / unit_millis * unit_millis,
    ))
}

/// Such as `3m ago` or `in 12s`.
pub(crate) fn relative(time: Timestamp, now: Timestamp) -> String {
    let gap = roughly(time.duration_since(now).unsigned_abs());
    if time > now { format!("in {gap}") } else { format!("{gap} ago") }
}
