//! The programs that run on each host. Those of this release use the public API alone.

mod bystander;
mod jobs;
mod ledger;
mod locks;
mod old_release;
mod operator;
mod semaphore;

use std::{ops::Range, pin::pin, sync::Arc, task::Poll, time::Duration};

use ticklease::{Client, Lease};
use tokio::task::JoinHandle;

pub(crate) use self::semaphore::SEMAPHORE;
use crate::{
    network::Link,
    oracle::Intent,
    world::{SimClock, World},
};

pub(crate) const JOB: &str = "job";
pub(crate) const LEADER: &str = "leader";
/// It can be acquired, and then every write that names it fails or stalls.
pub(crate) const BAD_KEY: &str = "bad";
const KEYS: [&str; 3] = ["a", "b", "c"];
pub(crate) const LONGEST_TTL: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub(crate) struct Actor {
    pub(crate) world: Arc<World>,
    pub(crate) client: Client,
    pub(crate) link: Link,
    /// The host's.
    pub(crate) clock: SimClock,
}

/// `connect` makes a client for a role. Those whose intent the oracle needs have their own.
pub(crate) fn start(host: usize, mut connect: impl FnMut(&str) -> Actor) -> Vec<JoinHandle<()>> {
    let service = connect("service");
    let (world, setup) = (&service.world, &service.world.setup);
    let mut actors = vec![tokio::spawn(operator::operate(connect("operator"), host))];
    actors.push(if host > 0 && setup.has_old_replicas && world.mischief(60) {
        tokio::spawn(old_release::run(connect("old"), host))
    } else if world.dice.percent(setup.loops) {
        tokio::spawn(jobs::run_loop(service.clone(), host))
    } else {
        tokio::spawn(jobs::run_timer(service.clone(), host))
    });
    if setup.has_leases {
        actors.extend([
            tokio::spawn(locks::lock(service.clone())),
            tokio::spawn(bystander::hold(service.clone(), host)),
            tokio::spawn(ledger::write(service.clone())),
            tokio::spawn(ledger::sweep(connect("sweeper"))),
        ]);
    }
    if world.has_semaphore {
        actors.extend(semaphore::start(connect("permits")));
    }
    actors
}

impl Actor {
    fn intend(&self, intent: Intent) {
        *self.link.intent.lock() = intent;
    }

    async fn nap(&self, millis: Range<u64>) {
        tokio::time::sleep(self.world.dice.millis(millis)).await;
    }

    fn ttl(&self) -> Duration {
        self.world.dice.millis(600..LONGEST_TTL.as_millis() as u64)
    }

    /// Now and then drops `call` at one of its first awaits.
    async fn maybe_cancel<T>(&self, call: impl Future<Output = T>) -> Option<T> {
        let mut awaits = self.world.mischief(15).then(|| self.world.dice.below(8));
        let mut call = pin!(call);
        std::future::poll_fn(|context| match (call.as_mut().poll(context), &mut awaits) {
            (Poll::Ready(output), _) => Poll::Ready(Some(output)),
            (_, Some(0)) => {
                self.world.count("cancellations");
                Poll::Ready(None)
            }
            (_, awaits) => {
                *awaits = awaits.map(|left| left - 1);
                Poll::Pending
            }
        })
        .await
    }

    /// Takes a while, saves checkpoints, and may fail. It does not look whether it holds the lease.
    async fn work(&self, lease: &Lease) -> Result<(), &'static str> {
        while self.world.mischief(50) {
            self.nap(0..self.world.dice.pick(&[100, 1000, 3000])).await;
            let checkpoint = format!("{} {}", lease.id(), self.world.serial());
            self.maybe_cancel(lease.save_checkpoint(checkpoint.as_bytes())).await;
        }
        if self.world.mischief(30) { Err("the work failed") } else { Ok(()) }
    }
}
