//! Coordination that real services had written by hand, on every store.

mod cleanup;
mod housekeeping;
mod segments;
mod sweeper;
