use serde::Serialize;

/// How an attempt ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It has not ended.
    Running,
    /// The work succeeded.
    Success,
    /// The work failed or was cancelled.
    Failure,
    /// The tick was given back without a word on the work, or was handed over.
    Abandoned,
    /// Its lease ended with nothing recorded: the holder died or was cut off.
    Lost,
    /// A later release recorded an outcome that this one does not know.
    Unknown,
}

impl Outcome {
    /// The nearest one to a stored word.
    pub(crate) fn recorded(word: &str) -> Self {
        match word {
            "success" => Self::Success,
            "failure" => Self::Failure,
            "abandoned" | "handed_over" => Self::Abandoned,
            _ => Self::Unknown,
        }
    }

    /// The stable name, such as `success`.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Abandoned => "abandoned",
            Self::Lost => "lost",
            Self::Unknown => "unknown",
        }
    }
}
