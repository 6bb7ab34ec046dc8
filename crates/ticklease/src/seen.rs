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
    /// Has a key from its job's first look until the job is dropped.
    by_key: HashMap<Key, Option<Value>>,
    bytes: usize,
}

fn size(value: Option<&Value>) -> usize {
    value.map_or(0, |value| value.bytes.len())
}

impl Seen {
    /// The key's value, once. The store may have another by now. From here on, the key's values
    /// are kept.
    pub(crate) fn take(&self, key: &Key) -> Option<Value> {
        let mut values = self.0.lock();
        let value = values.by_key.insert(key.clone(), None).flatten();
        values.bytes -= size(value.as_ref());
        value
    }

    /// Keeps the value of a key that nobody holds, if a job will ask for it and there is room.
    pub(crate) fn keep(&self, key: &Key, value: Value) {
        let Values { by_key, bytes } = &mut *self.0.lock();
        let Some(kept) = by_key.get_mut(key) else { return };
        *bytes -= size(kept.as_ref());
        *kept = Some(value).filter(|value| *bytes + value.bytes.len() <= MOST_BYTES);
        *bytes += size(kept.as_ref());
    }

    pub(crate) fn forget(&self, key: &Key) {
        let mut values = self.0.lock();
        values.bytes -= size(values.by_key.remove(key).flatten().as_ref());
    }
}

#[cfg(test)]
mod tests {
    use ticklease_core::Version;

    use super::*;

    #[test]
    fn a_value_is_kept_only_for_a_job_that_has_looked_and_while_there_is_room() {
        let (seen, keys) = (Seen::default(), ["a", "b", "c"].map(|it| Key::new(it).unwrap()));
        let third = Value::new(vec![0; MOST_BYTES / 3 + 1], Version::new(1).unwrap());
        let keep_all = || keys.iter().for_each(|key| seen.keep(key, third.clone()));
        let take_all = || keys.each_ref().map(|key| seen.take(key).is_some());
        keep_all();
        assert_eq!(take_all(), [false; 3]);
        keep_all();
        keep_all();
        assert_eq!((take_all(), take_all()), ([true, true, false], [false; 3]));
        keep_all();
        seen.forget(&keys[0]);
        keep_all();
        assert_eq!(take_all(), [false, true, true]);
    }
}
