//! Results as events.

use std::{
    collections::VecDeque,
    io::{Read, Write},
    os::{
        fd::{AsRawFd, RawFd},
        unix::net::UnixStream,
    },
    sync::{
        Arc, Condvar, Mutex, PoisonError, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use ticklease::{Error, ErrorKind, Result};

use crate::{
    call::{Call, Cancel},
    fork::PerProcess,
    mutex::lock,
    value::Value,
};

type Event = (u64, Result<Value>);

/// Collects the results of any number of calls, so that their waiters need no thread each.
/// Dropping it drops the results that were not taken, and those still to come.
pub struct Queue(PerProcess<Arc<Events>>);

struct Events {
    /// `None` once the queue is closed.
    events: Mutex<Option<VecDeque<Event>>>,
    arrived: Condvar,
    /// Whether the bell's descriptor was asked for. It changes only under the lock.
    is_polled: AtomicBool,
    /// If it is polled, this holds one byte exactly while there are events.
    bell: (UnixStream, UnixStream),
}

impl Queue {
    /// An empty queue.
    pub fn new() -> Result<Self> {
        let bell = UnixStream::pair().and_then(|bell| bell.0.set_nonblocking(true).map(|()| bell));
        let bell =
            bell.map_err(|cause| Error::internal(format!("a queue cannot be made: {cause}")))?;
        Ok(Self(PerProcess::with(Arc::new(Events {
            events: Mutex::new(Some(VecDeque::new())),
            arrived: Condvar::new(),
            is_polled: AtomicBool::new(false),
            bell,
        }))))
    }

    fn events(&self) -> Result<&Arc<Events>> {
        self.0.get().ok_or_else(|| {
            Error::new(ErrorKind::Closed, "the queue belongs to the parent process; make a new one")
        })
    }

    /// A descriptor that is readable while the queue has events. Only poll it.
    pub fn fd(&self) -> Result<RawFd> {
        let Events { events, is_polled, bell, .. } = self.events()?.as_ref();
        let events = lock(events);
        if !is_polled.swap(true, Relaxed)
            && events.as_ref().is_some_and(|events| !events.is_empty())
        {
            let _ = (&bell.1).write(&[0]);
        }
        Ok(bell.0.as_raw_fd())
    }

    /// Starts `call`. Its result, whatever it is, becomes one event with `tag`.
    pub fn submit<T>(&self, call: Call<T>, cancel: Option<&Cancel>, tag: u64) -> Result<()>
    where
        T: Into<Value> + Send + 'static,
    {
        let queue = Arc::downgrade(self.events()?);
        call.spawn(cancel, move |result| {
            _ = Weak::upgrade(&queue).map(|queue| queue.push((tag, result.map(T::into))))
        })
    }

    /// The next event, or `None` if there is none within `wait`.
    pub fn next(&self, wait: Duration) -> Result<Option<Event>> {
        let Events { events, arrived, is_polled, bell } = self.events()?.as_ref();
        let is_empty =
            |events: &mut Option<VecDeque<Event>>| events.as_ref().is_some_and(VecDeque::is_empty);
        let mut events = arrived
            .wait_timeout_while(lock(events), wait, is_empty)
            .unwrap_or_else(PoisonError::into_inner)
            .0;
        let events =
            events.as_mut().ok_or_else(|| Error::new(ErrorKind::Closed, "the queue was closed"))?;
        let event = events.pop_front();
        if event.is_some() && events.is_empty() && is_polled.load(Relaxed) {
            let _ = (&bell.0).read(&mut [0]);
        }
        Ok(event)
    }

    /// Waits up to `wait` until there is an event or the queue is closed, and takes nothing.
    pub fn wait(&self, wait: Duration) -> Result<()> {
        let Events { events, arrived, .. } = self.events()?.as_ref();
        drop(arrived.wait_timeout_while(lock(events), wait, |events| {
            events.as_ref().is_some_and(VecDeque::is_empty)
        }));
        Ok(())
    }

    /// Drops the events, and ends every wait with `closed`.
    pub fn close(&self) {
        if let Some(queue) = self.0.get() {
            let untaken = lock(&queue.events).take();
            queue.arrived.notify_all();
            drop(untaken);
        }
    }
}

impl Events {
    fn push(&self, event: Event) {
        let mut events = lock(&self.events);
        let Some(events) = events.as_mut() else { return };
        if events.is_empty() && self.is_polled.load(Relaxed) {
            let _ = (&self.bell.1).write(&[0]);
        }
        events.push_back(event);
        self.arrived.notify_one();
    }
}
