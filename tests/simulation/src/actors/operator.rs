use std::time::Duration;

use ticklease::{Attempt, Clock, PauseOptions, Result, TriggerOptions};

use super::{Actor, JOB, KEYS, LEADER, ledger::TARGETS};
use crate::{oracle::Intent, setup::Cadence};

/// Gives one command at a time. In the calm, host 0's operator only lifts the pauses.
pub(super) async fn operate(actor: Actor, host: usize) {
    let (world, client) = (&actor.world, &actor.client);
    while !world.is_calm() {
        world.count("operator commands");
        actor.intend(Intent::Other);
        if world.setup.has_leases && world.dice.percent(40) {
            actor.maybe_cancel(actor.command_on_leases()).await;
        } else {
            actor.maybe_cancel(actor.command_on_job()).await;
        }
        // So that nothing of this command is sent with the next one's intent.
        client.flush().await;
        actor.nap(100..4000).await;
    }
    actor.intend(Intent::Resume);
    if host != 0 {
        return;
    }
    // A pause that was sent in the storm lands within six seconds.
    loop {
        let _ = client.resume(JOB).await;
        actor.nap(2000..3000).await;
    }
}

impl Actor {
    async fn command_on_job(&self) -> Result<()> {
        let (world, dice, client) = (&self.world, &self.world.dice, &self.client);
        match dice.below(24) {
            0 => client.pause(JOB).await,
            1..3 => {
                let pause = PauseOptions::new().reason("a test").duration(dice.millis(1..6000));
                client.pause_with(JOB, &pause).await
            }
            3..7 => {
                self.intend(Intent::Resume);
                client.resume(JOB).await
            }
            7 => {
                self.intend(Intent::ResumeSkipping);
                client.resume_skipping(JOB).await
            }
            8 => {
                self.intend(Intent::Forget(world.serial()));
                client.forget(JOB).await
            }
            9 => self.revoke(JOB).await,
            10..13 => self.force().await,
            13 => {
                self.intend(Intent::CancelTriggers);
                client.cancel_triggers(JOB).await.map(drop)
            }
            _ => self.trigger().await,
        }
    }

    async fn command_on_leases(&self) -> Result<()> {
        let dice = &self.world.dice;
        match dice.below(6) {
            0..2 => self.revoke(dice.pick(&[KEYS[0], KEYS[1], LEADER])).await,
            2 => self.ledger().mark_down(dice.pick(&TARGETS)).await,
            _ => {
                self.intend(Intent::Resume);
                self.ledger().resume(dice.pick(&TARGETS)).await
            }
        }
    }

    async fn revoke(&self, key: &str) -> Result<()> {
        if self.world.dice.percent(50) {
            return self.client.revoke(key).await.map(drop);
        }
        self.intend(Intent::ForceRevoke);
        self.client.force_revoke(key).await.map(drop)
    }

    /// Half the time it leaves out the job's options.
    async fn force(&self) -> Result<()> {
        let setup = &self.world.setup;
        let all = setup.options(Cadence::USUAL, setup.catch_up);
        let options = if self.world.dice.percent(50) { all } else { Cadence::USUAL.options() };
        self.intend(Intent::ForceTick);
        let job = self.client.job(JOB, options.ttl(self.ttl()))?;
        let Attempt::Granted(tick) = job.force_tick().await? else { return Ok(()) };
        tick.finish(&self.perform(tick.clone()).await).await.map(drop)
    }

    async fn trigger(&self) -> Result<()> {
        let (world, dice, command) = (&self.world, &self.world.dice, self.world.serial());
        let (mut options, again) = (TriggerOptions::new(), dice.percent(15));
        if dice.percent(75) {
            let until = world.clock.wall() - dice.millis(0..dice.pick(&[1, 3000, 10_000]));
            let longest = if again { 4000 } else { 15_000 };
            options = options.at(until - dice.millis(0..dice.pick(&[1, longest]))).until(until);
        }
        // A call with an id can be repeated.
        let calls = dice.pick(&[1, 1, 2]);
        if calls > 1 {
            options = options.id(format!("request {command}"));
        }
        self.intend(Intent::Trigger { command, again });
        for _ in 0..calls {
            let triggered = self.client.trigger(JOB, &options.clone().again(again)).await;
            if let Some(id) = triggered.ok().and_then(|triggered| triggered.id) {
                world.believe_request(&id);
            }
            tokio::time::sleep(Duration::from_millis(dice.below(1000))).await;
        }
        Ok(())
    }
}
