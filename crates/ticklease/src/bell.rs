//! Tells a namespace's loops that a job has something for them before its next tick.
//!
//! One key lists the jobs that were last rung for. A client with loops reads that key, however
//! many jobs it has. It is only a hint: every loop also looks at its job once a minute.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use ticklease_core::{Acquire, Acquired, Entry, Key, Release, Result, Wakeups, Write};
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    codec::{Other, decode, encode},
    env::doubled,
    space::{bell_key, name_of, user_key},
    store::Store,
    update::update,
};

/// Short enough for a loop to start a request within a second, even if a notification is lost.
const POLL: Duration = Duration::from_millis(750);
/// A client that has missed more rings than this wakes all its loops.
const LISTED: usize = 16;

#[derive(Default, Serialize, Deserialize)]
struct Rings {
    /// How many there have been.
    count: u64,
    /// The jobs of the latest ones, the newest last.
    jobs: Vec<String>,
    #[serde(flatten)]
    other: Other,
}

impl Rings {
    /// A value that cannot be read is as good as none, and the next ring replaces it.
    fn of(entry: &Entry) -> Self {
        entry.value.as_ref().and_then(|value| decode(&entry.key, value).ok()).unwrap_or_default()
    }
}

/// Asks every replica's loop for `job` to look at it. A failure only delays them, and is logged.
pub(crate) async fn ring(store: &Store, job: &Key) {
    let ring = async {
        let key = bell_key()?;
        update(store, &key, |entry| {
            let mut rings = Rings::of(entry);
            rings.count = rings.count.wrapping_add(1);
            rings.jobs.push(name_of(job).into());
            rings.jobs.drain(..rings.jobs.len().saturating_sub(LISTED));
            Ok(Some(Write::put(key.clone(), encode(&rings)?)))
        })
        .await?;
        notify(store, key).await
    };
    if let Err(error) = ring.await {
        tracing::warn!(
            job = name_of(job),
            "other replicas may take up to a minute to notice: {error}"
        );
    }
}

/// A store notifies only of a release, and some only if a waiter has met the holder.
async fn notify(store: &Store, key: Key) -> Result<()> {
    let mut granted = Vec::new();
    for waiting in [false, true] {
        let mut acquire =
            Acquire::new(store.env.lease_id()?, [key.clone()], Duration::from_secs(2));
        acquire.waiting = waiting;
        if let Acquired::Granted(_) =
            store.once("acquire", store.timeout, |it| it.acquire(&acquire)).await?
        {
            granted.push(Release::new(acquire.id, acquire.keys));
        }
    }
    for release in &granted {
        store.once("release", store.timeout, |it| it.release(release)).await?;
    }
    Ok(())
}

type Wake = Arc<dyn Fn() + Send + Sync>;
type Loops = Mutex<BTreeMap<(Key, u64), Wake>>;

/// A client's ear for the rings.
pub(crate) struct Bell {
    store: Arc<Store>,
    runtime: Handle,
    closing: CancellationToken,
    /// The listener, while there are subscriptions, and how many there have been.
    listener: Mutex<(Weak<Listener>, u64)>,
}

struct Listener {
    loops: Arc<Loops>,
    _stop: DropGuard,
}

pub(crate) struct Subscription {
    listener: Arc<Listener>,
    key: (Key, u64),
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let _wake = self.listener.loops.lock().remove(&self.key);
    }
}

impl Bell {
    pub(crate) fn new(store: Arc<Store>, runtime: Handle, closing: CancellationToken) -> Self {
        Self { store, runtime, closing, listener: Mutex::default() }
    }

    /// Calls `wake` for each ring for `job`, until the result is dropped.
    pub(crate) fn subscribe(
        &self,
        job: &Key,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Subscription {
        let (current, count) = &mut *self.listener.lock();
        let listener = current.upgrade().unwrap_or_else(|| {
            let (loops, stop) = (Arc::<Loops>::default(), self.closing.child_token());
            self.runtime.spawn(self.store.env.track(listen(
                self.store.clone(),
                loops.clone(),
                stop.clone(),
            )));
            Arc::new(Listener { loops, _stop: stop.drop_guard() })
        });
        (*current, *count) = (Arc::downgrade(&listener), *count + 1);
        let key = (job.clone(), *count);
        listener.loops.lock().insert(key.clone(), Arc::new(wake));
        Subscription { listener, key }
    }
}

/// Subscribes at once, so that no ring is lost before the first poll.
fn listen(
    store: Arc<Store>,
    loops: Arc<Loops>,
    stop: CancellationToken,
) -> impl Future<Output = Result<()>> {
    let subscribed = bell_key().map(|key| (store.wakeups(std::slice::from_ref(&key)), key));
    async move {
        let (mut wakeups, key) = subscribed?;
        let (mut seen, mut failures) = (None, 0);
        // A read is never cut short, since a backend would then distrust its connection.
        while let Some(is_for_all) =
            stop.run_until_cancelled(pause(&store, &wakeups, failures)).await
        {
            let Ok(entry) = store.entry(&key).await else {
                failures += 1;
                continue;
            };
            failures = 0;
            // A lazy client had no store to subscribe to before its first call.
            if seen.is_none() && !wakeups.is_listening() {
                wakeups = store.wakeups(std::slice::from_ref(&key));
            }
            let rings = Rings::of(&entry);
            let new = match seen.replace((entry.version(), rings.count)) {
                Some((version, _)) if version == entry.version() => 0,
                Some((_, count)) if count < rings.count => rings.count - count,
                _ => rings.jobs.len() as u64,
            };
            let first = (rings.jobs.len() as u64).checked_sub(new).filter(|_| !is_for_all);
            wake(&loops, first.map(|first| &rings.jobs[first as usize..]));
        }
        Ok(())
    }
}

/// Waits until the bell is worth reading, and returns whether every loop is to be woken.
async fn pause(store: &Store, wakeups: &Wakeups, failures: u32) -> bool {
    let env = &store.env;
    if let Some(clock) = &env.manual {
        // Loops on a manual clock do not poll, so each looks once whenever the time is to move.
        return tokio::select! {
            biased;
            () = clock.next_advance() => true,
            () = wakeups.woken() => false,
        };
    }
    // In one process no notification is lost, and a test on virtual time would pay for each poll.
    if store.description.starts_with("memory:") && wakeups.is_listening() && failures == 0 {
        wakeups.woken().await;
    } else {
        let poll = doubled(failures, POLL, Duration::from_secs(5));
        env.before(env.after(poll), wakeups.woken()).await;
    }
    false
}

/// Wakes the loops of the jobs with these names, or of all for `None`.
fn wake(loops: &Loops, names: Option<&[String]>) {
    let woken: Vec<Wake> = match names {
        None => loops.lock().values().cloned().collect(),
        Some(names) => {
            let (keys, loops) = (names.iter().flat_map(|name| user_key(name)), loops.lock());
            let named = keys.flat_map(|key| loops.range((key.clone(), 0)..=(key, u64::MAX)));
            named.map(|(_, wake)| wake.clone()).collect()
        }
    };
    woken.iter().for_each(|wake| wake());
}
