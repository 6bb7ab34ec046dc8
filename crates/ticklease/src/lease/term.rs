//! How long a holder may believe in its lease. No I/O, and no clock but the caller's.

use std::time::Duration;

use ticklease_core::limits;

use crate::env::drift;

#[derive(Debug)]
pub(crate) struct Term {
    /// The TTL that renewals ask for.
    pub(crate) ttl: Duration,
    pub(crate) deadline: Duration,
    /// When `max_hold` runs out.
    pub(crate) hold_end: Option<Duration>,
    /// Renewals that were sent and not answered. One may still arrive, after a later one.
    unanswered: u32,
    /// The shortest TTL sent since every renewal was last answered. A late renewal sets the
    /// expiry too, so no longer TTL can be trusted meanwhile.
    shortest: Option<Duration>,
    /// When the lease should end by the last renewal by hand, if that could not be trusted so
    /// far. Until then it is renewed in the background.
    promised: Option<Duration>,
    /// How many renewals the store has granted.
    pub(crate) renewals: u32,
}

/// A renewal on its way.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sent {
    pub(crate) at: Duration,
    pub(crate) ttl: Duration,
}

/// When a lease ends for its holder, if the store granted `ttl` no earlier than `sent`. The
/// millisecond is for stores that round their clock down.
fn deadline(sent: Duration, ttl: Duration) -> Duration {
    sent.saturating_add(ttl.saturating_sub(drift(ttl) + Duration::from_millis(1)))
}

impl Term {
    /// The term of a grant whose first request was sent at `sent`.
    pub(crate) fn new(sent: Duration, ttl: Duration, max_hold: Option<Duration>) -> Self {
        let hold_end = max_hold.map(|max_hold| sent.saturating_add(max_hold));
        let first = max_hold.map_or(ttl, |max_hold| max_hold.min(ttl));
        Self {
            ttl,
            deadline: deadline(sent, first),
            hold_end,
            unanswered: 0,
            shortest: None,
            promised: None,
            renewals: 0,
        }
    }

    /// Notes a renewal that is about to be sent. One that shortens the lease counts at once.
    pub(crate) fn send(&mut self, now: Duration) -> Sent {
        self.send_until(now, self.hold_end)
    }

    /// Like [`send`](Self::send), for a renewal that only keeps a promise. `None` if none is open.
    pub(crate) fn send_promised(&mut self, now: Duration) -> Option<Sent> {
        Some(self.send_until(now, Some(self.promised?)))
    }

    fn send_until(&mut self, now: Duration, end: Option<Duration>) -> Sent {
        let left = end.map_or(self.ttl, |end| end.saturating_sub(now).max(limits::MIN_TTL));
        let sent = Sent { at: now, ttl: self.ttl.min(left) };
        self.unanswered = self.unanswered.saturating_add(1);
        self.shortest = Some(self.shortest.map_or(sent.ttl, |shortest| shortest.min(sent.ttl)));
        self.deadline = self.deadline.min(deadline(now, sent.ttl));
        self.promised = self.promised.map(|promised| promised.min(now + sent.ttl));
        sent
    }

    /// Notes that a renewal was repeated, so that one answer does not account for it.
    pub(crate) fn sent_twice(&mut self) {
        self.unanswered = self.unanswered.saturating_add(1);
    }

    /// Notes that the store renewed the lease, and returns when to renew it next, if at all.
    pub(crate) fn renewed(&mut self, sent: Sent) -> Option<Duration> {
        let trusted = self.extend(sent);
        self.next_renewal(sent.at, trusted)
    }

    /// Like [`renewed`](Self::renewed), for a lease that its holder renews. It needs the
    /// background only while less can be trusted than the holder asked for.
    pub(crate) fn renewed_by_hand(&mut self, sent: Sent) -> Option<Duration> {
        let (trusted, asked) = (self.extend(sent), sent.at + sent.ttl);
        self.promised = (trusted < sent.ttl).then_some(asked);
        self.promised.map(|_| sent.at + trusted / 3)
    }

    /// Moves the deadline, and returns the TTL that could be trusted.
    fn extend(&mut self, sent: Sent) -> Duration {
        let trusted = self.shortest.map_or(sent.ttl, |shortest| shortest.min(sent.ttl));
        let extended = deadline(sent.at, trusted).min(self.hold_end.unwrap_or(Duration::MAX));
        self.deadline = self.deadline.max(extended);
        self.renewals = self.renewals.wrapping_add(1);
        self.unanswered = self.unanswered.saturating_sub(1);
        if self.unanswered == 0 {
            self.shortest = None;
        }
        trusted
    }

    /// A third of the TTL after `sent`, unless that TTL reaches the end of `max_hold`.
    pub(crate) fn next_renewal(&self, sent: Duration, ttl: Duration) -> Option<Duration> {
        self.hold_end.is_none_or(|end| sent + ttl < end).then(|| sent + ttl / 3)
    }
}

#[cfg(test)]
mod tests;
