//! The C library. `cbindgen.toml` states its conventions, at the top of the header.
//!
//! Every function that takes a pointer has the same contract: it is NULL, or valid for what the
//! header says.
#![expect(unsafe_code, non_camel_case_types, unreachable_pub, reason = "the items are for C")]

mod boundary;
mod client;
mod election;
mod handles;
mod job;
mod lease;
mod ledger;
mod options;
mod queue;
mod status;
/// cbindgen:ignore
mod steps;
mod task;
mod text;

pub use text::{
    TICKLEASE_LOG_DEBUG, TICKLEASE_LOG_ERROR, TICKLEASE_LOG_INFO, TICKLEASE_LOG_WARNING,
};
