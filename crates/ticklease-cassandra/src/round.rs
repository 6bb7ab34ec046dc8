//! Decides several calls over one snapshot, with no I/O, so that one transaction serves them all.

use std::{collections::BTreeMap, ops::RangeInclusive};

use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Entry, Holder, Key, Release, Released, Result, Version,
    kit::{Step, sorted},
};

use crate::row::Snapshot;

pub(crate) enum Call {
    Acquire(Acquire),
    Release(Release),
    Revoke(Key),
    Commit(Commit),
    Read(Vec<Key>),
}

pub(crate) enum Answer {
    Acquire(Acquired),
    /// With the version that it wrote.
    Release(Released, Option<Version>),
    Revoke(Option<Holder>),
    Commit(Committed),
    Read(Vec<Entry>),
}

impl Call {
    /// Each once, in byte order.
    pub(crate) fn keys(&self) -> Vec<Key> {
        match self {
            Self::Acquire(request) => sorted(request.keys.iter()),
            Self::Release(request) => sorted(request.keys.iter()),
            Self::Revoke(key) => vec![key.clone()],
            Self::Commit(commit) => commit.keys(),
            Self::Read(keys) => sorted(keys),
        }
    }

    /// The size of the values that it may write.
    pub(crate) fn value_bytes(&self) -> usize {
        match self {
            Self::Acquire(Acquire { swap, .. }) | Self::Release(Release { swap, .. }) => {
                swap.as_ref().map_or(0, |swap| swap.bytes.len())
            }
            Self::Commit(commit) => {
                commit.writes.iter().flat_map(|write| &write.bytes).map(|it| it.len()).sum()
            }
            Self::Revoke(_) | Self::Read(_) => 0,
        }
    }
}

pub(crate) struct Decision {
    pub(crate) answer: Result<Answer>,
    /// Whether the answer is true only once the round's transaction is applied.
    pub(crate) needs_write: bool,
}

pub(crate) struct Round<'a> {
    pub(crate) snapshot: &'a Snapshot,
    /// Each entry that the transaction depends on, as it is to be afterwards.
    pub(crate) entries: BTreeMap<Key, Entry>,
    first_number: i64,
    next_number: i64,
}

impl<'a> Round<'a> {
    /// The round's numbers start `lead` above the next free one. Its transaction needs the counter
    /// to be below them, so it outlasts other clients' drawing that many in the meantime.
    ///
    /// A new counter starts from the clock, and so above that of a table which was dropped.
    pub(crate) fn new(snapshot: &'a Snapshot, lead: i64) -> Self {
        let last = snapshot.counter().unwrap_or_else(|| snapshot.now.as_microsecond());
        let first_number = last.saturating_add(1 + lead);
        Self { snapshot, entries: BTreeMap::new(), first_number, next_number: first_number }
    }

    /// The fences and versions that were drawn.
    pub(crate) fn numbers(&self) -> RangeInclusive<i64> {
        self.first_number..=self.next_number - 1
    }

    /// The counter, once the round is written.
    pub(crate) fn count(&self) -> Option<i64> {
        self.numbers().next_back().or(self.snapshot.counter())
    }

    pub(crate) fn decide(&mut self, call: &Call) -> Decision {
        match self.try_decide(call) {
            Ok((answer, needs_write)) => Decision { answer: Ok(answer), needs_write },
            Err(error) => Decision { answer: Err(error), needs_write: false },
        }
    }

    fn try_decide(&mut self, call: &Call) -> Result<(Answer, bool)> {
        // A read takes effect with the snapshot, before the round's writes.
        let sees_writes = !matches!(call, Call::Read(_));
        let keys = call.keys();
        let earlier = |key: &Key| self.entries.get(key).filter(|_| sees_writes);
        let follows_a_write = keys.iter().any(|key| earlier(key).is_some());
        let current = |key| earlier(key).cloned().map_or_else(|| self.snapshot.entry(key), Ok);
        let before = keys.iter().map(current).collect::<Result<Vec<Entry>>>()?;

        let mut step = Step::new(self.snapshot.now, self.next_number, before.clone());
        let answer = match call {
            Call::Acquire(request) => Answer::Acquire(step.acquire(request)?),
            Call::Release(request) => Answer::Release(step.release(request)?, step.written()),
            Call::Revoke(key) => Answer::Revoke(step.revoke(key)),
            Call::Commit(commit) => Answer::Commit(step.commit(commit)?),
            Call::Read(_) => {
                Answer::Read(before.iter().filter(|e| !e.is_empty()).cloned().collect())
            }
        };
        let changes: Vec<Entry> = step.into_changes().filter(|it| !before.contains(it)).collect();
        if changes.is_empty() && !follows_a_write {
            return Ok((answer, false));
        }
        if changes.iter().any(|entry| has_number(entry, self.next_number)) {
            self.next_number += 1;
        }
        self.entries.extend(before.into_iter().chain(changes).map(|it| (it.key.clone(), it)));
        Ok((answer, true))
    }
}

fn has_number(entry: &Entry, number: i64) -> bool {
    entry.holder.as_ref().is_some_and(|holder| holder.fence.as_i64() == number)
        || entry.version().is_some_and(|version| version.as_i64() == number)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ticklease_core::{LeaseId, Timestamp, Write};

    use super::*;
    use crate::row::{COUNTER, Row};

    fn snapshot() -> Snapshot {
        let counter = (COUNTER.into(), Some(1), None, None, Some(40), None);
        let torn = ("torn".into(), None, Some("?".into()), None, None, None);
        Snapshot::new(Timestamp::UNIX_EPOCH, vec![Row::keyed(counter), Row::keyed(torn)]).unwrap()
    }

    fn acquire(id: u128, key: &str) -> Call {
        let keys = [Key::new(key).unwrap()];
        Call::Acquire(Acquire::new(LeaseId::new(id), keys, Duration::from_secs(1)))
    }

    #[test]
    fn a_refusal_that_follows_from_the_rounds_own_grant_waits_for_the_write_and_a_read_does_not() {
        let snapshot = snapshot();
        let mut round = Round::new(&snapshot, 0);
        let read = Call::Read(vec![Key::new("a").unwrap()]);
        let [won, lost, read] =
            [acquire(1, "a"), acquire(2, "a"), read].map(|it| round.decide(&it));
        assert!(won.needs_write && lost.needs_write && !read.needs_write);
        assert!(matches!(lost.answer, Ok(Answer::Acquire(Acquired::Refused(_)))));
        assert!(matches!(read.answer, Ok(Answer::Read(entries)) if entries.is_empty()));
        assert_eq!(round.numbers(), 41..=41);
    }

    #[test]
    fn a_damaged_row_fails_only_its_call_and_a_call_that_changes_nothing_writes_nothing() {
        let snapshot = snapshot();
        let mut round = Round::new(&snapshot, 9);
        let delete = Commit::new(vec![], vec![Write::delete(Key::new("absent").unwrap())]);
        let calls = [acquire(1, "a"), acquire(2, "torn"), Call::Commit(delete), acquire(3, "b")];
        assert_eq!(calls.map(|it| round.decide(&it).answer.is_ok()), [true, false, true, true]);
        assert_eq!(round.entries.keys().map(Key::as_str).collect::<Vec<_>>(), ["a", "b"]);
        assert_eq!(round.numbers(), 50..=51);
    }
}
