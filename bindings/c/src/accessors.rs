//! What an object tells of itself, where that does not have the shape of an operation.

use std::mem::MaybeUninit;

use ticklease_host::{Election, Error, Json, Lease, Pin, Probe};

use crate::{boundary::*, handles::*, status::*};

/// All the keys, as a JSON array.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_keys(
    lease: ticklease_lease,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || give(json, || Ok(insert(Text::new(Json::of(&get::<Lease>(lease)?.keys())?.0)))))
}

/// A tick's time in its schedule, and its attempt, from 1. An error for a plain lease.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_tick(
    lease: ticklease_lease,
    at: Option<&mut MaybeUninit<i64>>,
    attempt: Option<&mut MaybeUninit<u32>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        let tick = get::<Lease>(lease)?
            .tick()
            .ok_or_else(|| Error::invalid("this lease is not a tick"))?;
        write(at, tick.0).and(write(attempt, tick.1))
    })
}

/// What the first key's last holder saved. TICKLEASE_EMPTY if there is nothing.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_checkpoint(
    lease: ticklease_lease,
    checkpoint: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        let none = || Failure::new(TICKLEASE_EMPTY, "there is no checkpoint", None);
        give(checkpoint, || {
            Ok(insert(Text::new(get::<Lease>(lease)?.checkpoint().ok_or_else(none)?)))
        })
    })
}

/// Whether the lease is held, by this host's clock. Once false, it stays false. False for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_is_held(lease: ticklease_lease) -> bool {
    read(lease, Lease::is_held).unwrap_or(false)
}

/// Whether the work should wind up: its task was asked to stop, or it is cancelled. True for a
/// bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_is_stopping(lease: ticklease_lease) -> bool {
    read(lease, Lease::is_stopping).unwrap_or(true)
}

/// Whether the work must end now: the lease is not held, or a stop's grace is over. True for a
/// bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_lease_is_cancelled(lease: ticklease_lease) -> bool {
    read(lease, Lease::is_cancelled).unwrap_or(true)
}

/// Whether this candidate leads, by this host's clock. False for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_election_is_leader(election: ticklease_election) -> bool {
    read(election, Election::is_leader).unwrap_or(false)
}

/// Whether the pin still protects its record. False for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_pin_is_held(pin: ticklease_pin) -> bool {
    read(pin, Pin::is_held).unwrap_or(false)
}

/// Whether the sweep has stopped waiting for this probe. True for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_probe_is_cancelled(probe: ticklease_probe) -> bool {
    read(probe, Probe::is_cancelled).unwrap_or(true)
}
