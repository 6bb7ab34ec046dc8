//! Key spaces. Every stored key starts with its space's tag, so no name that a user gives can
//! reach an election's members or the ledger.

use ticklease_core::{Error, Key, Result, kit::check_name, limits};

use crate::env::Env;

/// The tag of jobs and plain leases.
const USER: &str = "k:";
/// The tag of elections' members.
pub(crate) const MEMBERS: &str = "m:";
/// The tag of semaphores.
pub(crate) const SEMAPHORES: &str = "s:";

pub(crate) fn user_key(name: &str) -> Result<Key> {
    check_name("key", name, limits::KEY_BYTES)?;
    Key::new(&[USER, name].concat())
}

pub(crate) fn user_prefix(prefix: &str) -> Result<String> {
    if !prefix.is_empty() {
        check_name("prefix", prefix, limits::KEY_BYTES)?;
    }
    Ok([USER, prefix].concat())
}

/// What the keys of an election's members start with. The length keeps one name from being the
/// start of another.
pub(crate) fn member_prefix(election: &str) -> String {
    format!("{MEMBERS}{}:{election}/", election.len())
}

/// The election that a member's key belongs to.
pub(crate) fn election_name(key: &Key) -> Option<&str> {
    counted_name(key, MEMBERS)
}

/// What the keys of a job's history start with.
pub(crate) fn history_prefix(job: &Key) -> String {
    format!("h:{}:{}/", name_of(job).len(), name_of(job))
}

/// The key of one block of the history with this `id`.
pub(crate) fn history_key(job: &Key, id: i64, block: u64) -> Result<Key> {
    Key::new(&format!("{}{id}/{block}", history_prefix(job)))
}

/// A semaphore's own key, which the keys of its tickets start with.
pub(crate) fn semaphore_key(name: &str) -> Result<Key> {
    check_name("semaphore's name", name, limits::KEY_BYTES)?;
    Key::new(&format!("{SEMAPHORES}{}:{name}/", name.len()))
}

/// The key of the semaphore that `key` belongs to, if any.
pub(crate) fn semaphore_of(key: &Key) -> Option<Key> {
    semaphore_key(semaphore_name(key)?).ok()
}

fn semaphore_name(key: &Key) -> Option<&str> {
    counted_name(key, SEMAPHORES)
}

/// The name in a key that starts with `tag` and the name's length.
fn counted_name<'a>(key: &'a Key, tag: &str) -> Option<&'a str> {
    let (length, rest) = key.as_str().strip_prefix(tag)?.split_once(':')?;
    rest.get(..length.parse().ok()?)
}

/// The key that tells the namespace's loops which jobs to look at.
pub(crate) fn bell_key() -> Result<Key> {
    Key::new("b:")
}

/// A new key for the lease that a process's pins are tied to.
pub(crate) fn anchor_key(env: &Env) -> Result<Key> {
    Key::new(&format!("p:{}", env.lease_id()?))
}

/// A new key for the doctor to try things on.
pub(crate) fn probe_key(env: &Env) -> Result<Key> {
    Key::new(&format!("d:{}", env.lease_id()?))
}

/// The keys of one ledger.
pub(crate) struct LedgerKeys {
    targets: String,
    records: String,
}

impl LedgerKeys {
    const ID_BYTES: usize = 256;

    pub(crate) fn new(ledger: &str) -> Self {
        let [targets, records] = ['t', 'r'].map(|tag| format!("{tag}:{}:{ledger}/", ledger.len()));
        Self { targets, records }
    }

    /// What every target's key starts with.
    pub(crate) fn targets(&self) -> &str {
        &self.targets
    }

    pub(crate) fn target(&self, name: &str) -> Result<Key> {
        check_name("target", name, limits::KEY_BYTES)?;
        Key::new(&[&self.targets, name].concat())
    }

    pub(crate) fn target_name<'a>(&self, key: &'a Key) -> &'a str {
        key.as_str().strip_prefix(&self.targets).unwrap_or_default()
    }

    /// What the key of each of the target's records starts with.
    pub(crate) fn records(&self, target: &str) -> String {
        format!("{}{}:{target}/", self.records, target.len())
    }

    pub(crate) fn record(&self, target: &str, id: &[u8]) -> Result<Key> {
        check_name("target", target, limits::KEY_BYTES)?;
        if !(1..=Self::ID_BYTES).contains(&id.len()) {
            return Err(Error::invalid(format!(
                "the record's id has {} bytes; it needs 1 to {}",
                id.len(),
                Self::ID_BYTES
            )));
        }
        Key::new(&(self.records(target) + &hex::encode(id)))
    }
}

pub(crate) fn record_id(key: &Key) -> Vec<u8> {
    key.as_str().rsplit('/').next().and_then(|id| hex::decode(id).ok()).unwrap_or_default()
}

/// A key without its space's tag. For any key of a semaphore, that semaphore's name.
pub(crate) fn name_of(key: &Key) -> &str {
    let untagged = || key.as_str().split_once(':').map_or(key.as_str(), |(_, name)| name);
    semaphore_name(key).unwrap_or_else(untagged)
}
