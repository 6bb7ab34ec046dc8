//! The Kubernetes backend of ticklease.
