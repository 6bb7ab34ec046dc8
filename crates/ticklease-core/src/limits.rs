//! The bounds on every request. The client enforces them, and a backend must serve them unless it
//! [declares less](crate::Capabilities).

use std::time::Duration;

/// The longest key that a user may name, in bytes.
pub const KEY_BYTES: usize = 512;
/// The longest key that reaches a backend, in bytes. The client's own key spaces need the room.
pub const STORED_KEY_BYTES: usize = 1536;
/// The longest namespace, in bytes.
pub const NAMESPACE_BYTES: usize = 128;
/// The most keys in one lease.
pub const KEYS_PER_LEASE: usize = 64;
/// The shortest TTL.
pub const MIN_TTL: Duration = Duration::from_millis(10);
/// The longest TTL.
pub const MAX_TTL: Duration = Duration::from_secs(30 * 24 * 3600);
/// The longest owner or label, in bytes.
pub const TEXT_BYTES: usize = 1024;
/// The largest checkpoint, in bytes.
pub const CHECKPOINT_BYTES: usize = 64 * 1024;
/// The largest value, in bytes.
pub const VALUE_BYTES: usize = 256 * 1024;
/// The size of value that every backend serves: a job's record with no checkpoint, at its largest.
pub const MIN_VALUE_BYTES: usize = 96 * 1024;
/// The most writes in one commit, and the most conditions.
pub const COMMIT_ITEMS: usize = 64;
/// The most bytes of keys and values that one commit writes.
pub const COMMIT_BYTES: usize = 1024 * 1024;
/// The most keys, over all its leases, in one renewal batch.
pub const RENEW_KEYS: usize = 512;
/// The most keys named in one read.
pub const READ_KEYS: usize = 128;
/// The most entries in one page.
pub const PAGE_ENTRIES: usize = 1000;
/// The bytes of values after which the client's pages may end.
pub const PAGE_BYTES: usize = 1024 * 1024;
/// The greatest fence or version: what a double, and so JSON and Lua, holds exactly.
pub const MAX_NUMBER: u64 = (1 << 53) - 1;
