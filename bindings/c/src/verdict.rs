//! The answer to a probe.

use std::{ffi::c_void, mem::MaybeUninit};

use ticklease_host::{Error, Probe};

use crate::{boundary::*, handles::*, status::*};

/// The target answered, and still needs the ids given. Its other records are deleted.
pub const TICKLEASE_VERDICT_ALIVE: i32 = 1;
/// The target no longer exists. All its records are deleted.
pub const TICKLEASE_VERDICT_GONE: i32 = 2;
/// The target is down. Its tombstones stay for the retention.
pub const TICKLEASE_VERDICT_UNREACHABLE: i32 = 3;
/// Nothing was learned.
pub const TICKLEASE_VERDICT_UNKNOWN: i32 = 4;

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
        let word = match verdict {
            TICKLEASE_VERDICT_ALIVE => "alive",
            TICKLEASE_VERDICT_GONE => "gone",
            TICKLEASE_VERDICT_UNREACHABLE => "unreachable",
            TICKLEASE_VERDICT_UNKNOWN => "unknown",
            _ => return Err(Error::invalid(format!("{verdict} is not a verdict")).into()),
        };
        Ok(get::<Probe>(probe)?.answer(word.into(), ids)?)
    })
}
