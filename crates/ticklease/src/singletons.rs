//! State that all of a client's handles to one key share, for as long as any of them lives.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use ticklease_core::Key;

type Map = HashMap<(TypeId, Key), Weak<dyn Any + Send + Sync>>;

#[derive(Default)]
pub(crate) struct Singletons(Mutex<Map>);

impl Singletons {
    /// The live `T` of `key`, or else a new one.
    pub(crate) fn get<T: Any + Send + Sync>(&self, key: &Key, make: impl FnOnce() -> T) -> Arc<T> {
        let (mut map, id) = (self.0.lock(), (TypeId::of::<T>(), key.clone()));
        if let Some(live) = map.get(&id).and_then(|weak| weak.upgrade()?.downcast().ok()) {
            return live;
        }
        if map.len() == map.capacity() {
            map.retain(|_, weak| weak.strong_count() > 0);
            let live = map.len();
            map.reserve(live);
        }
        let made = Arc::new(make());
        let weak: Weak<T> = Arc::downgrade(&made);
        map.insert(id, weak);
        made
    }
}
