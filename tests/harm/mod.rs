//! ticklease does its host no harm, keeps one fault from spreading, and answers truly under faults.

mod answers;
mod bad_key;
mod connections;
mod echoes;
mod renewal;
mod sizes;
