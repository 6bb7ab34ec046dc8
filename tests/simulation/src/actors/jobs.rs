use std::time::Duration;

use ticklease::{Attempt, Clock, Job, Tick};

use super::{Actor, JOB};
use crate::{oracle::Outcome, setup::Cadence};

impl Actor {
    pub(super) fn cadence(&self, host: usize) -> Cadence {
        let world = &self.world;
        if host == 0 || !world.setup.has_changes || world.dice.percent(50) {
            return Cadence::USUAL;
        }
        world.count("schedule changes");
        world.dice.pick(&Cadence::ALL[1..])
    }

    fn job(&self, host: usize) -> Job {
        let (dice, setup) = (&self.world.dice, &self.world.setup);
        let mut catch_up = setup.catch_up;
        if host > 0 && setup.has_changes && dice.percent(20) {
            catch_up = catch_up.xor(Some(Duration::from_secs(7)));
        }
        let options = setup.options(self.cadence(host), catch_up);
        let mut options = options.ttl(self.ttl()).grace(dice.millis(0..1000));
        if dice.percent(20) {
            options = options.max_hold(self.ttl());
        }
        self.client.job(JOB, options.run_on_start(dice.percent(50))).unwrap()
    }

    pub(super) fn perform(&self, tick: Tick) -> impl Future<Output = Result<(), String>> + use<> {
        let (actor, belief) = (self.clone(), self.world.believe_tick(&tick));
        async move {
            let (_belief, world) = (belief, &actor.world);
            let result = actor.work(&tick).await;
            let outcome = match result {
                Err(_) => Outcome::Failure,
                Ok(()) if tick.is_stopping() || world.mischief(15) => {
                    tick.hand_over();
                    Outcome::HandedOver
                }
                Ok(()) => Outcome::Success,
            };
            world.note_work(tick.id(), outcome);
            // Long errors move a history's entries to its blocks early.
            result.map_err(|error| error.repeat(world.dice.pick(&[1, 1, 1, 40])))
        }
    }
}

/// Leaves the timer to ticklease, in one of the three ways.
pub(super) async fn run_loop(actor: Actor, host: usize) {
    let job = actor.job(host);
    match actor.world.dice.below(3) {
        0 => _ = job.run(move |tick| actor.perform(tick)).await,
        1 => {
            let Ok(scheduler) = actor.client.scheduler(2) else { return };
            let _ = scheduler.add(job, move |tick| actor.perform(tick));
            std::future::pending().await
        }
        _ => loop {
            match actor.maybe_cancel(job.wait_tick()).await {
                Some(Ok(tick)) if actor.world.mischief(10) => tick.refund(),
                Some(Ok(tick)) => {
                    let result = actor.perform(tick.clone()).await;
                    actor.maybe_cancel(tick.finish(&result)).await;
                }
                _ => actor.nap(10..200).await,
            }
        },
    }
}

/// Tries from a timer of its own.
pub(super) async fn run_timer(actor: Actor, host: usize) {
    let (job, world) = (actor.job(host), &actor.world);
    let work = |tick| actor.perform(tick);
    loop {
        actor.nap(if world.is_calm() { 700..900 } else { 100..1200 }).await;
        let at = world.clock.wall() + world.dice.millis(0..3000) - Duration::from_secs(2);
        match if world.is_calm() { 5 } else { world.dice.below(6) } {
            0 => {
                if let Some(Ok(Attempt::Granted(tick))) =
                    actor.maybe_cancel(job.try_tick_at(at)).await
                {
                    let _ = work(tick).await;
                }
            }
            1 => _ = actor.maybe_cancel(job.run_owed_at(at, work)).await,
            2..4 => _ = actor.maybe_cancel(job.try_run(work)).await,
            _ => _ = actor.maybe_cancel(job.run_owed(work)).await,
        }
    }
}
