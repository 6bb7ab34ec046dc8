//! Exit statuses. They are part of the interface, and never change.

use ticklease::{Error, ErrorKind};

pub(crate) const OK: u8 = 0;
pub(crate) const NO: u8 = 1;
pub(crate) const USAGE: u8 = 2;
pub(crate) const NOT_DUE: u8 = 3;
pub(crate) const STORE: u8 = 69;
pub(crate) const LEASE_LOST: u8 = 70;
pub(crate) const SYSTEM: u8 = 71;
pub(crate) const BUSY: u8 = 75;
pub(crate) const NOT_EXECUTABLE: u8 = 126;
pub(crate) const NOT_FOUND: u8 = 127;

/// An early end, with the one line that explains it.
#[derive(Debug)]
pub(crate) struct Exit {
    pub(crate) status: u8,
    pub(crate) message: Option<String>,
}

pub(crate) type Result<T = u8> = std::result::Result<T, Exit>;

impl Exit {
    pub(crate) fn new(status: u8, message: impl Into<String>) -> Self {
        Self { status, message: Some(message.into()) }
    }

    pub(crate) fn silent(status: u8) -> Self {
        Self { status, message: None }
    }
}

/// The shell's status for a death by `signal`.
pub(crate) fn of_signal(signal: nix::sys::signal::Signal) -> u8 {
    128 + signal as u8
}

impl From<Error> for Exit {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidArgument => USAGE,
            ErrorKind::Busy => BUSY,
            ErrorKind::LeaseLost => LEASE_LOST,
            _ => STORE,
        };
        Self::new(status, error.message())
    }
}

impl From<std::io::Error> for Exit {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            // The reader, such as `head`, has seen enough.
            std::io::ErrorKind::BrokenPipe => Self::silent(of_signal(nix::sys::signal::SIGPIPE)),
            _ => Self::new(SYSTEM, error.to_string()),
        }
    }
}
