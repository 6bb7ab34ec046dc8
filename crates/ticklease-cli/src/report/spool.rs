//! Text that cannot be printed until the last job has been read, kept out of memory.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    os::unix::fs::FileExt,
};

/// How much text gathers before it moves to the file.
const MEMORY_BYTES: usize = 256 * 1024;

#[derive(Default)]
pub(super) struct Spool {
    /// Has no name, and is made only once there is much text.
    file: Option<File>,
    filed_bytes: u64,
    /// With a temporary folder that is read-only or full, the rest stays in memory.
    cannot_file: bool,
    rest: Vec<u8>,
}

impl Spool {
    pub(super) fn push_line(&mut self, line: &str) {
        self.rest.extend_from_slice(line.as_bytes());
        self.rest.push(b'\n');
        if self.rest.len() >= MEMORY_BYTES
            && !self.cannot_file
            && let Err(error) = self.move_to_file()
        {
            tracing::debug!("the output is kept in memory, as no temporary file takes it: {error}");
            self.cannot_file = true;
        }
    }

    fn move_to_file(&mut self) -> io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        // This leaves the file's position at its start, for the reader.
        self.file.insert(file).write_all_at(&self.rest, self.filed_bytes)?;
        self.filed_bytes += self.rest.len() as u64;
        self.rest.clear();
        Ok(())
    }

    pub(super) fn into_reader(self) -> Box<dyn BufRead> {
        let rest = Cursor::new(self.rest);
        match self.file {
            Some(file) => Box::new(BufReader::new(file.take(self.filed_bytes)).chain(rest)),
            None => Box::new(rest),
        }
    }
}
