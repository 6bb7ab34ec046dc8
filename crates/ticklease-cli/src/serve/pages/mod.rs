//! The dashboard's pages. `maud` escapes all that is put in them.

mod confirm;
mod doctor;
mod job;
mod jobs;
mod layout;
mod leases;
mod parts;
mod runs;
mod sign_in;
mod words;

pub(super) use confirm::{act, confirm, journal};
pub(super) use doctor::doctor;
pub(super) use job::job;
pub(super) use jobs::jobs;
pub(super) use layout::{not_found, refused};
pub(super) use leases::{leaders, leases, semaphores};
pub(super) use sign_in::{sign_in, sign_in_form, sign_out};
