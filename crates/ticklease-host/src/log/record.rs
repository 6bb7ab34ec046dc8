//! A log record, in two forms: one line of text, and a message with its fields apart.

use std::fmt::{Debug, Write};

use serde_json::{Value, json};
use tracing::{
    Event,
    field::{Field, Visit},
};

/// A record can hold the host's own text, such as a failure's, which may have any length.
const LONGEST_BYTES: usize = 4096;

/// One thing that was logged.
#[derive(Default)]
pub struct Record {
    /// 10 debug, 20 info, 30 warning or 40 error.
    pub level: i32,
    message: String,
    fields: Vec<(&'static str, Value)>,
    /// The message, followed by each field as `name=value`.
    pub line: String,
}

impl Record {
    pub(super) fn plain(level: i32, message: String) -> Self {
        Self { level, line: message.clone(), message, fields: Vec::new() }
    }

    pub(super) fn of_event(level: i32, event: &Event<'_>) -> Self {
        let mut record = Self { level, ..Self::default() };
        event.record(&mut record);
        record.line = cut(&format!("{}{}", record.message, record.line));
        record.message = cut(&record.message);
        record
    }

    /// Its key, job or the like.
    pub(super) fn subject(&self) -> Option<Value> {
        self.fields.first().map(|(_, value)| value.clone())
    }

    pub(super) fn with_prefix(mut self, prefix: &str) -> Self {
        self.message.insert_str(0, prefix);
        self.line.insert_str(0, prefix);
        self
    }

    /// An object with the `message`, the `fields` in their order, and the `line`.
    pub fn to_json(&self) -> String {
        let field = |(name, value): &(&str, Value)| format!("{}:{value}", json!(name));
        let fields = self.fields.iter().map(field).collect::<Vec<_>>().join(",");
        let (message, line) = (json!(self.message), json!(self.line));
        format!(r#"{{"message":{message},"fields":{{{fields}}},"line":{line}}}"#)
    }

    fn add(&mut self, field: &Field, in_line: &dyn Debug, value: Value) {
        _ = write!(self.line, " {field}={in_line:?}");
        self.fields.push((field.name(), value));
    }
}

/// Integers stay numbers. Anything else becomes text.
impl Visit for Record {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        let text = format!("{value:?}");
        if field.name() == "message" {
            self.message = text;
        } else {
            self.add(field, value, cut(&text).into());
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.add(field, &value, cut(value).into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add(field, &value, value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add(field, &value, value.into());
    }
}

fn cut(text: &str) -> String {
    if text.len() > LONGEST_BYTES {
        format!("{}...", &text[..text.floor_char_boundary(LONGEST_BYTES)])
    } else {
        text.into()
    }
}
