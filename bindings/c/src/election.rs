//! Elections.

use std::mem::MaybeUninit;

use ticklease_host::{Client, Election};

use crate::{boundary::*, handles::*, options::settings, status::*};

/// An election. This touches no store. Options: ttl, label, grace.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_election_new(
    client: ticklease_client,
    name: ticklease_string,
    options: ticklease_options,
    election: Option<&mut MaybeUninit<ticklease_election>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        give(election, || {
            Ok(insert(Election::new(
                &*get::<Client>(client)?,
                name.required("name")?,
                settings(options)?,
            )?))
        })
    })
}

/// Stands as a candidate. The task's work is each term as leader. Finishing it with a success
/// keeps the lead; with a failure, the candidate steps down and stands again.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_election_start(
    election: ticklease_election,
    cancel: ticklease_cancel,
    task: Option<&mut MaybeUninit<ticklease_task>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_object(get::<Election>(election)?.start(), cancel, task))
}

/// Whether this candidate leads, by this host's clock. False for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_election_is_leader(election: ticklease_election) -> bool {
    read(election, Election::is_leader).unwrap_or(false)
}

/// The live candidates, the leader first, each with `owner`, `label`, `since` and `is_leader`.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_election_members(
    election: ticklease_election,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_object(get::<Election>(election)?.members(), cancel, json))
}
