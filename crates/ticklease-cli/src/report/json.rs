//! A JSON object that is printed while its arrays are still being read.

use std::io;

use serde_json::Value;

use crate::output::{json, print};

/// How much text is held back, so that a failure leaves nothing of a short report.
const HELD_BYTES: usize = 256 * 1024;

/// Unless it is [ended](Self::end), what it has printed is not valid JSON, and so cannot be taken
/// for the whole.
pub(crate) struct JsonObject {
    held: String,
    /// Whether the object or array that is open has nothing in it yet.
    is_empty: bool,
}

impl JsonObject {
    pub(crate) fn new() -> Self {
        Self { held: "{".into(), is_empty: true }
    }

    pub(crate) fn field(&mut self, name: &str, value: &Value) {
        self.next(&format!("  \"{name}\": {}", json(value, "  ")));
    }

    pub(crate) fn begin_array(&mut self, name: &str) {
        self.next(&format!("  \"{name}\": ["));
        self.is_empty = true;
    }

    pub(crate) fn items(&mut self, items: impl Iterator<Item = Value>) -> io::Result<()> {
        for item in items {
            self.next(&format!("    {}", json(&item, "    ")));
            if self.held.len() >= HELD_BYTES {
                print(&self.held)?;
                self.held.clear();
            }
        }
        Ok(())
    }

    pub(crate) fn end_array(&mut self) {
        self.held += if std::mem::take(&mut self.is_empty) { "]" } else { "\n  ]" };
    }

    pub(crate) fn end(self) -> io::Result<()> {
        print(self.held + "\n}\n")
    }

    fn next(&mut self, text: &str) {
        self.held.extend([if std::mem::take(&mut self.is_empty) { "\n" } else { ",\n" }, text]);
    }
}
