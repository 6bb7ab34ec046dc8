use std::fmt;

use unicode_width::UnicodeWidthStr;

use crate::output::printable;

/// Columns of text that is safe to print.
#[derive(Default)]
pub(super) struct Table(Vec<Vec<String>>);

impl Table {
    pub(super) fn row<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.0.push(cells.into_iter().map(|cell| printable(cell.as_ref())).collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // One very long name runs over, so that it does not push every other row apart.
        let width = |column: usize| {
            self.0
                .iter()
                .filter_map(|row| row.get(column))
                .map(|cell| cell.width())
                .filter(|width| *width <= 48)
                .max()
        };
        let widths: Vec<usize> = (0..self.0.first().map_or(0, Vec::len))
            .map(|column| width(column).unwrap_or(0))
            .collect();
        for row in &self.0 {
            let padded = row.iter().zip(&widths).map(|(cell, width)| {
                format!("{cell}{}  ", " ".repeat(width.saturating_sub(cell.width())))
            });
            writeln!(f, "{}", padded.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
