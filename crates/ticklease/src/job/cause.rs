use std::fmt;

/// Why a tick runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// Its time has come.
    Schedule,
    /// It was owed: its time had passed when a replica came to it.
    CatchUp,
    /// Someone asked for it with [`Client::trigger`](crate::Client::trigger).
    Trigger,
    /// It was [forced](crate::Job::force_tick).
    Force,
}

impl Cause {
    /// The stable name, such as `catch_up`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Schedule => "schedule",
            Self::CatchUp => "catch_up",
            Self::Trigger => "trigger",
            Self::Force => "force",
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
