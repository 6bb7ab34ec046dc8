use std::time::Duration;

use ticklease::{Attempt, Clock, Job, JobOptions, Tick};

use super::{Actor, JOBS, PERIOD};

impl Actor {
    fn job(&self, name: &str, host: usize) -> Job {
        let (dice, mut options) = (&self.world.dice, JobOptions::every(PERIOD));
        if host > 0 && dice.percent(25) {
            self.world.count("schedule changes");
            options = match dice.below(3) {
                0 => JobOptions::every(Duration::from_secs(1)),
                1 => JobOptions::every(Duration::from_secs(3)).offset(Duration::from_secs(1)),
                _ => JobOptions::cron("*/4 * * * * *"),
            };
        }
        options = options.attempts(self.world.attempts).ttl(self.ttl()).grace(dice.millis(0..1000));
        if dice.percent(20) {
            options = options.max_hold(self.ttl());
        }
        self.client.job(name, options.run_on_start(dice.percent(50))).unwrap()
    }

    fn perform(&self, tick: Tick) -> impl Future<Output = Result<(), &'static str>> + use<> {
        let (actor, belief) = (self.clone(), self.world.believe_tick(&tick));
        async move {
            let _belief = belief;
            actor.work(&tick).await
        }
    }
}

/// Leaves the timer to ticklease, in one of the three ways.
pub(super) async fn run_loop(actor: Actor, host: usize) {
    let job = actor.job(JOBS[0], host);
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
    let job = actor.job(JOBS[1], host);
    loop {
        actor.nap(100..700).await;
        if actor.world.mischief(30) {
            let at = actor.world.clock.wall() + actor.world.dice.millis(0..3000) - PERIOD;
            if let Some(Ok(Attempt::Granted(tick))) = actor.maybe_cancel(job.try_tick_at(at)).await
            {
                let _ = actor.perform(tick).await;
            }
        } else {
            actor.maybe_cancel(job.try_run(|tick| actor.perform(tick))).await;
        }
    }
}
