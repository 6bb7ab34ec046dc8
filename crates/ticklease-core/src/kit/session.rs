use futures_util::future::BoxFuture;
use tokio::sync::{Mutex, oneshot};

use crate::{Result, Tether};

/// A connection that holds a lock in the server, for leases that end when the connection does.
#[derive(Debug)]
pub struct Session<L> {
    lock: L,
    tether: Tether,
    _end: oneshot::Sender<()>,
}

impl<L> Session<L> {
    /// Keeps `connection`, which holds `lock`, until `until_broken` returns or the session is dropped.
    pub fn watch<C: Send + 'static>(
        lock: L,
        mut connection: C,
        until_broken: impl FnOnce(&mut C) -> BoxFuture<'_, ()> + Send + 'static,
    ) -> Self {
        let (tether, (end, ended)) = (Tether::default(), oneshot::channel());
        let session = Self { lock, tether: tether.clone(), _end: end };
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = ended => {}
                () = until_broken(&mut connection) => {}
            }
            // Before the connection is dropped, so that the holders know first.
            tether.cut();
        });
        session
    }
}

/// A client's one [`Session`], for `release=disconnect`.
#[derive(Debug, Default)]
pub struct Sessions<L>(Mutex<Option<Session<L>>>);

impl<L: Clone> Sessions<L> {
    /// The live session's lock and tether. It awaits `start` only if the last one has ended.
    pub async fn current(
        &self,
        start: impl Future<Output = Result<Session<L>>>,
    ) -> Result<(L, Tether)> {
        let mut current = self.0.lock().await;
        let session = match current.take().filter(|session| !session.tether.is_cut()) {
            Some(session) => session,
            None => start.await?,
        };
        let session = current.insert(session);
        Ok((session.lock.clone(), session.tether.clone()))
    }

    /// Ends the session.
    pub async fn close(&self) {
        self.0.lock().await.take();
    }
}
