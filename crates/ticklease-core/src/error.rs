use std::fmt;

use crate::{Key, format_duration, text::shortened};

/// The result of a ticklease call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms a caller can act on. The kinds are the same in every language.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or a URL is wrong. Repeating the call cannot help.
    InvalidArgument,
    /// The store could not be reached, or cannot serve now.
    Unavailable,
    /// The store was silent for the whole timeout.
    Timeout,
    /// A wait for a key ran out.
    Busy,
    /// The store refused the credentials, or they lack a right.
    Auth,
    /// The lease is no longer held.
    LeaseLost,
    /// Two clocks disagree by more than a minute.
    ClockSkew,
    /// This store, as it is set up, cannot do that.
    Unsupported,
    /// The stored data is damaged, or was written in a newer format.
    IncompatibleStore,
    /// The caller cancelled the call.
    Cancelled,
    /// The client was closed.
    Closed,
    /// A fault in ticklease or in a backend.
    Internal,
}

impl ErrorKind {
    /// The kind's stable name, such as `invalid_argument`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::InvalidArgument => "invalid_argument",
            Self::Unavailable => "unavailable",
            Self::Timeout => "timeout",
            Self::Busy => "busy",
            Self::Auth => "auth",
            Self::LeaseLost => "lease_lost",
            Self::ClockSkew => "clock_skew",
            Self::Unsupported => "unsupported",
            Self::IncompatibleStore => "incompatible_store",
            Self::Cancelled => "cancelled",
            Self::Closed => "closed",
            Self::Internal => "internal",
        }
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// An error: a stable [`ErrorKind`], and a message that names the cause and the cure.
///
/// It keeps a driver's error as text and never as a source, because some drivers' errors
/// carry connection options, password included, in their `Debug` output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    locked_keys: Box<[Key]>,
}

impl Error {
    /// An error of any kind. The message must not hold a password. One of over 2 KiB loses its
    /// middle, since the cause comes first and the cure last.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: shortened(message.into()), locked_keys: Box::default() }
    }

    /// An [`ErrorKind::InvalidArgument`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// An [`ErrorKind::Unavailable`].
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// An [`ErrorKind::Internal`].
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, message)
    }

    /// An [`ErrorKind::Timeout`]: the store gave no answer for `timeout`.
    pub fn silent(timeout: std::time::Duration) -> Self {
        let timeout = format_duration(timeout);
        Self::new(
            ErrorKind::Timeout,
            format!("no answer within {timeout}; check the network and the store's load"),
        )
    }

    /// An [`ErrorKind::Closed`].
    pub fn closed() -> Self {
        Self::new(ErrorKind::Closed, "the client is closed; connect again")
    }

    /// Stored data that cannot be read. `what` names it, as in `key "cleanup"`.
    pub fn damaged(what: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(
            ErrorKind::IncompatibleStore,
            format!(
                "{what} is damaged ({cause}) and was left as it is; repair or delete it in the store"
            ),
        )
    }

    /// Stored data in a format that this release does not know. `what` names it.
    pub fn unknown_format(what: impl fmt::Display, found: impl fmt::Display, known: u32) -> Self {
        Self::new(
            ErrorKind::IncompatibleStore,
            format!(
                "{what} is in format {found}, and this release reads format {known}; upgrade ticklease"
            ),
        )
    }

    /// The same error, with `context` and a colon before its message.
    #[must_use]
    pub fn context(self, context: impl fmt::Display) -> Self {
        Self::new(self.kind, format!("{context}: {}", self.message))
            .with_locked_keys(self.locked_keys)
    }

    /// The same error, saying which keys of a renewal batch are locked in the store.
    #[must_use]
    pub fn with_locked_keys(self, keys: impl IntoIterator<Item = Key>) -> Self {
        Self { locked_keys: keys.into_iter().collect(), ..self }
    }

    /// The keys that held up a renewal batch. Empty unless the backend could tell.
    pub fn locked_keys(&self) -> &[Key] {
        &self.locked_keys
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause and the cure, for people. The wording may change between releases.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Whether the store may serve the same call later. A write that failed this way may
    /// still have been applied.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, ErrorKind::Unavailable | ErrorKind::Timeout)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
