use std::fmt;

/// How a case ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The backend kept the rule.
    Passed,
    /// It did not, for this reason.
    Failed(String),
    /// It answered `unsupported` to something that it declares, with this message. That is not a
    /// pass.
    Unsupported(String),
    /// The case needs something that the backend does not declare, as this message says. That is
    /// not a pass either.
    Skipped(String),
}

/// The verdict on each case. `Display` lists those that did not pass.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// Each case's name and verdict, in the order of [`cases`](crate::cases).
    pub verdicts: Vec<(&'static str, Verdict)>,
    /// What the cases could not see, because the [`Suite`](crate::Suite) was not told how.
    pub unchecked: Vec<&'static str>,
    /// The parts of the contract that the backend does not declare.
    pub lacks: Vec<String>,
}

impl Report {
    /// Whether every case passed.
    pub fn is_complete_pass(&self) -> bool {
        self.verdicts.iter().all(|(_, verdict)| *verdict == Verdict::Passed)
    }

    /// Whether every case passed, but for those that were [skipped](Verdict::Skipped). One of the
    /// cases checks that what is not declared is refused.
    pub fn passes_what_it_declares(&self) -> bool {
        self.verdicts.iter().all(|(_, it)| matches!(it, Verdict::Passed | Verdict::Skipped(_)))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let others: Vec<_> =
            self.verdicts.iter().filter(|(_, verdict)| *verdict != Verdict::Passed).collect();
        write!(
            f,
            "{} of {} cases passed",
            self.verdicts.len() - others.len(),
            self.verdicts.len()
        )?;
        others.iter().try_for_each(|(name, verdict)| write!(f, "\n  {name}: {verdict:?}"))?;
        self.lacks.iter().try_for_each(|what| write!(f, "\n  not declared: {what}"))?;
        self.unchecked.iter().try_for_each(|what| write!(f, "\n  not checked: {what}"))
    }
}
