//! The `ticklease` program.

mod children;
mod terminal;
mod ticks;
mod usage;
