//! Gets a permit for a job that has a `limit`.
//!
//! A loop that finds none free does not wait in its turn, which would keep a scheduler's other
//! jobs from running. It enters the client's list for that semaphore and sleeps. One task queues in
//! the store for the whole list, and offers each permit to the jobs in order, until one uses it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use ticklease_core::Result;
use tokio::sync::{Notify, oneshot};

use crate::{Client, Lease, LeaseOptions, Semaphore, lease::Shared};

/// How long a job has to come for a permit. It cannot while its scheduler is full.
const OFFER: Duration = Duration::from_secs(1);
/// The pause after an error that a retry does not cure.
const AFTER_ERROR: Duration = Duration::from_secs(1);

pub(super) type Wake = Arc<dyn Fn() + Send + Sync>;

/// One job's limit.
#[derive(Clone)]
pub(super) struct Limit {
    terms: Terms,
    list: Arc<List>,
}

/// The client's loops that wait for one semaphore.
struct List {
    shared: Arc<Shared>,
    state: Mutex<State>,
    /// Notified when the last one leaves.
    emptied: Notify,
}

#[derive(Default)]
struct State {
    /// By their numbers, in order of arrival.
    waiting: BTreeMap<u64, (Terms, Wake)>,
    arrivals: u64,
    /// A permit that the loop with this number has yet to come for.
    offer: Option<(u64, Offer)>,
    has_task: bool,
}

/// What a permit is taken with.
#[derive(Clone)]
struct Terms {
    semaphore: Semaphore,
    options: LeaseOptions,
}

impl Terms {
    /// Whether a permit that was taken with one serves for the other.
    fn matches(&self, other: &Self) -> bool {
        self.semaphore.permits() == other.semaphore.permits()
            && self.options.ttl == other.options.ttl
    }
}

/// A permit for one look at a job. Unless it is used, it goes back to where it came from.
pub(super) struct Offer {
    permit: Option<Lease>,
    back: Option<oneshot::Sender<Lease>>,
}

impl Drop for Offer {
    fn drop(&mut self) {
        if let Some((permit, back)) = self.permit.take().zip(self.back.take()) {
            let _ = back.send(permit);
        }
    }
}

impl Offer {
    pub(super) fn is_held(&self) -> bool {
        self.permit.as_ref().is_some_and(Lease::is_held)
    }

    pub(super) fn take(&mut self) -> Option<Lease> {
        self.permit.take()
    }

    /// Waits for the release of a permit that no other job is to have, so that the caller's next
    /// try finds it free.
    pub(super) async fn give_back(mut self) {
        if let Some(permit) = self.permit.take_if(|_| self.back.is_none()) {
            // It is retried in the background, and the job's own answer stands.
            let _ = permit.release().await;
        }
    }
}

impl Limit {
    pub(super) fn new(client: &Client, name: &str, permits: u32, ttl: Duration) -> Result<Self> {
        let semaphore = client.semaphore(name, permits)?;
        let list = client.0.singletons.get(semaphore.key(), || List {
            shared: client.0.clone(),
            state: Mutex::default(),
            emptied: Notify::new(),
        });
        // Not the job's own label, as a permit may be passed on to another job.
        let options = LeaseOptions::new().ttl(ttl).label("jobs");
        Ok(Self { terms: Terms { semaphore, options }, list })
    }

    /// A permit, if one is free and nobody waits.
    pub(super) async fn try_take(&self) -> Result<Option<Offer>> {
        if !self.list.state.lock().waiting.is_empty() {
            return Ok(None);
        }
        // Boxed, so that the futures of jobs with no limit stay small.
        let permit = Box::pin(self.terms.semaphore.try_ticket(1, &self.terms.options)).await?.ok();
        Ok(permit.map(|permit| Offer { permit: Some(permit), back: None }))
    }
}

/// One loop's place in the list, when it has one.
pub(super) struct Place {
    limit: Limit,
    wake: Wake,
    number: Option<u64>,
}

impl Place {
    pub(super) fn new(limit: Limit, wake: Wake) -> Self {
        Self { limit, wake, number: None }
    }

    /// The permit that this loop was woken for.
    pub(super) fn take_offer(&self) -> Option<Offer> {
        let offer = &mut self.limit.list.state.lock().offer;
        offer.take_if(|(number, _)| Some(*number) == self.number).map(|(_, offer)| offer)
    }

    /// Enters the list, or stays where it is. The loop is woken when it should look again.
    pub(super) fn wait(&mut self) {
        let Limit { terms, list } = &self.limit;
        let mut state = list.state.lock();
        let is_offered = |number| state.offer.as_ref().is_some_and(|(to, _)| *to == number);
        if self
            .number
            .is_some_and(|number| state.waiting.contains_key(&number) || is_offered(number))
        {
            return;
        }
        state.arrivals += 1;
        let number = *self.number.insert(state.arrivals);
        state.waiting.insert(number, (terms.clone(), self.wake.clone()));
        if !std::mem::replace(&mut state.has_task, true) {
            let shared = &list.shared;
            shared.background.runtime.spawn(shared.store.env.track(list.clone().serve()));
        }
    }

    pub(super) fn leave(&mut self) {
        let Some(number) = self.number else { return };
        let mut state = self.limit.list.state.lock();
        let left = state.waiting.remove(&number);
        if left.is_some() && state.waiting.is_empty() {
            self.limit.list.emptied.notify_one();
        }
        drop(state);
        drop(self.take_offer());
        self.number = None;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.leave();
    }
}

impl List {
    /// Gets permits until nobody waits, or the client closes.
    async fn serve(self: Arc<Self>) {
        let env = &self.shared.store.env;
        while let Some(terms) = self.first_terms() {
            let permit = tokio::select! {
                biased;
                () = self.empty() => continue,
                permit = terms.semaphore.wait_for_ticket(1, None, &terms.options) => permit,
            };
            match permit {
                Ok(permit) => self.offer(permit, &terms).await,
                Err(_) if self.shared.closing.is_cancelled() => return,
                Err(error) => {
                    tracing::error!(key = terms.semaphore.name(), "cannot get a permit: {error}");
                    env.sleep(AFTER_ERROR).await;
                    self.wake_all();
                }
            }
        }
    }

    /// The terms of the first in the list. With none, the task must end.
    fn first_terms(&self) -> Option<Terms> {
        let mut state = self.state.lock();
        state.has_task = !state.waiting.is_empty();
        state.waiting.values().next().map(|(terms, _)| terms.clone())
    }

    async fn empty(&self) {
        while !self.state.lock().waiting.is_empty() {
            self.emptied.notified().await;
        }
    }

    /// Offers `permit` to one loop after another. Mostly the first uses it, unless another
    /// replica has claimed that job's tick in the meantime.
    async fn offer(&self, mut permit: Lease, terms: &Terms) {
        let env = &self.shared.store.env;
        while permit.is_held() {
            let (back, mut returned) = oneshot::channel();
            let wake = {
                let mut state = self.state.lock();
                let first = state.waiting.first_entry().filter(|it| it.get().0.matches(terms));
                let Some((number, (_, wake))) = first.map(|first| first.remove_entry()) else {
                    return;
                };
                state.offer = Some((number, Offer { permit: Some(permit), back: Some(back) }));
                wake
            };
            wake();
            let answer = match env.before(env.after(OFFER), &mut returned).await {
                Some(answer) => answer,
                None => {
                    let untouched = self.state.lock().offer.take();
                    if untouched.is_some() {
                        // Its neighbours are likely to be as busy. Each enters again when it is not.
                        return self.wake_all();
                    }
                    returned.await
                }
            };
            let Ok(unused) = answer else { return };
            permit = unused;
        }
    }

    fn wake_all(&self) {
        let waiting = std::mem::take(&mut self.state.lock().waiting);
        waiting.into_values().for_each(|(_, wake)| wake());
    }
}
