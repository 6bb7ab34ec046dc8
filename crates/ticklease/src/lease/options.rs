use std::{sync::Arc, time::Duration};

use ticklease_core::{Error, Key, Result, format_duration, kit::check_name, limits};

use crate::space::user_key;

/// How a lease is held.
#[derive(Debug, Clone)]
#[must_use]
pub struct LeaseOptions {
    pub(crate) ttl: Duration,
    pub(crate) label: Arc<str>,
    pub(crate) auto_renew: bool,
    pub(crate) max_hold: Option<Duration>,
}

impl Default for LeaseOptions {
    fn default() -> Self {
        Self {
            ttl: Duration::from_secs(30),
            label: Arc::default(),
            auto_renew: true,
            max_hold: None,
        }
    }
}

impl LeaseOptions {
    /// A TTL of 30 s, renewed automatically for as long as the lease is held.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long the keys stay held after the holder was last heard from: 10 ms to 30 days.
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.ttl = ttl;
        self
    }

    /// Says what the lease is for, in `status` and in skips. Up to 1 KiB.
    pub fn label(mut self, label: impl AsRef<str>) -> Self {
        self.label = label.as_ref().into();
        self
    }

    /// With `false`, the holder calls [`Lease::renew`](crate::Lease::renew) itself.
    pub fn auto_renew(mut self, auto_renew: bool) -> Self {
        self.auto_renew = auto_renew;
        self
    }

    /// Ends the lease this long after it was asked for, so that hung work cannot keep it.
    pub fn max_hold(mut self, max_hold: Duration) -> Self {
        self.max_hold = Some(max_hold);
        self
    }

    /// Fails with `invalid_argument` if a setting is out of its limits. Every acquire does this.
    pub fn check(&self) -> Result<()> {
        check_span("ttl", self.ttl)?;
        if let Some(max_hold) = self.max_hold.filter(|max_hold| *max_hold < limits::MIN_TTL) {
            check_span("max_hold", max_hold)?;
        }
        if self.label.is_empty() {
            Ok(())
        } else {
            check_name("label", &self.label, limits::TEXT_BYTES)
        }
    }

    /// The TTL of the first request.
    pub(crate) fn first_ttl(&self) -> Duration {
        self.max_hold.map_or(self.ttl, |max_hold| max_hold.min(self.ttl))
    }
}

/// Checks that a TTL, or a setting like it, is from 10 ms to 30 days.
pub(crate) fn check_span(what: &str, span: Duration) -> Result<()> {
    if (limits::MIN_TTL..=limits::MAX_TTL).contains(&span) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the {what} is {}; it must be from 10ms to 30d",
        format_duration(span)
    )))
}

/// One key, or several: a string, or an array, slice or `Vec` of strings.
pub trait IntoKeys {
    /// The keys, in order.
    fn names(&self) -> impl Iterator<Item = &str>;
}

impl IntoKeys for str {
    fn names(&self) -> impl Iterator<Item = &str> {
        [self].into_iter()
    }
}

impl IntoKeys for String {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.as_str().names()
    }
}

impl<T: AsRef<str>> IntoKeys for [T] {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(AsRef::as_ref)
    }
}

impl<T: AsRef<str>, const N: usize> IntoKeys for [T; N] {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.as_slice().names()
    }
}

impl<T: AsRef<str>> IntoKeys for Vec<T> {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.as_slice().names()
    }
}

impl<T: IntoKeys + ?Sized> IntoKeys for &T {
    fn names(&self) -> impl Iterator<Item = &str> {
        (**self).names()
    }
}

/// The checked keys of a lease, in order, without duplicates.
pub(crate) fn lease_keys(names: &impl IntoKeys) -> Result<Arc<[Key]>> {
    let mut keys = Vec::new();
    for name in names.names() {
        let key = user_key(name)?;
        if !keys.contains(&key) {
            keys.push(key);
        }
        if keys.len() > limits::KEYS_PER_LEASE {
            return Err(Error::invalid(format!(
                "a lease takes at most {} keys",
                limits::KEYS_PER_LEASE
            )));
        }
    }
    if keys.is_empty() {
        return Err(Error::invalid("a lease needs at least one key"));
    }
    Ok(keys.into())
}
