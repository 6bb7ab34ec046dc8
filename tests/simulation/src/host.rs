//! One replica: a runtime of its own, so that it can crash or stand still as a process does.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use parking_lot::Mutex;
use ticklease::{Client, HistoryEntry, Registry};
use tokio::{runtime::Runtime, task::JoinHandle};

use crate::{
    actors::{self, Actor, JOB},
    cas,
    dice::Dice,
    network::Link,
    world::{SimClock, World},
};

pub(crate) struct Host {
    world: Arc<World>,
    number: usize,
    clock: SimClock,
    cut_until: Arc<Mutex<Duration>>,
    process: Option<Process>,
    /// The true time until which it is down or stands still.
    absent_until: Duration,
    /// Time that has passed and that the runtime's timers have yet to see.
    owed: Duration,
}

struct Process {
    clients: Vec<Client>,
    actors: Vec<JoinHandle<()>>,
    closing: Option<JoinHandle<()>>,
    runtime: Runtime,
}

impl Host {
    pub(crate) fn new(world: &Arc<World>, number: usize) -> Self {
        let mut clock = world.clock.clone();
        // The client allows for a drift of 1%. With no clock in the store, ticks follow the hosts'.
        clock.drift = world.dice.pick(&[0, 0, -95, 95]);
        let skew = if world.has_clock { 3_600_000 } else { crate::oracle::SKEW.as_millis() as u64 };
        clock.skew_millis = world.dice.below(skew) as i64 - skew as i64 / 2;
        let (cut_until, absent_until, owed) = Default::default();
        Self { world: world.clone(), number, clock, cut_until, process: None, absent_until, owed }
    }

    fn boot(&self) -> Process {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_time().start_paused(true).build().unwrap();
        let (context, mut clients) = (runtime.enter(), Vec::new());
        let actors = actors::start(self.number, |role| {
            let (world, name) = (self.world.clone(), format!("{role}{}", self.number));
            let link =
                Link { world, name, cut_until: self.cut_until.clone(), intent: Arc::default() };
            let builder = Client::builder("sim://")
                .owner(&link.name)
                .registry(cas::replace(Registry::new().with(link.clone()), &link, &self.clock))
                .clock(self.clock.clone())
                .entropy(Dice::new(self.world.dice.below(u64::MAX)))
                .timeout(self.world.dice.millis(500..2500));
            let client = builder.connect().now_or_never().unwrap().unwrap();
            clients.push(client.clone());
            Actor { world: self.world.clone(), client, link, clock: self.clock.clone() }
        });
        drop(context);
        Process { clients, actors, closing: None, runtime }
    }

    /// Lets the host do what has become due in the last `step`.
    pub(crate) fn run(&mut self, step: Duration) {
        if self.world.now() < self.absent_until {
            return;
        }
        let process = self.process.take().unwrap_or_else(|| self.boot());
        let owed = std::mem::take(&mut self.owed);
        process.runtime.block_on(async {
            if !owed.is_zero() {
                tokio::time::advance(owed).await;
            }
            tokio::time::sleep(step).await;
        });

        self.process =
            Some(process).filter(|it| !it.closing.as_ref().is_some_and(JoinHandle::is_finished));
    }

    pub(crate) fn meet_fault(&mut self) {
        let (world, span) = (&self.world, self.world.dice.millis(200..6000));
        let Some(process) = self.process.as_mut().filter(|_| world.now() >= self.absent_until)
        else {
            return;
        };
        let fault = world.dice.pick(&[
            "partitions",
            "partitions",
            "crashes",
            "pauses",
            "suspends",
            "stops",
        ]);
        world.trace(format_args!("host {}: {fault}, {span:?}", self.number));
        world.count(fault);
        match fault {
            "partitions" => *self.cut_until.lock() = world.now() + span,
            "crashes" => (self.process, self.absent_until) = (None, world.now() + span / 3),
            "pauses" => (self.absent_until, self.owed) = (world.now() + span, span),
            // Timers stand still in a suspended host, though its monotonic clock goes on.
            "suspends" => self.absent_until = world.now() + span,
            _ => {
                let clients = process.clients.clone();
                process.closing.get_or_insert(process.runtime.spawn(async move {
                    futures_util::future::join_all(clients.iter().map(Client::close)).await;
                }));
            }
        }
    }

    /// The job's whole history. It is for the calm, when every call is answered at once.
    pub(crate) fn read_history(&self) -> Vec<HistoryEntry> {
        let process = self.process.as_ref().unwrap();
        process.runtime.block_on(process.clients[0].history(JOB, usize::MAX)).unwrap()
    }

    /// Ends the actors, and leaves their clients open.
    pub(crate) fn retire(&self) {
        self.process.iter().flat_map(|process| &process.actors).for_each(JoinHandle::abort);
    }
}
