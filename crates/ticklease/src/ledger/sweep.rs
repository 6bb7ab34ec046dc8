//! A sweep: which targets are probed, in what order and for how long.

use std::{fmt::Display, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use ticklease_core::{Entry, Error, ErrorKind, Result, format_duration};

use super::{Ledger, SweepOutcome, Verdict, stored::Seen, visit::Visit};
use crate::Lease;

/// The limits of one sweep.
#[derive(Debug, Clone)]
#[must_use]
pub struct SweepOptions {
    concurrency: usize,
    probe_timeout: Duration,
    budget: Option<Duration>,
    lease: Option<Lease>,
}

impl Default for SweepOptions {
    fn default() -> Self {
        Self { concurrency: 8, probe_timeout: Duration::from_secs(10), budget: None, lease: None }
    }
}

impl SweepOptions {
    /// Eight probes at once, each for up to 10 s, with no budget and no lease.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many targets are probed at once.
    pub fn concurrency(mut self, concurrency: usize) -> Self {
        self.concurrency = concurrency;
        self
    }

    /// After this long a probe is dropped, and counts as [`Verdict::Unknown`].
    pub fn probe_timeout(mut self, probe_timeout: Duration) -> Self {
        self.probe_timeout = probe_timeout;
        self
    }

    /// After this long the sweep drops its probes and starts no more. The targets that it left
    /// out go first next time.
    pub fn budget(mut self, budget: Duration) -> Self {
        self.budget = Some(budget);
        self
    }

    /// Makes every write of the sweep depend on this lease: a tick's, or a leader's. Without
    /// one, nothing stops the late verdict of a sweeper that has been replaced.
    pub fn under(mut self, lease: &Lease) -> Self {
        self.lease = Some(lease.clone());
        self
    }
}

/// What a sweep did to one target.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SweepReport {
    /// The target's name.
    pub target: String,
    /// The verdict that was applied, or why none was.
    pub outcome: SweepOutcome,
    /// How many records were deleted.
    pub deleted: usize,
    /// The probe's error, or the store's.
    pub error: Option<String>,
}

impl Ledger {
    /// Calls `probe` at most once for each target, least recently tried first, and applies its
    /// verdict. Returns a report for each target, in that order.
    ///
    /// Records that are pinned, or written during the probe, survive every verdict. Dropping the
    /// future cancels the probes, and changes nothing of their targets' records or marks.
    ///
    /// # Errors
    ///
    /// `lease_lost` if the sweep's lease was lost, and a store error if the targets cannot be
    /// listed. Any other failure is in its target's report.
    pub async fn sweep<E: Display, F>(
        &self,
        options: &SweepOptions,
        probe: impl Fn(String) -> F,
    ) -> Result<Vec<SweepReport>>
    where
        F: Future<Output = Result<Verdict, E>>,
    {
        if options.concurrency == 0 || options.probe_timeout.is_zero() {
            return Err(Error::invalid(
                "a sweep's concurrency and probe_timeout must be more than 0",
            ));
        }
        let end =
            options.budget.map_or(Duration::MAX, |budget| self.store().env.moving().after(budget));
        let entries = self.store().scan(self.0.keys.targets(), |_| true).await?;
        // A damaged target goes first, and is reported. So that there is room to count on, one with
        // a turn that no sweep could have reached goes first too, and gets a sound one.
        let turn_of = |entry: &Entry| match Seen::target(entry) {
            Ok(target) if target.value.turn <= u64::MAX / 2 => target.value.turn,
            _ => 0,
        };
        let mut targets: Vec<(u64, Entry)> =
            entries.into_iter().map(|entry| (turn_of(&entry), entry)).collect();
        targets.sort_by_key(|(turn, _)| *turn);
        let last_turn = targets.last().map_or(0, |(turn, _)| *turn);

        let probe = &probe;
        let visits = stream::iter(targets.into_iter().zip(last_turn + 1..)).map(
            |((_, entry), turn)| async move {
                Ok((turn, self.visit(entry, turn, options, end, probe).await?))
            },
        );
        let lost = async {
            match &options.lease {
                Some(lease) => lease.wait_lost().await,
                None => std::future::pending().await,
            }
        };
        let mut reports: Vec<(u64, SweepReport)> = tokio::select! {
            biased;
            () = lost => return options.lease.iter().try_for_each(Lease::ensure_held).map(|()| Vec::new()),
            reports = visits.buffer_unordered(options.concurrency).try_collect() => reports?,
        };
        reports.sort_by_key(|(turn, _)| *turn);
        Ok(reports.into_iter().map(|(_, report)| report).collect())
    }

    async fn visit<E: Display, F>(
        &self,
        entry: Entry,
        turn: u64,
        options: &SweepOptions,
        end: Duration,
        probe: impl Fn(String) -> F,
    ) -> Result<SweepReport>
    where
        F: Future<Output = Result<Verdict, E>>,
    {
        let (env, name) = (self.store().env.moving(), self.0.keys.target_name(&entry.key));
        let mut report = SweepReport {
            target: name.into(),
            outcome: SweepOutcome::OutOfBudget,
            deleted: 0,
            error: None,
        };
        let visit = async {
            if env.now() >= end {
                return Ok(SweepOutcome::OutOfBudget);
            }
            let mut visit = Visit::read(self, &entry, options.lease.as_ref()).await?;
            if env.now() >= end {
                return Ok(SweepOutcome::OutOfBudget);
            }
            if !visit.change(|target| target.turn = turn).await? {
                return Ok(SweepOutcome::Superseded);
            }
            let (began, timeout) = (self.store().time(), env.after(options.probe_timeout));
            let verdict = match env.before(timeout.min(end), probe(name.into())).await {
                Some(verdict) => verdict.map_err(|error| format!("{error:#}")),
                None if end <= timeout => return Ok(SweepOutcome::OutOfBudget),
                None => {
                    Err(format!("the probe took over {}", format_duration(options.probe_timeout)))
                }
            };
            report.error = verdict.as_ref().err().cloned();
            visit.apply(verdict.unwrap_or(Verdict::Unknown), began, &mut report.deleted).await
        };
        match visit.await {
            Ok(outcome) => report.outcome = outcome,
            Err::<_, Error>(error)
                if matches!(error.kind(), ErrorKind::LeaseLost | ErrorKind::Closed) =>
            {
                return Err(error);
            }
            Err(error) => {
                (report.outcome, report.error) = (SweepOutcome::Failed, Some(error.to_string()))
            }
        }
        tracing::debug!(ledger = self.name(), target = name, outcome = ?report.outcome, deleted = report.deleted, error = report.error, "swept");
        Ok(report)
    }
}
