//! The task that renews a client's leases, in batches.

use std::{collections::BTreeMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{
    FutureExt, StreamExt,
    future::{AbortHandle, abortable},
    stream::FuturesUnordered,
};
use ticklease_core::{Error, Renewal, Result};

use super::{
    hold::Hold,
    keeper::Keeper,
    retries::{Group, Retries},
    term::Sent,
};
use crate::space::name_of;

/// A stalled batch is not given up while there is room; its leases are sent again beside it, as
/// the store may only be slow.
const BATCHES_IN_FLIGHT: usize = 3;

struct SentBatch {
    group: Group,
    /// The shortest TTL in it.
    ttl: Duration,
    /// `None` once it has stalled, and its leases are queued to go again.
    stalls_at: Option<Duration>,
    /// Whether the store has answered a later batch.
    is_overtaken: bool,
    abort: AbortHandle,
}

struct Renewer<'a> {
    keeper: &'a Keeper,
    /// In order of sending.
    batches: BTreeMap<u64, SentBatch>,
    sent: u64,
    retries: Retries,
}

/// Never ends. The host's logger and metrics recorder are called from here, and may panic.
pub(super) async fn run(keeper: Arc<Keeper>) {
    loop {
        let renewer = Renewer {
            keeper: &keeper,
            batches: BTreeMap::new(),
            sent: 0,
            retries: Retries::default(),
        };
        let _ = AssertUnwindSafe(renewer.run()).catch_unwind().await;
        let soon = keeper.store.env.after(Duration::from_millis(20));
        keeper.holds().iter().for_each(|hold| keeper.reschedule(hold.id, Some(soon)));
    }
}

impl<'a> Renewer<'a> {
    async fn run(mut self) {
        let (keeper, mut calls) = (self.keeper, FuturesUnordered::new());
        loop {
            tokio::select! {
                biased;
                Some(answered) = calls.next() => {
                    if let Ok((number, result)) = answered {
                        self.note_result(number, result);
                    }
                }
                () = keeper.earlier.notified() => {}
                () = keeper.store.env.sleep_until(self.alarm()) => {
                    self.note_stalls();
                    calls.extend(self.next_group().and_then(|group| self.send(group)));
                }
            }
        }
    }

    fn alarm(&self) -> Duration {
        let stalls = self.batches.values().filter_map(|batch| batch.stalls_at);
        let due = self.has_room().then(|| self.keeper.set_alarm().min(self.retries.first_due()));
        stalls.chain(due).min().unwrap_or(Duration::MAX)
    }

    fn note_stalls(&mut self) {
        let now = self.keeper.store.env.now();
        for batch in self.batches.values_mut() {
            if batch.stalls_at.take_if(|stall| *stall <= now).is_some() {
                self.retries.add(&batch.group, &[], |_| now);
            }
        }
    }

    fn has_room(&self) -> bool {
        self.batches.len() < BATCHES_IN_FLIGHT || self.batch_to_abort().is_some()
    }

    /// The stalled batch to give up for another: one that the store has passed over, or else a
    /// repeat, since a store that is only slow will answer the first try first.
    fn batch_to_abort(&self) -> Option<u64> {
        let stalled = || self.batches.iter().filter(|(_, batch)| batch.stalls_at.is_none());
        let repeat = || stalled().rfind(|(_, batch)| batch.group.failures > 0);
        stalled().find(|(_, batch)| batch.is_overtaken).or_else(repeat).map(|(number, _)| *number)
    }

    /// Leases that have not failed come first, so that those of bad keys cannot crowd them out.
    fn next_group(&mut self) -> Option<Group> {
        if !self.has_room() {
            return None;
        }
        let now = self.keeper.store.env.now();
        let due = if self.keeper.set_alarm() <= now { self.keeper.take_due() } else { Vec::new() };
        if due.is_empty() { self.retries.take_due(now) } else { Some(self.retries.group(due)) }
    }

    fn send(
        &mut self,
        group: Group,
    ) -> Option<
        impl Future<Output = Result<(u64, Result<()>), futures_util::future::Aborted>> + use<'a>,
    > {
        let start = |hold: &Arc<Hold>| {
            hold.send_due_renewal().map(|(renewal, sent)| (renewal, (hold.clone(), sent)))
        };
        let (renewals, holds): (Vec<_>, Vec<_>) = group.waiting().filter_map(start).unzip();
        let ttl = renewals.iter().map(|renewal| renewal.ttl).min()?;
        if self.batches.len() == BATCHES_IN_FLIGHT {
            self.batches.remove(&self.batch_to_abort()?)?.abort.abort();
        }
        // The parts of a batch must be quick, as they may have to be split several times more.
        let is_part = group.failures > 0 && holds.len() > 1;
        let wait = (ttl / if is_part { 15 } else { 6 }).min(self.keeper.store.timeout);
        let stalls_at = Some(self.keeper.store.env.after(wait));
        self.sent += 1;
        let number = self.sent;
        let (call, abort) =
            abortable(renew(self.keeper, renewals, holds).map(move |result| (number, result)));
        self.batches
            .insert(number, SentBatch { group, ttl, stalls_at, is_overtaken: false, abort });
        Some(call)
    }

    fn note_result(&mut self, number: u64, result: Result<()>) {
        let Some(SentBatch { group, ttl, stalls_at, .. }) = self.batches.remove(&number) else {
            return;
        };
        let Err(error) = result else {
            self.batches.range_mut(..number).for_each(|(_, earlier)| earlier.is_overtaken = true);
            return self.retries.note_answer();
        };
        report(&group, &error);
        let env = &self.keeper.store.env;
        let pause =
            |failures| env.backoff(failures, Duration::from_millis(20), Duration::from_secs(2));
        if stalls_at.is_some() {
            let due = |failures| env.after(pause(failures).min(ttl / 12));
            self.retries.add(&group, error.locked_keys(), due);
        }
    }
}

async fn renew(
    keeper: &Keeper,
    renewals: Vec<Renewal>,
    holds: Vec<(Arc<Hold>, Sent)>,
) -> Result<()> {
    let store = &keeper.store;
    let renewed = store.once("renew", store.timeout, |store| store.renew(&renewals)).await?;
    if renewed.len() != holds.len() {
        return Err(Error::internal("the backend did not answer for each lease of a batch"));
    }
    for ((hold, sent), renewed) in holds.iter().zip(renewed) {
        keeper.reschedule(hold.id, hold.renewal_answered(*sent, renewed));
    }
    Ok(())
}

/// Logs ever more rarely: the first failure, the second, the fourth and so on.
fn report(group: &Group, error: &Error) {
    let waiting: Vec<_> = group.waiting().collect();
    if !waiting.is_empty() && group.failures.saturating_add(1).is_power_of_two() {
        let key = (waiting.len() == 1).then(|| name_of(waiting[0].key()));
        tracing::warn!(
            leases = waiting.len(),
            key,
            "renewal failed, and will be tried again: {error}"
        );
    }
}
