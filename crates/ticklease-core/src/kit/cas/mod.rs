//! A coordinator for a store that can only compare and swap one document.

mod clock;
mod coordinator;
mod document;
mod page;
mod purge;
mod store;
mod table;
#[cfg(test)]
mod tests;

pub use coordinator::Cas;
pub use document::Document;
pub use store::{CasStore, Listed, Listing, Stored};
