//! Joins a semaphore's queue: takes a ticket, and then moves the counter past it.

use std::{sync::Arc, time::Duration};

use ticklease_core::{
    Acquire, Commit, Committed, Condition, Entry, Error, ErrorKind, Fence, Holder, Key, Result,
    Swap, Value, Write,
};

use super::{
    local::{Local, Waiter},
    ticket::{Counter, Load, Ticket},
};
use crate::{
    Lease, LeaseOptions,
    codec::encode,
    lease::{Answer, Queued, request},
    update::Conflicts,
};

/// The longest that a client holds back for one newcomer, which may have died.
const GIVE_WAY: Duration = Duration::from_millis(500);
/// After this many refusals a caller takes a key of its own, where others can see it.
const DIRECT_TRIES: u32 = 2;

pub(super) enum Joined {
    Admitted(Lease),
    Waiting(Lease, Waiter),
    /// For a caller that may not wait. This is the first ticket in its way, if that is known.
    Full(Option<(Ticket, Holder)>),
}

/// What a caller asks for.
pub(super) struct Ask {
    pub(super) load: Load,
    /// Those of its ticket, which is renewed for as long as it waits.
    pub(super) options: LeaseOptions,
    pub(super) may_wait: bool,
}

/// What is known of the room for a caller, as of one value of the counter.
struct Room {
    counter: Counter,
    fits: bool,
    first: Option<(Ticket, Holder)>,
}

impl Local {
    /// If this fails or is dropped, its ticket is released.
    pub(super) async fn join(self: &Arc<Self>, ask: &Ask) -> Result<Joined> {
        self.shared.check_open()?;
        let failures = self.state.lock().failures.0;
        let _joining = self.joining.lock().await;
        // Otherwise a crowd of callers would each wait out a silent store in turn.
        if let (count, Some(error)) = &self.state.lock().failures
            && *count > failures
        {
            return Err(error.clone());
        }
        self.join_alone(ask).await.inspect_err(|error| {
            if error.is_transient() {
                self.state.lock().failures = (failures + 1, Some(error.clone()));
            }
        })
    }

    async fn join_alone(self: &Arc<Self>, ask: &Ask) -> Result<Joined> {
        let store = &self.shared.store;
        self.give_way().await?;
        let mut entry = self.first_guess(ask.load).await?;
        let (mut conflicts, mut refusals, mut overtaken) = (Conflicts::default(), 0, 0);
        let mut placed: Option<(Lease, Ticket)> = None;
        loop {
            self.state.lock().value.clone_from(&entry.value);
            let next = Counter::of(&entry)?.next;
            if let Some((lease, _)) = placed.take_if(|(_, ticket)| ticket.number < next) {
                overtaken += 1;
                if !ask.may_wait {
                    // A try would count it as a holder.
                    lease.release().await?;
                }
            }
            // One that is racing others, or will most likely wait, joins first and counts afterwards.
            let is_crowded = refusals >= DIRECT_TRIES || self.state.lock().has_waiters();
            let counts = !ask.may_wait || !is_crowded;
            let Room { mut counter, fits, first } = self.room(&entry, ask.load, counts).await?;
            if !fits && !ask.may_wait {
                return Ok(Joined::Full(first));
            }
            let is_direct =
                fits && entry.holder.is_none() && placed.is_none() && refusals < DIRECT_TRIES;
            let drawn = || counter.draw(ask.load, store.time(), overtaken);
            let ticket = placed.as_ref().map_or_else(drawn, |(_, ticket)| *ticket);
            counter.join(ticket, is_direct);
            let swap = Swap::new(entry.version(), encode(&counter)?);

            if is_direct {
                match self.take(self.key.clone(), ticket, Some(swap), ask).await? {
                    Answer::Granted(lease) => {
                        let value = lease.hold().state.lock().value.clone();
                        self.state.lock().value = value;
                        return Ok(Joined::Admitted(lease));
                    }
                    Answer::Refused(in_the_way) => entry = in_the_way,
                }
            } else {
                let taken = match placed.take() {
                    Some((lease, _)) => Answer::Granted(lease),
                    None => self.take(ticket.key(&self.key)?, ticket, None, ask).await?,
                };
                match taken {
                    Answer::Granted(lease) => match self.move_counter(swap).await? {
                        None => return self.joined(lease, ticket, fits),
                        Some(in_the_way) => (entry, placed) = (in_the_way, Some((lease, ticket))),
                    },
                    // Another has drawn the same ticket.
                    Answer::Refused(_) => {
                        (entry, overtaken) = (store.entry(&self.key).await?, overtaken + 1);
                    }
                }
            }
            refusals += 1;
            conflicts.back_off(&store.env, &self.key).await?;
        }
    }

    /// Lets a newcomer finish joining. A client that keeps retaking the permits would otherwise
    /// change the counter each time before a more distant one's write has arrived.
    async fn give_way(&self) -> Result<()> {
        let newcomer = match &mut self.state.lock().newcomer {
            Some((ticket, is_owed)) => std::mem::take(is_owed).then_some(*ticket),
            None => None,
        };
        let Some(ticket) = newcomer else { return Ok(()) };
        let (store, env) = (&self.shared.store, self.shared.store.env.moving());
        let (keys, end) = ([self.key.clone(), ticket.key(&self.key)?], env.after(GIVE_WAY));
        let mut polls = 0;
        while env.now() < end {
            match &store.entries(&keys).await?[..] {
                [counter, _] if Counter::of(counter)?.next <= ticket.number => {}
                _ => break,
            }
            env.sleep(env.backoff(polls, Duration::from_millis(2), GIVE_WAY / 10)).await;
            polls += 1;
        }
        Ok(())
    }

    /// The entry as last seen, if a direct ticket would then be granted: a refusal is as good as a read.
    async fn first_guess(&self, load: Load) -> Result<Entry> {
        let seen = Entry::new(self.key.clone(), None, self.state.lock().value.clone());
        if seen.value.is_some() && Counter::of(&seen).is_ok_and(|it| it.has_room_for(load)) {
            return Ok(seen);
        }
        self.shared.store.entry(&self.key).await
    }

    /// Lists the tickets only if it `counts`, and the counter leaves a doubt.
    async fn room(&self, entry: &Entry, load: Load, counts: bool) -> Result<Room> {
        let mut counter = Counter::of(entry)?;
        let mut first = counter.direct_ticket(entry)?.zip(entry.holder.clone());
        first.iter().for_each(|(ticket, _)| self.warn_of_other_count(*ticket, load));
        let needed = first.as_ref().map_or(load, |(ticket, _)| load.plus(ticket.load));
        if counts && needed.fits() && !counter.has_room_for(needed) {
            let queue = self.look(load.permits, |_| false).await?;
            queue.tickets.iter().for_each(|live| self.warn_of_other_count(live.ticket, load));
            if let Some(exact) = queue.load_below(counter.next) {
                counter.set_bound(exact);
            }
            first = queue.tickets.into_iter().next().map(|live| (live.ticket, live.holder));
        }
        Ok(Room { fits: counter.bound().plus(needed).fits(), counter, first })
    }

    fn warn_of_other_count(&self, theirs: Ticket, ours: Load) {
        let (theirs, ours) = (theirs.load.permits, ours.permits);
        if theirs != ours && !std::mem::replace(&mut self.state.lock().has_warned, true) {
            tracing::warn!(
                key = self.name(),
                "this client gives the semaphore {ours} permits, and another that is using it gives \
                 {theirs}; the lower count holds, so give it the same one everywhere"
            );
        }
    }

    async fn take(
        self: &Arc<Self>,
        key: Key,
        ticket: Ticket,
        swap: Option<Swap>,
        ask: &Ask,
    ) -> Result<Answer> {
        let fence = Fence::new(i64::try_from(ticket.number).unwrap_or(i64::MAX))?;
        let mut acquire = Acquire::new(self.shared.store.env.lease_id()?, [key], ask.options.ttl);
        acquire.swap = swap;
        let answer = request(&self.shared, acquire, &ask.options, None).await?;
        if let Answer::Granted(lease) = &answer {
            let local = self.clone();
            let after_release = Box::new(move || {
                let passing = local.clone();
                local.shared.background.spawn(async move {
                    passing.pass_on(ticket.load.permits).await;
                });
            });
            let _ = lease.hold().queued.set(Queued { fence, after_release });
        }
        Ok(answer)
    }

    /// Returns the entry that was in the way, if any. That may show this very write, if its reply
    /// was lost: the ticket then counts as overtaken, and is given up.
    async fn move_counter(&self, Swap { expected, bytes, .. }: Swap) -> Result<Option<Entry>> {
        let unchanged = Condition::Version(self.key.clone(), expected);
        let commit =
            Commit::new(vec![unchanged], vec![Write::put(self.key.clone(), bytes.clone())]);
        match self.shared.store.commit(&commit).await? {
            Committed::Applied(version) => {
                self.state.lock().value = version.map(|version| Value::new(bytes, version));
                Ok(None)
            }
            Committed::Refused(mut entries) => entries
                .pop()
                .map(Some)
                .ok_or_else(|| Error::internal("the backend refused a commit and named no entry")),
        }
    }

    fn joined(self: &Arc<Self>, lease: Lease, ticket: Ticket, fits: bool) -> Result<Joined> {
        if !lease.is_held() {
            let message = format!(
                "joining the queue of {:?} took longer than its lease; check the store, or raise the ttl",
                self.name()
            );
            return Err(Error::new(ErrorKind::Timeout, message));
        }
        Ok(if fits {
            Joined::Admitted(lease)
        } else {
            Joined::Waiting(lease, Waiter::new(self, ticket))
        })
    }
}
