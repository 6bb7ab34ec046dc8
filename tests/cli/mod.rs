//! The `ticklease` program.

mod children;
mod operator;
mod terminal;
mod ticks;
mod usage;
