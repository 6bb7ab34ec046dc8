//! The hand-over of work from a task to the host.

use std::sync::{
    Arc, Mutex, Weak,
    atomic::{AtomicBool, Ordering},
};

use ticklease::Tick;
use tokio::sync::{mpsc, oneshot};

use crate::{Lease, Value, lock};

type Offer = Mutex<Option<Value>>;

/// The task's side.
#[derive(Clone)]
pub(crate) struct Outbox {
    offers: mpsc::UnboundedSender<Weak<Offer>>,
    was_taken: Arc<AtomicBool>,
}

/// The host's side.
pub(crate) struct Inbox {
    offers: tokio::sync::Mutex<mpsc::UnboundedReceiver<Weak<Offer>>>,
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
    pub(crate) async fn take(&self) -> Option<Value> {
        let mut offers = self.offers.lock().await;
        loop {
            if let Some(work) = offers.recv().await?.upgrade().and_then(|offer| lock(&offer).take())
            {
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

    /// Offers work, and waits for its answer. Dropping the future withdraws an offer that
    /// nobody has taken.
    pub(crate) fn offer<T, W: FnOnce(oneshot::Sender<Result<T, String>>) -> Value>(
        &self,
        work: W,
    ) -> impl Future<Output = Result<T, String>> + use<T, W> {
        self.offer_until(work, std::future::pending::<()>())
    }

    pub(crate) fn offer_tick(
        &self,
        tick: Tick,
    ) -> impl Future<Output = Result<(), String>> + use<> {
        self.offer(move |done| Value::Lease(Lease::as_work(&tick, Some(&tick), done)))
    }

    /// Offers a term as leader. Unlike a tick, one that nobody took need not be given a grace.
    pub(crate) fn offer_term(
        &self,
        lease: ticklease::Lease,
    ) -> impl Future<Output = Result<(), String>> + use<> {
        let observer = lease.observer();
        let stopping = async move { observer.wait_stopping().await };
        self.offer_until(move |done| Value::Lease(Lease::as_work(&lease, None, done)), stopping)
    }

    fn offer_until<T, W: FnOnce(oneshot::Sender<Result<T, String>>) -> Value, U: Future>(
        &self,
        work: W,
        unwanted: U,
    ) -> impl Future<Output = Result<T, String>> + use<T, W, U> {
        let (offers, (done, mut answer)) = (self.offers.clone(), oneshot::channel());
        let offer = Arc::new(Mutex::new(Some(work(done))));
        let _ = offers.send(Arc::downgrade(&offer));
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
