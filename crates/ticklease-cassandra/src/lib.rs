//! The Cassandra backend of ticklease.
