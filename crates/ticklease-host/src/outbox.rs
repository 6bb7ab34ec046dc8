//! The hand-over of work from a task to the host.

use std::sync::{
    Arc, Mutex, Weak,
    atomic::{AtomicBool, Ordering},
};

use futures_util::FutureExt;
use ticklease::{Skip, Tick, Verdict};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::{call::Json, lease::Lease, mutex::lock, probe::Probe};

/// What a task has for the host.
pub enum Next {
    /// A tick, or a term as leader.
    Lease(Lease),
    /// A target to probe.
    Probe(Probe),
    /// No more ticks will come with this tag.
    TagDone(u64),
    /// The task was one try, which was not granted.
    Skipped(Skip),
    /// The task has ended. A sweep gives its reports.
    Done(Option<Json>),
}

enum Message {
    /// The task can withdraw it until it is taken.
    Offer(Weak<Mutex<Option<Next>>>),
    TagDone(u64),
}

/// The task's side.
#[derive(Clone)]
pub(crate) struct Outbox {
    offers: mpsc::UnboundedSender<Message>,
    was_taken: Arc<AtomicBool>,
}

/// The host's side.
pub(crate) struct Inbox {
    offers: tokio::sync::Mutex<mpsc::UnboundedReceiver<Message>>,
    was_taken: Arc<AtomicBool>,
}

pub(crate) fn pair() -> (Outbox, Inbox) {
    let ((sender, receiver), was_taken) = (mpsc::unbounded_channel(), Arc::<AtomicBool>::default());
    (
        Outbox { offers: sender, was_taken: was_taken.clone() },
        Inbox { offers: receiver.into(), was_taken },
    )
}

impl Inbox {
    pub(crate) async fn take(&self) -> Option<Next> {
        let mut offers = self.offers.lock().await;
        loop {
            let offer = match offers.recv().await? {
                Message::Offer(offer) => offer.upgrade(),
                Message::TagDone(tag) => return Some(Next::TagDone(tag)),
            };
            if let Some(work) = offer.and_then(|offer| lock(&offer).take()) {
                self.was_taken.store(true, Ordering::Release);
                return Some(work);
            }
        }
    }
}

impl Outbox {
    /// Whether the host has taken any work.
    pub(crate) fn was_taken(&self) -> bool {
        self.was_taken.load(Ordering::Acquire)
    }

    pub(crate) fn end_tag(&self, tag: u64) {
        let _ = self.offers.send(Message::TagDone(tag));
    }

    /// `tag` is the job's in a scheduler, or 0.
    pub(crate) fn offer_tick(
        &self,
        tick: Tick,
        tag: u64,
    ) -> impl Future<Output = Result<(), String>> + use<> {
        let work = move |done| Next::Lease(Lease::as_work(&tick, Some(&tick), tag, done));
        self.offer_until(work, std::future::pending::<()>())
    }

    /// Offers a tick, which is given back if it has not been taken when `stop` comes.
    pub(crate) fn offer_tick_until(
        &self,
        tick: Tick,
        stop: CancellationToken,
    ) -> impl Future<Output = Result<(), String>> + use<> {
        let work = move |done| Next::Lease(Lease::as_work(&tick, Some(&tick), 0, done));
        self.offer_until(work, stop.cancelled_owned())
    }

    pub(crate) fn offer_probe(
        &self,
        target: String,
    ) -> impl Future<Output = Result<Verdict, String>> + use<> {
        let ended = CancellationToken::new();
        let end = ended.clone().drop_guard();
        let work = move |answer| Next::Probe(Probe::new(target, answer, ended));
        self.offer_until(work, std::future::pending::<()>()).inspect(move |_| drop(end))
    }

    /// Offers a term as leader. Unlike a tick, one that nobody took need not be given a grace.
    pub(crate) fn offer_term(
        &self,
        lease: ticklease::Lease,
    ) -> impl Future<Output = Result<(), String>> + use<> {
        let observer = lease.observer();
        let stopping = async move { observer.wait_stopping().await };
        self.offer_until(move |done| Next::Lease(Lease::as_work(&lease, None, 0, done)), stopping)
    }

    /// Offers work, and waits for its answer. An offer that nobody has taken is withdrawn when
    /// `unwanted` ends, or the future is dropped.
    fn offer_until<T, W: FnOnce(oneshot::Sender<Result<T, String>>) -> Next, U: Future>(
        &self,
        work: W,
        unwanted: U,
    ) -> impl Future<Output = Result<T, String>> + use<T, W, U> {
        let (offers, (done, mut answer)) = (self.offers.clone(), oneshot::channel());
        let offer = Arc::new(Mutex::new(Some(work(done))));
        let _ = offers.send(Message::Offer(Arc::downgrade(&offer)));
        async move {
            let dropped = |_| Err("the work was dropped without being finished".into());
            tokio::select! {
                biased;
                answer = &mut answer => return answer.unwrap_or_else(dropped),
                () = offers.closed() => {}
                _ = unwanted => {}
            }
            drop(offer);
            answer.await.unwrap_or_else(dropped)
        }
    }
}
