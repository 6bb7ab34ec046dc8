//! A client's way to the store, on which requests and replies are lost, late and repeated.

use std::{fmt::Debug, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use ticklease_core::*;
use tokio::sync::oneshot;

use crate::{actors::BAD_KEY, oracle::Intent, world::World};

#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) world: Arc<World>,
    pub(crate) name: String,
    /// The true time until which the host reaches nothing.
    pub(crate) cut_until: Arc<Mutex<Duration>>,
    /// What the client is doing. Each request carries it to the oracle.
    pub(crate) intent: Arc<Mutex<Intent>>,
}

type Call<Q, T> = for<'a> fn(&'a dyn Coordinator, &'a Q) -> BoxFuture<'a, Result<Reply<T>>>;

/// What becomes of one call.
#[derive(Default)]
pub(crate) struct Fate {
    /// When each copy of the request arrives. The first one's reply is sent back.
    pub(crate) arrivals: Vec<Duration>,
    /// How long the reply takes, unless it is lost.
    pub(crate) reply: Option<Duration>,
    /// Whether the caller gets an error at once.
    pub(crate) resets: bool,
}

impl Link {
    pub(crate) fn fate(&self, is_renewal: bool) -> Fate {
        let (world, dice) = (&self.world, &self.world.dice);
        if world.now() < *self.cut_until.lock() {
            return Fate { resets: dice.percent(30), ..Fate::default() };
        }
        let quick = || if world.mischief(20) { dice.millis(1..80) } else { Duration::ZERO };
        let mut fate = Fate { arrivals: vec![quick()], reply: Some(quick()), resets: false };
        if !world.mischief(world.fault_rate) {
            return fate;
        }
        let late = dice.millis(100..dice.pick(&[700, 2000, 6000]));
        world.count(match dice.below(5) {
            0 => {
                fate = Fate { resets: dice.percent(50), ..Fate::default() };
                "requests lost"
            }
            1 => {
                (fate.arrivals[0], fate.resets) = (late, dice.percent(50));
                "requests late"
            }
            2 => {
                fate.arrivals.push(fate.arrivals[0] + late);
                // The store is assumed not to apply a renewal again after it has been answered.
                fate.reply = fate.reply.map(|reply| if is_renewal { reply + late } else { reply });
                "requests repeated"
            }
            3 => {
                (fate.reply, fate.resets) = (None, dice.percent(50));
                "replies lost"
            }
            _ => {
                fate.reply = Some(late);
                "replies late"
            }
        });
        fate
    }

    /// Fails or stalls a call on the bad key, as a row does that is damaged or locked.
    async fn pass(&self, keys: &[Key]) -> Result<()> {
        match keys.iter().find(|key| key.as_str().strip_prefix("k:") == Some(BAD_KEY)) {
            Some(_) if self.world.bad_key_stalls => std::future::pending().await,
            Some(key) => Err(Error::damaged(key.as_str(), "it is the bad key")),
            None => Ok(()),
        }
    }

    async fn send<Q, T>(
        &self,
        request: Q,
        writes: Vec<Key>,
        is_renewal: bool,
        call: Call<Q, T>,
    ) -> Result<Reply<T>>
    where
        Q: Debug + Send + Sync + 'static,
        T: Debug + Send + 'static,
    {
        let (fate, (answer, answered)) = (self.fate(is_renewal), oneshot::channel());
        let (sent, mut answer) =
            (Arc::new((request, writes, self.intent.lock().clone())), Some(answer));
        for delay in fate.arrivals {
            let (link, sent, answer) = (self.clone(), sent.clone(), answer.take());
            self.world.after(delay, move || {
                let (world, (request, writes, intent)) = (&link.world, &*sent);
                let before: Vec<Entry> = writes.iter().map(|key| world.entry(key)).collect();
                let mut reply = call(&*world.store, request).now_or_never().unwrap().unwrap();
                world.trace(format_args!("{} {request:?} -> {:?}", link.name, reply.outcome));
                world.count("store calls");
                crate::oracle::judge_change(world, &link.name, intent, &before);
                reply.time = reply.time.filter(|_| world.has_clock);
                if let Some((answer, delay)) = answer.zip(fate.reply) {
                    world.after(delay, move || _ = answer.send(reply));
                }
            });
        }
        // Every call is a point at which its caller can be cancelled.
        tokio::task::yield_now().await;
        if fate.resets {
            return Err(Error::unavailable("the connection was reset"));
        }
        match answered.await {
            Ok(reply) => Ok(reply),
            Err(_) => std::future::pending().await,
        }
    }
}

#[async_trait]
impl Backend for Link {
    fn schemes(&self) -> &[&str] {
        &["sim"]
    }

    async fn open(&self, _: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Coordinator for Link {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        self.send(request.clone(), request.keys.to_vec(), false, |store, it| store.acquire(it))
            .await
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        self.pass(&kit::sorted(batch.iter().flat_map(|it| it.keys.iter()))).await?;
        self.send(batch.to_vec(), Vec::new(), true, |store, it| store.renew(it)).await
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        self.pass(&request.keys).await?;
        self.send(request.clone(), request.keys.to_vec(), false, |store, it| store.release(it))
            .await
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        self.send(key.clone(), Vec::new(), false, |store, it| store.revoke(it)).await
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        self.send(query.clone(), Vec::new(), false, |store, it| store.read(it)).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        self.pass(&commit.keys()).await?;
        let writes = commit.writes.iter().map(|write| write.key.clone()).collect();
        self.send(commit.clone(), writes, false, |store, it| store.commit(it)).await
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        if self.world.notifies { self.world.store.wakeups(keys) } else { Wakeups::none() }
    }
}
