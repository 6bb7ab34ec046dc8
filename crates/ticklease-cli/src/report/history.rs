//! The table of `history`.

use std::io::{self, BufWriter, Write};

use ticklease::HistoryEntry;

use super::{Table, counted, roughly};
use crate::output::distinct;

pub(crate) fn print_history(entries: &[HistoryEntry]) -> io::Result<()> {
    let mut table = Table::titled(&[
        "TICK", "ATTEMPT", "CAUSE", "OWNER", "STARTED", "TOOK", "OUTCOME", "DETAIL",
    ]);
    for entry in entries {
        let is_run = entry.attempt > 0;
        let gap = (entry.count > 1)
            .then(|| format!("{}, up to {}", counted(entry.count, "tick"), entry.last_tick));
        let extra = entry.extra.then(|| "an extra run".into());
        let details: Vec<String> =
            [gap, extra, entry.error.clone()].into_iter().flatten().collect();
        let cells = [
            Some(if entry.extra { format!("{:.0}", entry.tick) } else { entry.tick.to_string() }),
            is_run.then(|| entry.attempt.to_string()),
            is_run.then(|| entry.cause.clone()),
            entry.owner.as_deref().map(distinct),
            entry.started.map(|started| format!("{started:.0}")),
            entry.duration().map(roughly),
            Some(entry.outcome.clone()),
            Some(details.join("; ")),
        ];
        table.row(cells.map(|cell| cell.unwrap_or_else(|| "-".into())));
    }
    let mut out = BufWriter::new(io::stdout().lock());
    table.write(&mut out)?;
    out.flush()
}
