//! Compiles the README's Rust example.

#[doc = include_str!("../README.md")]
#[cfg(doctest)]
struct Readme;
