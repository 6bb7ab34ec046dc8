//! The C library. `cbindgen.toml` states its conventions, at the top of the header.
//!
//! Most functions are in `operations.rs`, which is generated from the methods of `ticklease-host`.
//!
//! Every function that takes a pointer has the same contract: it is NULL, or valid for what the
//! header says.
#![expect(unsafe_code, non_camel_case_types, unreachable_pub, reason = "the items are for C")]

mod accessors;
mod boundary;
mod handles;
#[rustfmt::skip]
mod operations;
mod options;
/// cbindgen:ignore
mod pthread_cancel;
mod queue;
mod status;
/// cbindgen:ignore
mod steps;
mod text;
mod verdict;
mod waiter;
mod work;

pub use text::{
    TICKLEASE_LOG_DEBUG, TICKLEASE_LOG_ERROR, TICKLEASE_LOG_INFO, TICKLEASE_LOG_WARNING,
};
