use std::io::{self, BufRead, Write};

use unicode_width::UnicodeWidthStr;

use super::spool::Spool;
use crate::output::printable;

/// A wider cell runs over, so that one very long name does not push every other row apart.
const WIDEST_COLUMN: usize = 48;

/// Columns of text that is safe to print.
#[derive(Default)]
pub(crate) struct Table {
    /// With tabs between the cells, which hold none.
    rows: Spool,
    widths: Vec<usize>,
    has_rows: bool,
}

impl Table {
    pub(crate) fn titled(titles: &[&str]) -> Self {
        let mut table = Self::default();
        table.row(titles);
        Self { has_rows: false, ..table }
    }

    pub(crate) fn row<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = T>) {
        let cells: Vec<String> = cells.into_iter().map(|cell| printable(cell.as_ref())).collect();
        self.widths.resize(cells.len().max(self.widths.len()), 0);
        for (column, width) in self.widths.iter_mut().zip(cells.iter().map(|cell| cell.width())) {
            if width <= WIDEST_COLUMN {
                *column = width.max(*column);
            }
        }
        self.rows.push_line(&cells.join("\t"));
        self.has_rows = true;
    }

    /// Whether it has no rows but its titles.
    pub(super) fn is_empty(&self) -> bool {
        !self.has_rows
    }

    pub(crate) fn write(self, out: &mut impl Write) -> io::Result<()> {
        for row in self.rows.into_reader().lines() {
            let row = row?;
            let padded = row.split('\t').zip(&self.widths).map(|(cell, width)| {
                format!("{cell}{}  ", " ".repeat(width.saturating_sub(cell.width())))
            });
            writeln!(out, "{}", padded.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
