//! The client's rules, on virtual time, where "never missing" and "not before" are exact.

mod keeper;
mod loops;
mod tries;
