//! Coordination that real services had written by hand, on every store.

mod billing;
mod cleanup;
mod housekeeping;
mod segments;
mod sweeper;
