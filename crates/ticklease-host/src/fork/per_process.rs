//! State that belongs to one process. A forked child must neither use its parent's nor drop it:
//! the threads behind it are gone, and its locks may be held for ever.
#![expect(unsafe_code)]

use std::{
    marker::PhantomData,
    sync::{
        OnceLock,
        atomic::{AtomicPtr, Ordering},
    },
};

use super::handlers::generation;

/// A value that each process makes for itself.
pub(crate) struct PerProcess<T>(AtomicPtr<(u64, T)>, PhantomData<OnceLock<T>>);

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    /// One that only this process has.
    pub(crate) fn with(value: T) -> Self {
        Self(AtomicPtr::new(Box::into_raw(Box::new((generation(), value)))), PhantomData)
    }

    pub(crate) fn get(&self) -> Option<&T> {
        // SAFETY: a stored pointer comes from a box that only `drop` frees.
        let stored = unsafe { self.0.load(Ordering::Acquire).as_ref() };
        stored.filter(|(born, _)| *born == generation()).map(|(_, value)| value)
    }

    pub(crate) fn get_or_default(&self) -> &T
    where
        T: Default,
    {
        loop {
            let inherited = self.0.load(Ordering::Acquire);
            if let Some(value) = self.get() {
                return value;
            }
            let new = Box::into_raw(Box::new((generation(), T::default())));
            if self.0.compare_exchange(inherited, new, Ordering::AcqRel, Ordering::Acquire).is_err()
            {
                // SAFETY: another thread was first, so nobody has seen this box.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: the pointer comes from a box, and `&mut self` excludes every borrow of it.
            drop(unsafe { Box::from_raw(*self.0.get_mut()) });
        }
    }
}
