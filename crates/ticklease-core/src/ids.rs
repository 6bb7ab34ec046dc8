//! Names and numbers, each checked once, where it is made.

use std::{fmt, str::FromStr, sync::Arc};

use crate::{Error, Key, Result, limits};

impl Key {
    /// Checks `text` against [`limits::STORED_KEY_BYTES`].
    pub fn new(text: &str) -> Result<Self> {
        check_name("key", text, limits::STORED_KEY_BYTES)?;
        Ok(Self(text.into()))
    }

    /// A key as a store returned it.
    pub fn from_stored(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause: &dyn fmt::Display| {
            Error::damaged(
                format_args!("the stored key {:?}", String::from_utf8_lossy(bytes)),
                cause,
            )
        };
        Self::new(str::from_utf8(bytes).map_err(|e| damaged(&e))?).map_err(|e| damaged(&e))
    }
}

/// A set of entries that no other namespace can see or disturb.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Namespace(Arc<str>);

impl Namespace {
    /// Checks `text` against [`limits::NAMESPACE_BYTES`].
    pub fn new(text: &str) -> Result<Self> {
        check_name("namespace", text, limits::NAMESPACE_BYTES)?;
        Ok(Self(text.into()))
    }

    /// The namespace's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The namespace with everything but ASCII letters, digits, `-`, `_` and `.`
    /// percent-encoded, for a store that makes it part of a longer name.
    pub fn encoded(&self) -> String {
        const KEPT: &percent_encoding::AsciiSet =
            &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        percent_encoding::utf8_percent_encode(&self.0, KEPT).to_string()
    }
}

impl Default for Namespace {
    fn default() -> Self {
        Self("default".into())
    }
}

/// Checks that `text`, which the message calls a `what`, has 1 to `max_bytes` bytes and no NUL.
pub fn check_name(what: &str, text: &str, max_bytes: usize) -> Result<()> {
    if text.is_empty() {
        return Err(Error::invalid(format!("the {what} is empty; give it 1 to {max_bytes} bytes")));
    }
    if text.len() > max_bytes {
        let bytes = text.len();
        return Err(Error::invalid(format!(
            "the {what} has {bytes} bytes; the limit is {max_bytes}"
        )));
    }
    if text.contains('\0') {
        return Err(Error::invalid(format!("the {what} {text:?} holds a NUL; remove it")));
    }
    Ok(())
}

/// Names one acquisition. The client draws it at random; its text is 32 lower-case hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LeaseId(u128);

impl LeaseId {
    /// The id with these bits.
    pub const fn new(bits: u128) -> Self {
        Self(bits)
    }

    /// The id's bits.
    pub const fn get(self) -> u128 {
        self.0
    }
}

impl fmt::Display for LeaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl fmt::Debug for LeaseId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl serde::Serialize for LeaseId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl FromStr for LeaseId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let well_formed = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        match u128::from_str_radix(text, 16) {
            Ok(bits) if well_formed => Ok(Self(bits)),
            _ => Err(Error::invalid("a lease id is 32 hex digits")),
        }
    }
}

macro_rules! number {
    ($(#[$doc:meta])* $name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub struct $name(u64);

        impl $name {
            /// Checks that a number from a store is between 1 and [`limits::MAX_NUMBER`].
            pub fn new(number: i64) -> Result<Self> {
                match u64::try_from(number) {
                    Ok(number @ 1..=limits::MAX_NUMBER) => Ok(Self(number)),
                    _ => Err(Error::damaged(
                        concat!("a stored ", $what),
                        format_args!("{number} is not between 1 and 2^53 - 1"),
                    )),
                }
            }

            /// The number.
            pub const fn get(self) -> u64 {
                self.0
            }

            /// The number, as most stores take it.
            pub const fn as_i64(self) -> i64 {
                self.0.cast_signed()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

number! {
    /// A lease's number, greater than that of every earlier lease on any of its keys.
    ///
    /// A resource that remembers the greatest fence it has seen can refuse a stale holder.
    Fence, "fence"
}

number! {
    /// A value's number, greater than that of every earlier value of its key.
    Version, "version"
}
