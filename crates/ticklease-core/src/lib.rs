//! What a ticklease backend is made of: the [`Coordinator`] trait, its types, the [`Error`]
//! and the [`Registry`].
//!
//! Applications use the `ticklease` crate. Depend on this one to put ticklease on another store:
//! implement [`Coordinator`] and [`Backend`], then run `ticklease-conformance` against them.
//! The [`kit`] module has the parts that most backends need. With [`kit::Cas`], a store needs only
//! four calls.

mod blocking;
mod capabilities;
mod clock;
mod coordinator;
mod credentials;
mod duration;
mod entry;
mod error;
mod finding;
mod ids;
mod key;
pub mod kit;
pub mod limits;
mod manual_clock;
mod registry;
mod reply;
mod request;
mod signal;
mod sql_pool;
mod text;
mod tls_files;
mod url;

pub use async_trait::async_trait;
pub use bytes::Bytes;
pub use jiff::Timestamp;

pub use capabilities::Capabilities;
pub use clock::{Clock, SystemClock, VirtualClock};
pub use coordinator::Coordinator;
pub use credentials::{Credentials, Password};
pub use duration::parse_duration;
pub use entry::{Entry, Holder, Value};
pub use error::{Error, ErrorKind, Result};
pub use finding::{Finding, Severity};
pub use ids::{Fence, LeaseId, Namespace, Version};
pub use key::Key;
#[doc(hidden)]
pub use manual_clock::ManualClock;
pub use registry::{Backend, Registry, Target};
pub use reply::{Acquired, Committed, Grant, Released, Reply};
pub use request::{Acquire, Commit, Condition, Page, Read, Release, Renewal, Swap, Write};
pub use signal::{Tether, WakeupHub, Wakeups};
pub use sql_pool::{PoolTarget, SqlConnection, SqlError, SqlPool};
pub use text::format_duration;
