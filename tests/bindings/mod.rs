//! The C library and the Python package.

mod c;
mod header;
mod python;
