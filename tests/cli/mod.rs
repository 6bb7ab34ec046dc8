//! The `ticklease` program.

mod advice;
mod children;
mod connecting;
mod echoes;
mod interpreters;
mod leftovers;
mod listings;
mod operator;
mod owed;
mod past;
mod schedules;
mod terminal;
mod ticks;
mod times;
mod triggers;
mod usage;
