//! The `ticklease` program.

mod children;
mod leftovers;
mod operator;
mod terminal;
mod ticks;
mod usage;
