//! The client's rules, on virtual time, where "never missing" and "not before" are exact.

mod advance;
mod archive;
mod catch_up;
mod costs;
mod guesses;
mod hand_over;
mod keeper;
mod limits;
mod loops;
mod retries;
mod rollout;
mod schedules;
mod semaphores;
mod tries;
mod triggers;
