//! Leases: taking them, keeping them and giving them back.

mod acquire;
mod handle;
mod hold;
mod holder;
mod keeper;
mod options;
mod release;
mod renewer;
mod retries;
mod settle;
mod term;
mod token;
mod wait;

pub(crate) use acquire::{Answer, request};
pub use handle::Lease;
pub(crate) use hold::Notice;
pub use holder::Holder;
pub(crate) use keeper::Keeper;
pub(crate) use options::check_span;
pub use options::{IntoKeys, LeaseOptions};
pub(crate) use release::close;
pub(crate) use settle::{Refund, Unsettled};
pub(crate) use wait::acquire;
