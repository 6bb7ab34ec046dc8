//! The ledger, its pins and its sweeps.

use std::{ffi::c_void, mem::MaybeUninit};

use ticklease_host::{Call, Client, Error, Lease, Ledger, Pin, Probe, Verdict};

use crate::{boundary::*, handles::*, options::settings, status::*, steps::*, text::Text};

/// The target answered, and still needs the ids given. Its other records are deleted.
pub const TICKLEASE_VERDICT_ALIVE: i32 = 1;
/// The target no longer exists. All its records are deleted.
pub const TICKLEASE_VERDICT_GONE: i32 = 2;
/// The target is down. Its tombstones stay for the retention.
pub const TICKLEASE_VERDICT_UNREACHABLE: i32 = 3;
/// Nothing was learned.
pub const TICKLEASE_VERDICT_UNKNOWN: i32 = 4;

/// # Safety
///
/// `id` is NULL, or points to `length` bytes.
unsafe fn on_record(
    ledger: ticklease_ledger,
    target: ticklease_string,
    id: *const c_void,
    length: usize,
    call: fn(&Ledger, String, Vec<u8>) -> Call,
) -> Result<Call> {
    // SAFETY: the caller's promise.
    let id = unsafe { array("id", id.cast::<u8>(), length) }?;
    Ok(call(&*get::<Ledger>(ledger)?, target.required("target")?, id))
}

/// A ledger. This touches no store. Options: retention, ttl.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_ledger_new(
    client: ticklease_client,
    name: ticklease_string,
    options: ticklease_options,
    ledger: Option<&mut MaybeUninit<ticklease_ledger>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        give(ledger, || {
            Ok(insert(Ledger::new(
                &*get::<Client>(client)?,
                name.required("name")?,
                settings(options)?,
            )?))
        })
    })
}

/// The record with this id (1 to 256 bytes): `tombstone`, `written` and `pins`; or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ticklease_ledger_get(
    ledger: ticklease_ledger,
    target: ticklease_string,
    id: *const c_void,
    id_length: usize,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        // SAFETY: the caller passes `id_length` bytes.
        wait_object(unsafe { on_record(ledger, target, id, id_length, Ledger::get) }?, cancel, json)
    })
}

/// Adds an ordinary record, or refreshes the one that is there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ticklease_ledger_put(
    ledger: ticklease_ledger,
    target: ticklease_string,
    id: *const c_void,
    id_length: usize,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        // SAFETY: the caller passes `id_length` bytes.
        wait_flag(unsafe { on_record(ledger, target, id, id_length, Ledger::put) }?, cancel, None)
    })
}

/// Makes the record a tombstone, unless it is pinned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ticklease_ledger_tombstone(
    ledger: ticklease_ledger,
    target: ticklease_string,
    id: *const c_void,
    id_length: usize,
    cancel: ticklease_cancel,
    is_tombstone: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        // SAFETY: the caller passes `id_length` bytes.
        wait_flag(
            unsafe { on_record(ledger, target, id, id_length, Ledger::tombstone) }?,
            cancel,
            is_tombstone,
        )
    })
}

/// Pins the record, or gives TICKLEASE_TARGET_DOWN or TICKLEASE_TOMBSTONED.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub unsafe extern "C" fn ticklease_ledger_admit(
    ledger: ticklease_ledger,
    target: ticklease_string,
    id: *const c_void,
    id_length: usize,
    cancel: ticklease_cancel,
    pin: Option<&mut MaybeUninit<ticklease_pin>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_ledger_admit(ledger, target, id, id_length, cancel, pin, error))
}

unsafe extern "C" fn begin_ledger_admit<'a>(
    ledger: ticklease_ledger,
    target: ticklease_string,
    id: *const c_void,
    id_length: usize,
    cancel: ticklease_cancel,
    pin: Out<'a, ticklease_pin>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(error, async move {
        // SAFETY: the caller passes `id_length` bytes.
        let call = unsafe { on_record(ledger, target, id, id_length, Ledger::admit) }?;
        wait_grant(call, cancel, pin).await
    })
}

/// Marks the target down. A second call keeps the first time.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_ledger_mark_down(
    ledger: ticklease_ledger,
    target: ticklease_string,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_flag(get::<Ledger>(ledger)?.mark_down(target.required("target")?), cancel, None)
    })
}

/// Clears the target's mark, and starts a new epoch.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_ledger_resume(
    ledger: ticklease_ledger,
    target: ticklease_string,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_flag(get::<Ledger>(ledger)?.resume(target.required("target")?), cancel, None)
    })
}

/// Every target, each with `name`, `epoch` and `down_since`.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_ledger_targets(
    ledger: ticklease_ledger,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_object(get::<Ledger>(ledger)?.targets(), cancel, json))
}

/// Starts a sweep. The task's work is probes, and it ends with a report for each target. Its
/// writes depend on the lease `under`, unless that is 0. Options: concurrency, probe_timeout, budget.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_ledger_sweep(
    ledger: ticklease_ledger,
    options: ticklease_options,
    under: ticklease_lease,
    cancel: ticklease_cancel,
    task: Option<&mut MaybeUninit<ticklease_task>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_object(
            get::<Ledger>(ledger)?
                .sweep(settings(options)?, optional::<Lease>(under)?.as_deref())?,
            cancel,
            task,
        )
    })
}

/// Whether the pin still protects its record. False for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_pin_is_held(pin: ticklease_pin) -> bool {
    read(pin, Pin::is_held).unwrap_or(false)
}

/// Unpins the record.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_pin_finish(
    pin: ticklease_pin,
    cancel: ticklease_cancel,
    was_held: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_flag(get::<Pin>(pin)?.finish(), cancel, was_held))
}

/// Leaves the record pinned until the client is closed, even once the handle is freed: for when
/// the work may still be running, as it may when a garbage collector frees the handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_pin_keep(
    pin: ticklease_pin,
    was_held: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || write(was_held, get::<Pin>(pin)?.keep()))
}

/// The name of the target to probe.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_probe_target(
    probe: ticklease_probe,
    target: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || give(target, || Ok(insert(Text::new(get::<Probe>(probe)?.target())))))
}

/// Whether the sweep has stopped waiting for this probe. True for a bad handle.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_probe_is_cancelled(probe: ticklease_probe) -> bool {
    read(probe, Probe::is_cancelled).unwrap_or(true)
}

/// Gives the sweep a TICKLEASE_VERDICT_*. Only TICKLEASE_VERDICT_ALIVE uses the `id_count` ids
/// and their lengths.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ticklease_probe_answer(
    probe: ticklease_probe,
    verdict: i32,
    ids: *const *const c_void,
    id_lengths: *const usize,
    id_count: usize,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        // SAFETY: the caller passes `id_count` ids and lengths, and each id has its length.
        let ids = unsafe {
            let ids = array("ids", ids, id_count)?.into_iter().zip(array(
                "id_lengths",
                id_lengths,
                id_count,
            )?);
            ids.map(|(id, length)| array("an id", id.cast::<u8>(), length))
                .collect::<Result<Vec<_>>>()?
        };
        get::<Probe>(probe)?.answer(Ok(match verdict {
            TICKLEASE_VERDICT_ALIVE => Verdict::alive(ids),
            TICKLEASE_VERDICT_GONE => Verdict::Gone,
            TICKLEASE_VERDICT_UNREACHABLE => Verdict::Unreachable,
            TICKLEASE_VERDICT_UNKNOWN => Verdict::Unknown,
            _ => return Err(Error::invalid(format!("{verdict} is not a verdict")).into()),
        }));
        Ok(())
    })
}

/// Tells the sweep that the probe failed, which counts as TICKLEASE_VERDICT_UNKNOWN.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_probe_fail(
    probe: ticklease_probe,
    failure: ticklease_string,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        get::<Probe>(probe)?.answer(Err(failure.required("failure")?));
        Ok(())
    })
}
