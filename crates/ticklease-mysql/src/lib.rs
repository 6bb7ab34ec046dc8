//! The MySQL and MariaDB backend of ticklease.
