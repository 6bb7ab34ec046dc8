//! Runs calls on the driver's clients, and replaces a client that has gone silent, or whose
//! password or certificates have been replaced.

use std::{
    pin::pin,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use ticklease_core::{
    Error, ErrorKind, Key, Result,
    kit::{Lane, Multiplex, Multiplexed, Turnstiles},
};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use crate::{config::Config, link::Link};

pub(crate) struct Caller {
    pub(crate) config: Arc<Config>,
    pub(crate) links: Multiplex<Link>,
    turnstiles: Turnstiles,
    /// The last shared client that was replaced, for as long as a call still uses it.
    replaced: Mutex<Weak<()>>,
    /// Held by the one call that is looking for stale transactions.
    aborting: tokio::sync::Mutex<()>,
}

impl Caller {
    pub(crate) async fn open(config: Arc<Config>) -> Result<Arc<Self>> {
        let links = Multiplex::new(Link::open(config.clone()).await?);
        let (turnstiles, replaced, aborting) = Default::default();
        Ok(Arc::new(Self { config, links, turnstiles, replaced, aborting }))
    }

    /// Makes a call that writes `keys`. A locked document keeps a write and its connection waiting,
    /// so the next for the same keys is held back for a while, and leaves the pool to other keys.
    pub(crate) async fn write<T: Send + 'static, F>(
        self: &Arc<Self>,
        keys: &[Key],
        operation: impl FnOnce(Link) -> F + Send + 'static,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (turn, longest_turn) = (self.turnstiles.turn(keys).await, self.config.timeout / 3);
        let in_turn = move |link| async move {
            let mut write = pin!(operation(link));
            tokio::select! {
                result = &mut write => return result,
                () = sleep(longest_turn) => drop(turn),
            }
            write.await
        };
        self.call(Lane::Calls, in_turn).await
    }

    /// The driver's futures must not be dropped while their client is in use, so each call is a
    /// task. A caller that gives up replaces no client and stops no connecting, since a slow server
    /// must not be met with ever more new clients.
    pub(crate) async fn call<T: Send + 'static, F>(
        self: &Arc<Self>,
        lane: Lane,
        operation: impl FnOnce(Link) -> F + Send + 'static,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (caller, (answer, answered)) = (self.clone(), oneshot::channel());
        tokio::spawn(async move {
            // A silent renewal must soon make room for the next.
            let limit = caller.config.timeout * if lane == Lane::Renewals { 1 } else { 2 };
            let mut answer = Some(answer);
            let call = async {
                let link = caller.links.get(lane, || caller.reopen()).await?;
                caller.run(lane, link, operation, &mut answer).await;
                Ok(())
            };
            let ended = timeout(limit, call).await.unwrap_or_else(|_| Err(Error::silent(limit)));
            answer.zip(ended.err()).map(|(answer, error)| answer.send(Err(error)));
        });
        let result = answered.await.map_err(|_| Error::internal("the MongoDB driver failed"))?;
        result.map_err(|error| self.config.credentials.allow_for_rotation(error))
    }

    /// The URL has worked, so what the driver refuses now is a file that is being replaced.
    async fn reopen(&self) -> Result<Link> {
        Link::open(self.config.clone()).await.map_err(|error| match error.kind() {
            ErrorKind::InvalidArgument => Error::unavailable(error.message()),
            _ => error,
        })
    }

    async fn run<T, F: Future<Output = Result<T>>>(
        &self,
        lane: Lane,
        mut link: Multiplexed<'_, Link>,
        operation: impl FnOnce(Link) -> F,
        answer: &mut Option<oneshot::Sender<Result<T>>>,
    ) {
        if answer.as_ref().is_none_or(oneshot::Sender::is_closed) {
            return link.keep();
        }
        let mut reply = |result| _ = answer.take().map(|answer| answer.send(result));
        let own = link.connection().clone();
        let mut call = pin!(operation(own.clone()));
        let result = match link.silence().watch(self.config.timeout, &mut call).await {
            Err(silent) if lane == Lane::Renewals => return reply(Err(silent)),
            Err(silent) if self.may_replace(&own) => {
                drop(link);
                reply(Err(silent));
                call.await
            }
            watched => {
                let result = if let Ok(result) = watched { result } else { call.await };
                if let Err(error) = &result
                    && own.is_outdated(error).await
                {
                    drop(link);
                    let message = "the password or a certificate was replaced; try again";
                    return reply(Err(Error::unavailable(message)));
                }
                link.keep();
                result
            }
        };
        let has_timed_out = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout);
        reply(result);
        if has_timed_out && let Ok(_alone) = self.aborting.try_lock() {
            let _ = own.abort_stale_transactions().await;
        }
    }

    /// A wait for a locked document is silent too, so only one client at a time is on its way out.
    fn may_replace(&self, link: &Link) -> bool {
        let (mut replaced, this) = (self.replaced.lock(), Arc::downgrade(&link.in_use));
        let may = replaced.strong_count() == 0 || replaced.ptr_eq(&this);
        if may {
            *replaced = this;
        }
        may
    }
}
