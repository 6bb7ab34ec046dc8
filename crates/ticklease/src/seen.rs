//! The values that a client last saw on its jobs' keys, so that it can claim a tick without a read.

use std::collections::HashMap;

use parking_lot::Mutex;
use ticklease_core::{Key, Value};

/// Room for about a thousand jobs with a full history. Others are read, which is only slower.
const MOST_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Seen(Mutex<Values>);

#[derive(Default)]
struct Values {
    by_key: HashMap<Key, Value>,
    bytes: usize,
}

impl Seen {
    /// Keeps the value of a key that nobody holds.
    pub(crate) fn keep(&self, key: &Key, value: Value) {
        let mut values = self.0.lock();
        if values.bytes + value.bytes.len() > MOST_BYTES {
            *values = Values::default();
        }
        values.bytes += value.bytes.len();
        if let Some(old) = values.by_key.insert(key.clone(), value) {
            values.bytes -= old.bytes.len();
        }
    }

    /// The key's value, once. The store may have another by now.
    pub(crate) fn take(&self, key: &Key) -> Option<Value> {
        let mut values = self.0.lock();
        let value = values.by_key.remove(key)?;
        values.bytes -= value.bytes.len();
        Some(value)
    }
}

#[cfg(test)]
mod tests {
    use ticklease_core::Version;

    use super::*;

    #[test]
    fn values_are_forgotten_when_they_outgrow_their_room_and_only_then() {
        let (seen, [a, b, c]) = (Seen::default(), ["a", "b", "c"].map(|it| Key::new(it).unwrap()));
        let third = Value::new(vec![0; MOST_BYTES / 3 + 1], Version::new(1).unwrap());
        for key in [&a, &a, &a, &b] {
            seen.keep(key, third.clone());
        }
        assert!(seen.take(&a).is_some() && seen.take(&a).is_none());
        for key in [&a, &c] {
            seen.keep(key, third.clone());
        }
        assert_eq!([a, b, c].map(|key| seen.take(&key).is_some()), [false, false, true]);
    }
}
