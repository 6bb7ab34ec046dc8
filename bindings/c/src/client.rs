//! The client.

use std::mem::MaybeUninit;

use ticklease_host::Client;

use crate::{boundary::*, handles::*, options::settings, status::*, steps::*};

/// # Safety
///
/// `keys` is NULL, or points to `count` strings.
pub(crate) unsafe fn keys_of(keys: *const ticklease_string, count: usize) -> Result<Vec<String>> {
    // SAFETY: the caller's promise.
    unsafe { array("keys", keys, count) }?.into_iter().map(|key| key.required("a key")).collect()
}

pub(crate) fn page_limit(limit: usize) -> usize {
    if limit == 0 { usize::MAX } else { limit }
}

/// Connects to the store at `url`. Options: namespace, owner, timeout.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_connect(
    url: ticklease_string,
    options: ticklease_options,
    cancel: ticklease_cancel,
    client: Option<&mut MaybeUninit<ticklease_client>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_object(Client::connect(&url.required("url")?, settings(options)?)?, cancel, client)
    })
}

/// Ends the client's waits, stops its tasks, releases its leases and disconnects. Later calls
/// give TICKLEASE_CLOSED. The handle still needs freeing. It waits for running work, so do not
/// call it from there.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_close(
    client: ticklease_client,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_flag(get::<Client>(client)?.close(), cancel, None))
}

/// JSON with the client's `store`, `namespace`, `owner` and `metrics`.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_info(
    client: ticklease_client,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_object(get::<Client>(client)?.info(), cancel, json))
}

/// The findings of `ticklease doctor`, as a JSON array.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_doctor(
    client: ticklease_client,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_object(get::<Client>(client)?.doctor(), cancel, json))
}

/// Takes a lease on all the keys (1 to 64), or gives TICKLEASE_SKIP_BUSY.
/// Options: ttl, label, auto_renew, max_hold.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub unsafe extern "C" fn ticklease_try_acquire(
    client: ticklease_client,
    keys: *const ticklease_string,
    key_count: usize,
    options: ticklease_options,
    cancel: ticklease_cancel,
    lease: Option<&mut MaybeUninit<ticklease_lease>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_try_acquire(client, keys, key_count, options, cancel, lease, error))
}

unsafe extern "C" fn begin_try_acquire<'a>(
    client: ticklease_client,
    keys: *const ticklease_string,
    key_count: usize,
    options: ticklease_options,
    cancel: ticklease_cancel,
    lease: Out<'a, ticklease_lease>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(error, async move {
        // SAFETY: the caller passes `key_count` keys.
        let keys = unsafe { keys_of(keys, key_count) }?;
        wait_grant(get::<Client>(client)?.try_acquire(keys, settings(options)?)?, cancel, lease)
            .await
    })
}

/// Waits for a lease on all the keys. Options: those of ticklease_try_acquire, and wait, after
/// which it gives TICKLEASE_BUSY. Without that it waits for ever.
///
/// A cancellation point.
#[unsafe(no_mangle)]
#[cfg_attr(has_entry, unsafe(naked))]
pub unsafe extern "C" fn ticklease_acquire(
    client: ticklease_client,
    keys: *const ticklease_string,
    key_count: usize,
    options: ticklease_options,
    cancel: ticklease_cancel,
    lease: Option<&mut MaybeUninit<ticklease_lease>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    enter!(begin_acquire(client, keys, key_count, options, cancel, lease, error))
}

unsafe extern "C" fn begin_acquire<'a>(
    client: ticklease_client,
    keys: *const ticklease_string,
    key_count: usize,
    options: ticklease_options,
    cancel: ticklease_cancel,
    lease: Out<'a, ticklease_lease>,
    error: Out<'a, ticklease_error>,
) -> Box<Steps<'a>> {
    steps(error, async move {
        // SAFETY: the caller passes `key_count` keys.
        let keys = unsafe { keys_of(keys, key_count) }?;
        wait_grant(get::<Client>(client)?.acquire(keys, settings(options)?)?, cancel, lease).await
    })
}

/// Sets a detached lease to expire `ttl` seconds from now. 0 means the TTL that it had.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_renew(
    client: ticklease_client,
    token: ticklease_string,
    ttl: f64,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_flag(
            get::<Client>(client)?
                .renew(token.required("token")?, seconds("ttl", ttl, ttl == 0.0)?),
            cancel,
            None,
        )
    })
}

/// Releases a detached lease.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_release(
    client: ticklease_client,
    token: ticklease_string,
    cancel: ticklease_cancel,
    was_held: Option<&mut MaybeUninit<bool>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_flag(get::<Client>(client)?.release(token.required("token")?), cancel, was_held)
    })
}

/// Forbids the renewal of the lease on `key`, and gives its holder, or null. With `force` its
/// keys free at once, and only the fence tells the old holder from a new one.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_revoke(
    client: ticklease_client,
    key: ticklease_string,
    force: bool,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_object(get::<Client>(client)?.revoke(key.required("key")?, force), cancel, json)
    })
}

/// Up to `limit` holders (0 for all) of the keys that start with `prefix` and sort after `after`,
/// which may be NULL. The JSON has `items`, and `next` to pass as `after`.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_holders(
    client: ticklease_client,
    prefix: ticklease_string,
    after: ticklease_string,
    limit: usize,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_object(
            get::<Client>(client)?.holders(
                prefix.required("prefix")?,
                after.optional("after")?,
                page_limit(limit),
            ),
            cancel,
            json,
        )
    })
}

/// A page of job statuses, as ticklease_holders gives holders.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_jobs(
    client: ticklease_client,
    prefix: ticklease_string,
    after: ticklease_string,
    limit: usize,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_object(
            get::<Client>(client)?.jobs(
                prefix.required("prefix")?,
                after.optional("after")?,
                page_limit(limit),
            ),
            cancel,
            json,
        )
    })
}

/// The status of the job called `name`, or null if the store knows no such job.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_job_status_by_name(
    client: ticklease_client,
    name: ticklease_string,
    cancel: ticklease_cancel,
    json: Option<&mut MaybeUninit<ticklease_text>>,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_object(get::<Client>(client)?.job_status(name.required("name")?), cancel, json)
    })
}

/// Stops every replica from starting the job's ticks.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_pause(
    client: ticklease_client,
    name: ticklease_string,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_flag(get::<Client>(client)?.pause(name.required("name")?), cancel, None))
}

/// Lifts a job's pause.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_resume(
    client: ticklease_client,
    name: ticklease_string,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_flag(get::<Client>(client)?.resume(name.required("name")?), cancel, None))
}

/// Clears a job's last claim, so that its current tick can run again.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_forget(
    client: ticklease_client,
    name: ticklease_string,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || wait_flag(get::<Client>(client)?.forget(name.required("name")?), cancel, None))
}

/// Deletes all that is stored of a job that no replica runs any more.
#[unsafe(no_mangle)]
pub extern "C" fn ticklease_delete_job(
    client: ticklease_client,
    name: ticklease_string,
    cancel: ticklease_cancel,
    error: Option<&mut MaybeUninit<ticklease_error>>,
) -> ticklease_status {
    guard(error, || {
        wait_flag(get::<Client>(client)?.delete_job(name.required("name")?), cancel, None)
    })
}
