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
use ticklease_core::{Acquire, Acquired, Entry, Key, Release, Result, Write};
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

/// A read is never cut short, since a backend would then distrust its connection.
async fn listen(store: Arc<Store>, loops: Arc<Loops>, stop: CancellationToken) -> Result<()> {
    let (key, env) = (bell_key()?, &store.env);
    let wakeups = store.wakeups(std::slice::from_ref(&key));
    let (mut seen, mut failures) = (None, 0);
    loop {
        let wakes_all = async {
            let Some(clock) = &env.manual else {
                let pause = env.after(doubled(failures, POLL, Duration::from_secs(5)));
                env.before(pause, wakeups.woken()).await;
                return false;
            };
            // Loops on a manual clock do not poll, so each looks once whenever the time is to move.
            tokio::select! {
                biased;
                () = clock.next_advance() => true,
                () = wakeups.woken() => false,
            }
        };
        let Some(wakes_all) = stop.run_until_cancelled(wakes_all).await else { return Ok(()) };
        let Ok(entry) = store.entry(&key).await else {
            failures += 1;
            continue;
        };
        let rings = Rings::of(&entry);
        let new = match seen.replace((entry.version(), rings.count)) {
            Some((version, _)) if version == entry.version() => 0,
            Some((_, count)) if count < rings.count => rings.count - count,
            _ => rings.jobs.len() as u64,
        };
        failures = 0;
        let rung = (!wakes_all)
            .then(|| rings.jobs.len().checked_sub(usize::try_from(new).ok()?))
            .flatten();
        let woken: Vec<Wake> = match rung.map(|first| &rings.jobs[first..]) {
            None => loops.lock().values().cloned().collect(),
            Some(names) => {
                let (keys, loops) = (names.iter().flat_map(|name| user_key(name)), loops.lock());
                keys.flat_map(|key| loops.range((key.clone(), 0)..=(key, u64::MAX)))
                    .map(|(_, wake)| wake.clone())
                    .collect()
            }
        };
        woken.iter().for_each(|wake| wake());
    }
}
