//! How much of the contract a backend serves.

use std::fmt::Display;

use crate::{Commit, Error, ErrorKind, Key, Result, limits};

const MULTI_KEY_COMMITS: &str = "commits on several keys (the sweeper's ledger)";

/// What a [`Coordinator`](crate::Coordinator) can do, and its sizes.
///
/// The default is the whole contract. Start from it or from [`single_key`](Self::single_key), and
/// lower the fields that your store needs lower. A field that a later release adds has a default
/// that asks nothing new of a backend.
///
/// The client refuses whatever goes beyond these, and so must the backend. The `check_` methods
/// give the error for that.
///
/// ```
/// use ticklease_core::{Capabilities, Key};
///
/// let mut capabilities = Capabilities::single_key();
/// capabilities.value_bytes = 128 * 1024;
/// assert!(capabilities.check_lease(&[Key::new("a")?, Key::new("b")?]).is_err());
/// # Ok::<_, ticklease_core::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The most keys in one lease, from 1 to [`limits::KEYS_PER_LEASE`].
    pub keys_per_lease: usize,
    /// Whether a commit's conditions and writes may name more than one key.
    pub multi_key_commits: bool,
    /// The largest value, from [`limits::MIN_VALUE_BYTES`] to [`limits::VALUE_BYTES`].
    pub value_bytes: usize,
    /// What a user can do to get the rest. It ends the message of each refusal.
    pub cure: Option<&'static str>,
}

impl Default for Capabilities {
    fn default() -> Self {
        Self {
            keys_per_lease: limits::KEYS_PER_LEASE,
            multi_key_commits: true,
            value_bytes: limits::VALUE_BYTES,
            cure: None,
        }
    }
}

impl Capabilities {
    /// Those of a store that changes only one key atomically.
    pub fn single_key() -> Self {
        Self { keys_per_lease: 1, multi_key_commits: false, ..Self::default() }
    }

    /// Each part of the contract that is missing, in words for people.
    pub fn lacks(&self) -> Vec<String> {
        let missing = [
            (self.keys_per_lease < limits::KEYS_PER_LEASE).then(|| self.larger_leases()),
            (!self.multi_key_commits).then(|| MULTI_KEY_COMMITS.into()),
            (self.value_bytes < limits::VALUE_BYTES).then(|| self.larger_values()),
        ];
        missing.into_iter().flatten().collect()
    }

    /// Fails with `unsupported` if a lease cannot take this many keys.
    pub fn check_lease(&self, keys: &[Key]) -> Result<()> {
        if keys.len() > self.keys_per_lease {
            return Err(self.refusal(self.larger_leases()));
        }
        Ok(())
    }

    /// Fails with `unsupported` if a value cannot have this many bytes.
    pub fn check_value(&self, bytes: &[u8]) -> Result<()> {
        if bytes.len() > self.value_bytes {
            return Err(self.refusal(self.larger_values()));
        }
        Ok(())
    }

    /// Fails with `unsupported` if the commit names too many keys, or writes too large a value.
    pub fn check_commit(&self, commit: &Commit) -> Result<()> {
        if !self.multi_key_commits && commit.keys().len() > 1 {
            return Err(self.refusal(MULTI_KEY_COMMITS));
        }
        let mut values = commit.writes.iter().filter_map(|write| write.bytes.as_ref());
        values.try_for_each(|bytes| self.check_value(bytes))
    }

    /// The `unsupported` error for `what`, such as `leases on several keys`, with the cure.
    pub fn refusal(&self, what: impl Display) -> Error {
        let cure = self.cure.unwrap_or("do without that, or use another store");
        Error::new(ErrorKind::Unsupported, format!("this store does not serve {what}; {cure}"))
    }

    fn larger_leases(&self) -> String {
        match self.keys_per_lease {
            1 => "leases on several keys".into(),
            most => format!("leases on more than {most} keys"),
        }
    }

    fn larger_values(&self) -> String {
        format!("values of more than {} bytes", self.value_bytes)
    }
}
