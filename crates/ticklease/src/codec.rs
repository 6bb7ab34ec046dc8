//! How the client's values are stored: as JSON that names its format.
//!
//! Each stored struct keeps the fields that it does not know in an [`Other`] and writes them
//! back, so that an older replica loses nothing that a newer one stored.

use serde::{Serialize, de::DeserializeOwned};
use ticklease_core::{Bytes, Entry, Error, Key, Result, Value};

use crate::space::name_of;

const FORMAT: u32 = 1;
const USUAL_START: &str = r#"{"format":1,"#;

pub(crate) type Other = serde_json::Map<String, serde_json::Value>;

/// For the fields that are left out when they say nothing.
pub(crate) fn is_default<T: Default + PartialEq>(field: &T) -> bool {
    *field == T::default()
}

/// How many bytes `c` takes in a JSON string.
pub(crate) fn json_bytes(c: char) -> usize {
    match c {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        '\0'..' ' => 6,
        _ => c.len_utf8(),
    }
}

/// The start of `text` that takes at most `bytes` in JSON.
pub(crate) fn cut(text: &str, bytes: usize) -> &str {
    let mut used = 0;
    let mut too_many = text.char_indices().skip_while(|(_, c)| {
        used += json_bytes(*c);
        used <= bytes
    });
    &text[..too_many.next().map_or(text.len(), |(end, _)| end)]
}

/// The entry's value, unless the entry is damaged.
pub(crate) fn value_of(entry: &Entry) -> Result<Option<&Value>> {
    entry.damage().map_or(Ok(entry.value.as_ref()), |damage| Err(damage.clone()))
}

/// Any of the client's values as JSON, with the format version first.
pub(crate) fn encode<T: Serialize>(content: &T) -> Result<Bytes> {
    #[derive(Serialize)]
    struct Versioned<'a, T> {
        format: u32,
        #[serde(flatten)]
        content: &'a T,
    }
    let json = serde_json::to_vec(&Versioned { format: FORMAT, content });
    json.map(Bytes::from)
        .map_err(|cause| Error::internal(format!("a value cannot be written as JSON: {cause}")))
}

/// How an error names the value of `key`.
pub(crate) fn describe(key: &Key) -> String {
    format!("the value of {:?}", name_of(key))
}

/// Reads what [`encode`] wrote. The version is checked before the rest is looked at.
pub(crate) fn decode<T: DeserializeOwned>(key: &Key, value: &Value) -> Result<T> {
    // Every poll comes here. As `encode` wrote it, a value needs no tree of its fields.
    let rest = str::from_utf8(&value.bytes).ok().and_then(|text| text.strip_prefix(USUAL_START));
    if let Some(Ok(content)) = rest.map(|rest| serde_json::from_str(&["{", rest].concat())) {
        return Ok(content);
    }
    let what = || describe(key);
    let mut fields: Other =
        serde_json::from_slice(&value.bytes).map_err(|cause| Error::damaged(what(), cause))?;
    match fields.remove("format").and_then(|format| format.as_u64()) {
        Some(format) if format == u64::from(FORMAT) => {
            T::deserialize(fields).map_err(|cause| Error::damaged(what(), cause))
        }
        Some(format) => Err(Error::unknown_format(what(), format, FORMAT)),
        None => Err(Error::damaged(what(), "it names no format")),
    }
}

#[cfg(test)]
mod tests;
