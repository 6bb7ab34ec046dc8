use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::Key;

/// Lets the calls for the same keys through one at a time, in order of arrival. A crowd that
/// waits for one key then takes up one connection, and leaves the rest to other keys.
#[derive(Debug, Default)]
pub struct Turnstiles(Arc<Mutex<Map>>);

type Map = BTreeMap<Arc<[Key]>, Weak<Turnstile>>;

#[derive(Debug)]
struct Turnstile {
    gate: Arc<tokio::sync::Mutex<()>>,
    keys: Arc<[Key]>,
    map: Arc<Mutex<Map>>,
}

/// A turn at one of the [`Turnstiles`]. It ends when it is dropped.
#[derive(Debug)]
pub struct Turn {
    _gate: OwnedMutexGuard<()>,
    _turnstile: Arc<Turnstile>,
}

impl Turnstiles {
    /// Waits for the calls that came earlier with these keys.
    pub async fn turn(&self, keys: &[Key]) -> Turn {
        let turnstile = self.join(keys);
        Turn { _gate: turnstile.gate.clone().lock_owned().await, _turnstile: turnstile }
    }

    /// Whether a call has its turn with these keys, or waits for it.
    pub fn is_taken(&self, keys: &[Key]) -> bool {
        self.0.lock().contains_key(keys)
    }

    fn join(&self, keys: &[Key]) -> Arc<Turnstile> {
        let mut map = self.0.lock();
        map.get(keys).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turnstile = Arc::new(Turnstile {
                gate: Arc::default(),
                keys: keys.into(),
                map: self.0.clone(),
            });
            map.insert(turnstile.keys.clone(), Arc::downgrade(&turnstile));
            turnstile
        })
    }
}

impl Drop for Turnstile {
    fn drop(&mut self) {
        let mut map = self.map.lock();
        if map.get(&self.keys).is_some_and(|turnstile| turnstile.strong_count() == 0) {
            map.remove(&self.keys);
        }
    }
}
