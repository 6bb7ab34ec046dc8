use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use tokio::{sync::Mutex, time::Instant};

use super::{Dialer, Lane, Pool, Pooled, Silence, pool::LONGEST_IDLE};
use crate::Result;

/// For a driver whose connections carry many calls at once: one that all calls share, and
/// separate ones for renewals.
///
/// As in a [`Pool`], a connection is replaced unless its call [keeps](Multiplexed::keep) it.
#[derive(Debug)]
pub struct Multiplex<C> {
    shared: Mutex<Option<Shared<C>>>,
    renewals: Pool<C>,
    dialer: Dialer,
}

#[derive(Debug)]
struct Shared<C> {
    connection: C,
    silence: Silence,
    suspect: Arc<AtomicBool>,
    used: Instant,
}

impl<C> Shared<C> {
    fn new(connection: C, silence: Silence) -> Self {
        Self { connection, silence, suspect: Arc::default(), used: Instant::now() }
    }
}

impl<C: Clone> Multiplex<C> {
    /// Starts with `first` as the shared connection.
    pub fn new(first: C) -> Self {
        Self {
            shared: Mutex::new(Some(Shared::new(first, Silence::broken()))),
            renewals: Pool::new(0, None),
            dialer: Dialer::default(),
        }
    }

    /// A connection for `lane`, opened with `connect` if there is none.
    pub async fn get<F>(
        &self,
        lane: Lane,
        connect: impl FnOnce() -> F,
    ) -> Result<Multiplexed<'_, C>>
    where
        F: Future<Output = Result<C>>,
    {
        if lane == Lane::Renewals {
            return Ok(Multiplexed(Use::Own(self.renewals.get(lane, connect).await?)));
        }
        let asked = Instant::now();
        let mut slot = self.shared.lock().await;
        let is_usable = |shared: &Shared<C>| {
            !shared.suspect.load(Ordering::Acquire) && shared.used.elapsed() < LONGEST_IDLE
        };
        let shared = match slot.take().filter(is_usable) {
            Some(shared) => slot.insert(shared),
            None => {
                let connection = Box::pin(self.dialer.dial(asked, connect)).await?;
                slot.insert(Shared::new(connection, Silence::default()))
            }
        };
        shared.used = Instant::now();
        let on_drop = SuspectOnDrop(Some(shared.suspect.clone()));
        Ok(Multiplexed(Use::Shared(shared.connection.clone(), shared.silence.clone(), on_drop)))
    }

    /// Gives up the connections, and returns them for a polite goodbye.
    pub async fn close(&self) -> Vec<C> {
        let mut connections = self.renewals.close();
        connections.extend(self.shared.lock().await.take().map(|shared| shared.connection));
        connections
    }
}

/// A connection taken from a [`Multiplex`].
#[derive(Debug)]
pub struct Multiplexed<'a, C>(Use<'a, C>);

#[derive(Debug)]
enum Use<'a, C> {
    Shared(C, Silence, SuspectOnDrop),
    Own(Pooled<'a, C>),
}

impl<C> Multiplexed<'_, C> {
    /// The connection.
    pub fn connection(&mut self) -> &mut C {
        match &mut self.0 {
            Use::Shared(connection, ..) | Use::Own(Pooled { connection, .. }) => connection,
        }
    }

    /// What to [watch](Silence::watch) the call with.
    pub fn silence(&self) -> Silence {
        match &self.0 {
            Use::Shared(_, silence, _) => silence.clone(),
            Use::Own(pooled) => pooled.silence(),
        }
    }

    /// Says that the connection is fit for the next call.
    pub fn keep(self) {
        match self.0 {
            Use::Shared(.., mut on_drop) => on_drop.0 = None,
            Use::Own(pooled) => pooled.keep(),
        }
    }
}

#[derive(Debug)]
struct SuspectOnDrop(Option<Arc<AtomicBool>>);

impl Drop for SuspectOnDrop {
    fn drop(&mut self) {
        if let Some(suspect) = &self.0 {
            suspect.store(true, Ordering::Release);
        }
    }
}
