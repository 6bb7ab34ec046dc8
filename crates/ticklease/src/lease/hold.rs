//! What the client knows of one lease. Its handles and the keeper share it.

use std::{
    pin::pin,
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use ticklease_core::{Error, ErrorKind, Fence, Key, LeaseId, Renewal, Tether, Value};
use tokio::sync::Notify;

use super::{
    AcquireWrite, LeaseOptions,
    term::{Sent, Term},
};
use crate::{space::name_of, store::Store};

pub(crate) struct Hold {
    pub(crate) id: LeaseId,
    pub(crate) keys: Arc<[Key]>,
    pub(crate) fence: Fence,
    pub(crate) tether: Option<Tether>,
    pub(crate) write: Option<Arc<dyn AcquireWrite>>,
    /// Set if the lease is a ticket of a semaphore.
    pub(crate) queued: OnceLock<Queued>,
    /// Set if the lease is a tick that runs under a permit. It is lost with that, and gives it back.
    pub(crate) permit: OnceLock<Arc<Hold>>,
    pub(crate) store: Arc<Store>,
    pub(crate) state: Mutex<State>,
    /// Notified when the lease ends, its deadline moves closer or its work is given notice.
    pub(crate) changed: Notify,
}

/// How a semaphore's ticket differs from a plain lease.
pub(crate) struct Queued {
    /// Replaces the store's fence, which grows only for one key.
    pub(crate) fence: Fence,
    pub(crate) after_release: Box<dyn Fn() + Send + Sync>,
}

pub(crate) struct State {
    pub(crate) term: Term,
    pub(crate) auto_renew: bool,
    /// The first key's value, as last seen.
    pub(crate) value: Option<Value>,
    /// Once set, it stays.
    end: Option<End>,
    /// Whether the lease was released, detached or left to expire.
    disposed: bool,
    /// Whether work runs under the lease, so that `close` must not release it.
    pub(crate) supervised: bool,
    /// Whether it is a tick's permit, which `close` leaves to that tick.
    pub(crate) is_for_tick: bool,
    pub(crate) notice: Notice,
}

/// What the work under a lease has been told, from the mildest on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Notice {
    None,
    Stopping,
    Cancelled,
}

impl State {
    pub(crate) fn new(term: Term, value: Option<Value>, auto_renew: bool) -> Self {
        Self {
            term,
            auto_renew,
            value,
            end: None,
            disposed: false,
            supervised: false,
            is_for_tick: false,
            notice: Notice::None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Disposed,
    Expired,
    MaxHold,
    Refused,
    Disconnected,
    PermitLost,
}

impl End {
    fn cause(self) -> &'static str {
        match self {
            Self::Disposed => "it was released or detached",
            Self::Expired => {
                "it was not renewed in time; check the store and this host's load, or raise the ttl"
            }
            Self::MaxHold => "it was held for max_hold",
            Self::Refused => "it was revoked, or the store no longer has it",
            Self::Disconnected => "its connection to the store ended",
            Self::PermitLost => "the permit of its limit was lost",
        }
    }
}

impl Hold {
    pub(crate) fn key(&self) -> &Key {
        &self.keys[0]
    }

    pub(crate) fn fence(&self) -> Fence {
        self.queued.get().map_or(self.fence, |queued| queued.fence)
    }

    /// Applies `auto_renew` and `max_hold` from now on, to a lease that was taken without them and
    /// with no longer a TTL than they allow.
    pub(crate) fn begin_hold(&self, options: &LeaseOptions) {
        let mut state = self.state.lock();
        state.auto_renew = options.auto_renew;
        state.term.hold_end = options.max_hold.map(|max_hold| self.store.env.after(max_hold));
    }

    /// When the lease ends for its holder unless a renewal moves that.
    pub(crate) fn deadline(&self) -> Duration {
        let own = self.current().term.deadline;
        self.permit.get().map_or(own, |permit| own.min(permit.deadline()))
    }

    /// The state, after ending the lease if its time has come. Nothing may extend a deadline
    /// except through this, which is what makes a loss final.
    pub(crate) fn current(&self) -> MutexGuard<'_, State> {
        let is_permit_lost = self.permit.get().is_some_and(|permit| !permit.is_held());
        let mut state = self.state.lock();
        if state.end.is_some() {
            return state;
        }
        let now = self.store.env.now();
        if self.tether.as_ref().is_some_and(Tether::is_cut) {
            state.term.deadline = state.term.deadline.min(now);
            self.lose(&mut state, End::Disconnected);
        } else if now >= state.term.deadline {
            let at_limit = state.term.hold_end.is_some_and(|end| end <= now + state.term.ttl / 50);
            self.lose(&mut state, if at_limit { End::MaxHold } else { End::Expired });
        } else if is_permit_lost {
            self.lose(&mut state, End::PermitLost);
        }
        state
    }

    fn lose(&self, state: &mut MutexGuard<'_, State>, end: End) {
        state.end = Some(end);
        MutexGuard::unlocked(state, || {
            self.changed.notify_waiters();
            self.store.meter.lost();
            tracing::warn!(
                key = name_of(self.key()),
                fence = self.fence().get(),
                "lease lost: {}",
                end.cause()
            );
        });
    }

    pub(crate) fn is_held(&self) -> bool {
        self.current().end.is_none()
    }

    /// Notes that the store does not count the lease as held, and returns the error for it.
    pub(crate) fn refused(&self) -> Error {
        let mut state = self.current();
        if state.end.is_none() {
            self.lose(&mut state, End::Refused);
        }
        drop(state);
        self.lost_error()
    }

    /// Notes that the release found the lease gone, so that it had been lost unnoticed.
    pub(crate) fn found_lost(&self) {
        self.lose(&mut self.state.lock(), End::Refused);
    }

    pub(crate) fn lost_error(&self) -> Error {
        let cause = self.state.lock().end.unwrap_or(End::Disposed).cause();
        Error::new(
            ErrorKind::LeaseLost,
            format!("the lease on {:?} is not held: {cause}", name_of(self.key())),
        )
    }

    /// Ends the lease for this client. Only the first call gets an answer: whether it was held.
    pub(crate) fn dispose(&self) -> Option<bool> {
        let mut state = self.current();
        if std::mem::replace(&mut state.disposed, true) {
            return None;
        }
        let was_held = state.end.is_none();
        state.end.get_or_insert(End::Disposed);
        drop(state);
        self.changed.notify_waiters();
        Some(was_held)
    }

    /// Whether the lease ended by a loss, and not because its holder gave it up.
    pub(crate) fn was_lost(&self) -> bool {
        self.current().end.is_some_and(|end| end != End::Disposed)
    }

    /// Starts a renewal for the holder, with a new TTL if one is given. `None` if the lease has ended.
    pub(crate) fn send_renewal(&self, ttl: Option<Duration>) -> Option<(Renewal, Sent)> {
        self.send(|term, now| {
            term.ttl = ttl.unwrap_or(term.ttl);
            Some(term.send(now))
        })
    }

    /// Starts a renewal in the background. `None` if the lease has ended or needs none.
    pub(crate) fn send_due_renewal(&self) -> Option<(Renewal, Sent)> {
        let auto_renew = self.state.lock().auto_renew;
        self.send(
            |term, now| if auto_renew { Some(term.send(now)) } else { term.send_promised(now) },
        )
    }

    fn send(
        &self,
        send: impl FnOnce(&mut Term, Duration) -> Option<Sent>,
    ) -> Option<(Renewal, Sent)> {
        let mut state = self.current();
        if state.end.is_some() {
            return None;
        }
        let before = state.term.deadline;
        let sent = send(&mut state.term, self.store.env.now())?;
        if state.term.deadline < before {
            self.changed.notify_waiters();
        }
        Some((Renewal::new(self.id, self.keys.clone(), sent.ttl), sent))
    }

    /// Takes in the store's answer to a renewal. Returns when the keeper should next look at
    /// the lease, or `None` if it has ended.
    pub(crate) fn renewal_answered(&self, sent: Sent, renewed: bool) -> Option<Duration> {
        if !renewed {
            self.refused();
            return None;
        }
        let mut state = self.current();
        if state.end.is_some() {
            return None;
        }
        let State { term, auto_renew, .. } = &mut *state;
        let next = if *auto_renew { term.renewed(sent) } else { term.renewed_by_hand(sent) };
        let next = next.unwrap_or(term.deadline);
        drop(state);
        self.store.meter.renewed();
        Some(next)
    }

    /// Waits until the lease has ended, or `also` is true of its state.
    pub(crate) async fn wait_for_end(&self, also: impl Fn(&State) -> bool) {
        let permit_ended = async {
            match self.permit.get() {
                // Boxed, so that the wait of a lease with no permit stays small.
                Some(permit) => Box::pin(permit.wait_for_own_end(|_| false)).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            () = self.wait_for_own_end(also) => {}
            () = permit_ended => drop(self.current()),
        }
    }

    async fn wait_for_own_end(&self, also: impl Fn(&State) -> bool) {
        let cut = async {
            match &self.tether {
                Some(tether) => tether.wait_cut().await,
                None => std::future::pending().await,
            }
        };
        let mut cut = pin!(cut);
        loop {
            let changed = self.changed.notified();
            let deadline = {
                let state = self.current();
                if state.end.is_some() || also(&state) {
                    return;
                }
                state.term.deadline
            };
            tokio::select! {
                biased;
                () = changed => {}
                () = &mut cut => {}
                () = self.store.env.sleep_until(deadline) => {}
            }
        }
    }
}
