//! Leases: taking them, keeping them and giving them back.

mod acquire;
mod handle;
mod hold;
mod keeper;
mod options;
mod release;
mod renewer;
mod retries;
mod shared;
mod term;
mod undo;
mod wait;
mod write;

pub(crate) use acquire::{Answer, busy, request, try_keys};
pub use handle::Lease;
pub(crate) use hold::{Notice, Queued};
pub use options::{IntoKeys, LeaseOptions};
pub(crate) use options::{check_span, lease_keys};
pub(crate) use release::{close, send_release};
pub(crate) use shared::Shared;
pub(crate) use wait::{TETHERED_POLL, acquire};
pub(crate) use write::{AcquireWrite, ReleaseWrite};
