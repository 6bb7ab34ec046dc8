//! The `ticklease` program.

mod children;
mod echoes;
mod leftovers;
mod listings;
mod operator;
mod terminal;
mod ticks;
mod usage;
