use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures_util::{TryFutureExt, future::BoxFuture};
use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::oneshot};

use crate::{Error, Result};

type Trip<Q, A> = dyn Fn(Vec<Q>) -> BoxFuture<'static, Vec<Option<Result<A>>>> + Send + Sync;

type Waiter<Q, A> = (Q, oneshot::Sender<Option<Result<A>>>);

/// Merges the calls that arrive while one is under way into the next round trip. A call that
/// finds none under way is sent at once.
pub struct Merger<Q, A> {
    send: Box<Trip<Q, A>>,
    timeout: Duration,
    /// `None` while no round trip is under way.
    waiting: Mutex<Option<VecDeque<Waiter<Q, A>>>>,
}

impl<Q: Send + 'static, A: Send + 'static> Merger<Q, A> {
    const MOST: usize = 128;

    /// `send` makes one round trip to `store`, which is given up after `timeout`. It answers its
    /// requests in order, with `None` for one that it did not apply and that should go alone.
    pub fn new<S: Send + Sync + 'static, F>(
        timeout: Duration,
        store: Arc<S>,
        send: impl Fn(Arc<S>, Vec<Q>) -> F + Send + Sync + 'static,
    ) -> Arc<Self>
    where
        F: Future<Output = Vec<Option<Result<A>>>> + Send + 'static,
    {
        let send = Box::new(move |requests| {
            Box::pin(send(store.clone(), requests)) as BoxFuture<'static, _>
        });
        Arc::new(Self { send, timeout, waiting: Mutex::new(None) })
    }

    /// Like [`new`](Self::new), for a `send` whose round trip can fail as a whole. Each of its calls
    /// gets that error, unless `goes_alone` says that one request may have caused it and that none
    /// was applied.
    pub fn fallible<S: Send + Sync + 'static, F>(
        timeout: Duration,
        store: Arc<S>,
        goes_alone: fn(&Error) -> bool,
        send: impl Fn(Arc<S>, Vec<Q>) -> F + Send + Sync + 'static,
    ) -> Arc<Self>
    where
        F: Future<Output = Result<Vec<Option<Result<A>>>>> + Send + 'static,
    {
        Self::new(timeout, store, move |store, requests| {
            let count = requests.len();
            send(store, requests).unwrap_or_else(move |error| {
                let shared = Some(error).filter(|error| !goes_alone(error));
                (0..count).map(|_| shared.clone().map(Err)).collect()
            })
        })
    }

    /// The answer to `request`, or `None` if the caller should send it alone. That is also so if
    /// the round trip before it has stalled.
    pub async fn call(self: &Arc<Self>, request: Q) -> Option<Result<A>> {
        let mut answer = match self.enqueue(request) {
            Ok(answer) => answer,
            Err(request) => {
                let _turn = Turn(self.clone());
                return (self.send)(vec![request]).await.pop()?;
            }
        };
        if let Ok(answer) = tokio::time::timeout(self.timeout / 5, &mut answer).await {
            return answer.unwrap_or_else(|_| Some(Err(Error::silent(self.timeout))));
        }
        // Those still in the queue are sent back, and the others have been sent.
        let stalled = self.waiting.lock().as_mut().map(std::mem::take);
        send_back(stalled.into_iter().flatten());
        answer.await.unwrap_or_else(|_| Some(Err(Error::silent(self.timeout))))
    }

    /// Gives the request back if it is the caller's turn to send it.
    fn enqueue(&self, request: Q) -> Result<oneshot::Receiver<Option<Result<A>>>, Q> {
        let mut waiting = self.waiting.lock();
        let Some(queue) = &mut *waiting else {
            *waiting = Some(VecDeque::new());
            return Err(request);
        };
        let (waiter, answer) = oneshot::channel();
        queue.push_back((request, waiter));
        Ok(answer)
    }

    /// The next round trip's calls. If there are none, the turn has ended.
    fn take(&self) -> Option<Vec<Waiter<Q, A>>> {
        let mut waiting = self.waiting.lock();
        waiting.iter_mut().for_each(|queue| queue.retain(|(_, waiter)| !waiter.is_closed()));
        waiting.take_if(|queue| queue.is_empty());
        waiting.as_mut().map(|queue| queue.drain(..queue.len().min(Self::MOST)).collect())
    }
}

fn send_back<Q, A>(calls: impl IntoIterator<Item = Waiter<Q, A>>) {
    calls.into_iter().for_each(|(_, waiter)| _ = waiter.send(None));
}

/// Passes the turn on when its call ends or is dropped.
struct Turn<Q: Send + 'static, A: Send + 'static>(Arc<Merger<Q, A>>);

impl<Q: Send + 'static, A: Send + 'static> Drop for Turn<Q, A> {
    fn drop(&mut self) {
        let Some(calls) = self.0.take() else { return };
        let task = QueueTask(Some(self.0.clone()));
        match Handle::try_current() {
            Ok(runtime) => _ = runtime.spawn(task.serve(calls)),
            Err(_) => send_back(calls),
        }
    }
}

/// Has the turn until nobody waits. It is a task of its own, so that no caller's cancellation
/// touches another, and it frees the turn also if its runtime ends.
struct QueueTask<Q, A>(Option<Arc<Merger<Q, A>>>);

impl<Q: Send + 'static, A: Send + 'static> QueueTask<Q, A> {
    async fn serve(mut self, mut calls: Vec<Waiter<Q, A>>) {
        while let Some(merger) = self.0.clone() {
            let (requests, waiters): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
            let answers = tokio::time::timeout(merger.timeout, (merger.send)(requests)).await;
            calls = merger.take().unwrap_or_default();
            self.0.take_if(|_| calls.is_empty());
            for (waiter, answer) in waiters.into_iter().zip(answers.unwrap_or_default()) {
                let _ = waiter.send(answer);
            }
        }
    }
}

impl<Q, A> Drop for QueueTask<Q, A> {
    fn drop(&mut self) {
        send_back(
            self.0.take().and_then(|merger| merger.waiting.lock().take()).into_iter().flatten(),
        );
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;

    type Trips = Arc<Mutex<Vec<Vec<u64>>>>;

    /// A round trip takes as many milliseconds as its first request says.
    fn doubler() -> (Arc<Merger<u64, u64>>, Trips) {
        let trips = Trips::default();
        let send = async |trips: Trips, requests: Vec<u64>| {
            trips.lock().push(requests.clone());
            tokio::time::sleep(Duration::from_millis(requests[0])).await;
            requests.iter().map(|number| Some(Ok(number * 2))).collect()
        };
        (Merger::new(Duration::from_secs(5), trips.clone(), send), trips)
    }

    #[tokio::test(start_paused = true)]
    async fn the_first_call_goes_at_once_and_those_that_wait_go_together() {
        let (merger, trips) = doubler();
        let answers = join_all((1..=4).map(|number| merger.call(number))).await;
        assert_eq!(answers, [2, 4, 6, 8].map(|number| Some(Ok(number))));
        assert_eq!(merger.call(5).await, Some(Ok(10)));
        assert_eq!(*trips.lock(), [vec![1], vec![2, 3, 4], vec![5]]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_cancelled_call_takes_no_other_with_it_and_is_not_sent_later() {
        let (merger, trips) = doubler();
        let cut =
            |after, number| tokio::time::timeout(Duration::from_millis(after), merger.call(number));
        let (_, _, answer) = tokio::join!(biased; cut(10, 100), cut(5, 1), merger.call(2));
        assert_eq!((answer, trips.lock().last()), (Some(Ok(4)), Some(&vec![2])));
    }

    #[tokio::test(start_paused = true)]
    async fn a_failed_round_trip_fails_each_call_unless_one_of_them_may_be_the_cause() {
        let (down, damaged) = (Error::unavailable("down"), Error::damaged("a row", "not JSON"));
        for (error, each) in [(down.clone(), Some(Err(down))), (damaged, None)] {
            let send = async |error: Arc<Error>, _: Vec<u64>| {
                tokio::time::sleep(Duration::from_millis(1)).await;
                Err((*error).clone())
            };
            let merger: Arc<Merger<u64, u64>> =
                Merger::fallible(Duration::from_secs(5), error.into(), |e| !e.is_transient(), send);
            assert_eq!(join_all((1..=3).map(|number| merger.call(number))).await, vec![each; 3]);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_behind_a_stalled_one_is_told_to_go_alone() {
        let (merger, trips) = doubler();
        assert_eq!(tokio::join!(biased; merger.call(4000), merger.call(1)), (Some(Ok(8000)), None));
        assert_eq!(*trips.lock(), [vec![4000]]);
    }
}
