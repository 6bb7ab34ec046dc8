//! The host's time zone, which cron would use.
#![expect(unsafe_code)]

use std::mem::MaybeUninit;

use nix::libc;
use ticklease::{Clock, SystemClock};

/// All year round, which London's is not.
pub(super) fn is_utc_on_this_host() -> bool {
    let now = SystemClock::new().wall().as_second();
    (0..12).all(|month| {
        let (time, mut local) =
            ((now + month * 30 * 86_400) as _, MaybeUninit::<libc::tm>::zeroed());
        // SAFETY: localtime_r only writes to `local`, for which zeros are valid.
        unsafe {
            libc::localtime_r(&raw const time, local.as_mut_ptr());
            local.assume_init().tm_gmtoff == 0
        }
    })
}
