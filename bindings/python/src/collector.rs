//! Keeps Python's garbage collector from running finalizers under Rust frames.
#![expect(unsafe_code)]

use pyo3::{ffi, prelude::*};

/// Before Python 3.12, making a list, a tuple or an instance can start a collection. `make` must
/// keep the GIL, so that no other thread sees the pause.
pub(crate) fn paused<T>(py: Python<'_>, make: impl FnOnce() -> T) -> T {
    // A Python without the GIL is later than 3.12, and its other threads would see the pause.
    if cfg!(Py_GIL_DISABLED) {
        return make();
    }
    // SAFETY: `py` shows that the GIL is held.
    let was_enabled = unsafe { ffi::PyGC_Disable() } != 0;
    let _resume = was_enabled.then(|| Resume(py));
    make()
}

struct Resume<'py>(Python<'py>);

impl Drop for Resume<'_> {
    fn drop(&mut self) {
        // SAFETY: the field shows that the GIL is held.
        unsafe { ffi::PyGC_Enable() };
    }
}
