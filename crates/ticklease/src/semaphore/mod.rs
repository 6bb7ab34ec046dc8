//! The weighted, first-come semaphore. `ticket` has the idea, and `join` and `wait` the two steps
//! of taking a permit.

mod handle;
mod join;
mod local;
mod pace;
mod queue;
mod revoke;
mod status;
mod ticket;
mod wait;

pub use handle::Semaphore;
pub(crate) use handle::{checked_key, pass_on};
pub(crate) use revoke::{revoke_permit, split_permit_key};
pub use status::{Permit, SemaphoreStatus};
