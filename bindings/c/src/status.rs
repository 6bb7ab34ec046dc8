//! Status codes.

use ticklease_host::{ErrorKind, SkipReason};

/// 0 is a success. A positive status is an answer that is no failure, and a negative one is an
/// error. Treat one that you do not know by its sign.
pub type ticklease_status = i32;

/// The call did what was asked. For a try, that is a grant.
pub const TICKLEASE_OK: ticklease_status = 0;
/// Skipped: the job is paused.
pub const TICKLEASE_SKIP_PAUSED: ticklease_status = 1;
/// Skipped: a key is held, or for a reason with no status, which ticklease_error_reason_name gives.
pub const TICKLEASE_SKIP_BUSY: ticklease_status = 2;
/// Skipped: the tick has been claimed.
pub const TICKLEASE_SKIP_ALREADY_RAN: ticklease_status = 3;
/// Skipped: no tick is claimable.
pub const TICKLEASE_SKIP_NOT_DUE: ticklease_status = 4;
/// Not admitted: the target is marked down.
pub const TICKLEASE_TARGET_DOWN: ticklease_status = 20;
/// Not admitted: the id has a tombstone.
pub const TICKLEASE_TOMBSTONED: ticklease_status = 21;
/// The task has ended. A sweep's reports are the error object's details.
pub const TICKLEASE_DONE: ticklease_status = 30;
/// There is nothing: no event or log record in time, or no checkpoint. In an event it is "false".
pub const TICKLEASE_EMPTY: ticklease_status = 31;
/// No more ticks will come with the tag that is the error object's details. The task goes on.
pub const TICKLEASE_TAG_DONE: ticklease_status = 32;
/// The call has started, and its result will be an event. There is no error object.
pub const TICKLEASE_PENDING: ticklease_status = 33;
/// An argument or a URL is wrong.
pub const TICKLEASE_INVALID_ARGUMENT: ticklease_status = -1;
/// The store could not be reached, or cannot serve now.
pub const TICKLEASE_UNAVAILABLE: ticklease_status = -2;
/// The store was silent, or stopped work did not end.
pub const TICKLEASE_TIMEOUT: ticklease_status = -3;
/// A wait for a key ran out.
pub const TICKLEASE_BUSY: ticklease_status = -4;
/// The store refused the credentials, or they lack a right.
pub const TICKLEASE_AUTH: ticklease_status = -5;
/// The lease is no longer held.
pub const TICKLEASE_LEASE_LOST: ticklease_status = -6;
/// Two clocks disagree by more than a minute.
pub const TICKLEASE_CLOCK_SKEW: ticklease_status = -7;
/// This store, as it is set up, cannot do that.
pub const TICKLEASE_UNSUPPORTED: ticklease_status = -8;
/// The stored data is damaged, or in a newer format.
pub const TICKLEASE_INCOMPATIBLE_STORE: ticklease_status = -9;
/// The call was cancelled.
pub const TICKLEASE_CANCELLED: ticklease_status = -10;
/// The client, the queue or the scheduler was closed.
pub const TICKLEASE_CLOSED: ticklease_status = -11;
/// A fault in ticklease, or a kind of error with no status, which ticklease_error_kind_name gives.
pub const TICKLEASE_INTERNAL: ticklease_status = -12;

pub(crate) fn of_kind(kind: ErrorKind) -> ticklease_status {
    match kind {
        ErrorKind::InvalidArgument => TICKLEASE_INVALID_ARGUMENT,
        ErrorKind::Unavailable => TICKLEASE_UNAVAILABLE,
        ErrorKind::Timeout => TICKLEASE_TIMEOUT,
        ErrorKind::Busy => TICKLEASE_BUSY,
        ErrorKind::Auth => TICKLEASE_AUTH,
        ErrorKind::LeaseLost => TICKLEASE_LEASE_LOST,
        ErrorKind::ClockSkew => TICKLEASE_CLOCK_SKEW,
        ErrorKind::Unsupported => TICKLEASE_UNSUPPORTED,
        ErrorKind::IncompatibleStore => TICKLEASE_INCOMPATIBLE_STORE,
        ErrorKind::Cancelled => TICKLEASE_CANCELLED,
        ErrorKind::Closed => TICKLEASE_CLOSED,
        _ => TICKLEASE_INTERNAL,
    }
}

pub(crate) fn of_skip(reason: SkipReason) -> ticklease_status {
    match reason {
        SkipReason::Paused => TICKLEASE_SKIP_PAUSED,
        SkipReason::AlreadyRan => TICKLEASE_SKIP_ALREADY_RAN,
        SkipReason::NotDue => TICKLEASE_SKIP_NOT_DUE,
        // Also for a reason with no status: it says "not here, not now", and nothing of the tick.
        _ => TICKLEASE_SKIP_BUSY,
    }
}

/// The status's name, as every language spells it, such as "lease_lost" or "already_ran".
/// Do not free it. A number that is no status is "unknown".
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_status_name(status: ticklease_status) -> *const std::ffi::c_char {
    let name = match status {
        TICKLEASE_OK => c"ok",
        TICKLEASE_SKIP_PAUSED => c"paused",
        TICKLEASE_SKIP_BUSY | TICKLEASE_BUSY => c"busy",
        TICKLEASE_SKIP_ALREADY_RAN => c"already_ran",
        TICKLEASE_SKIP_NOT_DUE => c"not_due",
        TICKLEASE_TARGET_DOWN => c"target_down",
        TICKLEASE_TOMBSTONED => c"tombstoned",
        TICKLEASE_DONE => c"done",
        TICKLEASE_EMPTY => c"empty",
        TICKLEASE_TAG_DONE => c"tag_done",
        TICKLEASE_PENDING => c"pending",
        TICKLEASE_INVALID_ARGUMENT => c"invalid_argument",
        TICKLEASE_UNAVAILABLE => c"unavailable",
        TICKLEASE_TIMEOUT => c"timeout",
        TICKLEASE_AUTH => c"auth",
        TICKLEASE_LEASE_LOST => c"lease_lost",
        TICKLEASE_CLOCK_SKEW => c"clock_skew",
        TICKLEASE_UNSUPPORTED => c"unsupported",
        TICKLEASE_INCOMPATIBLE_STORE => c"incompatible_store",
        TICKLEASE_CANCELLED => c"cancelled",
        TICKLEASE_CLOSED => c"closed",
        TICKLEASE_INTERNAL => c"internal",
        _ => c"unknown",
    };
    name.as_ptr()
}

/// The library's version, such as "0.2.0". Do not free it.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
