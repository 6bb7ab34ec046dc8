use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{sync::OwnedMutexGuard, time::Instant};

use crate::{ErrorKind, Key, Result};

/// Lets the calls for the same keys through one at a time, in order of arrival. A crowd that
/// waits for one key then takes up one connection, and leaves the rest to other keys.
#[derive(Debug, Default)]
pub struct Turnstiles {
    map: Arc<Mutex<Map>>,
    /// Held by the one call that tries again for a lock.
    lock_retry: tokio::sync::Mutex<()>,
}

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

    /// Makes `call` in its turn, and again for as long as it fails with `timeout`, which must mean
    /// that it waited `lock_wait` for a lock and changed nothing. All the calls that try again take
    /// turns on one connection, and leave the rest to other keys.
    pub async fn until_unlocked<T, F: Future<Output = Result<T>>>(
        &self,
        keys: &[Key],
        lock_wait: Duration,
        timeout: Duration,
        call: impl Fn() -> F,
    ) -> Result<T> {
        let began = Instant::now();
        let _turn = if keys.is_empty() { None } else { Some(self.turn(keys).await) };
        let mut answer = call().await;
        // The last try ends before the client's timeout, so that the error names the cause. The
        // call may have spent one more wait before it came here, merged with others.
        let is_in_time = || began.elapsed() + lock_wait * 5 / 2 < timeout;
        while answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout) && is_in_time()
        {
            let _alone = self.lock_retry.lock().await;
            answer = call().await;
        }
        answer
    }

    /// Whether a call has its turn with these keys, or waits for it.
    pub fn is_taken(&self, keys: &[Key]) -> bool {
        self.map.lock().contains_key(keys)
    }

    fn join(&self, keys: &[Key]) -> Arc<Turnstile> {
        let mut map = self.map.lock();
        map.get(keys).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turnstile = Arc::new(Turnstile {
                gate: Arc::default(),
                keys: keys.into(),
                map: self.map.clone(),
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
