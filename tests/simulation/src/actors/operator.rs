use ticklease::{Attempt, JobOptions};

use super::{Actor, JOBS, KEYS, LEADER, PERIOD, ledger::TARGETS};
use crate::oracle::Intent;

/// Gives one command at a time. In the calm, host 0's operator only lifts the pauses.
pub(super) async fn operate(actor: Actor, host: usize) {
    let (world, dice, client, ledger) =
        (&actor.world, &actor.world.dice, &actor.client, actor.ledger());
    let intend = |intent| *actor.intent.lock() = intent;
    let command = async || {
        let (job, key) =
            (dice.pick(&JOBS), dice.pick(&[KEYS[0], KEYS[1], JOBS[0], JOBS[1], LEADER]));
        intend(Intent::Other);
        match dice.below(12) {
            0 => client.pause(job).await,
            1..4 => {
                intend(Intent::Resume);
                client.resume(job).await
            }
            4 => {
                intend(Intent::Forget(world.serial()));
                client.forget(job).await
            }
            5 => client.revoke(key).await.map(drop),
            6 => {
                intend(Intent::ForceRevoke);
                client.force_revoke(key).await.map(drop)
            }
            7 => {
                intend(Intent::ForceTick);
                let job = client.job(job, JobOptions::every(PERIOD).ttl(actor.ttl()))?;
                let Attempt::Granted(tick) = job.force_tick().await? else { return Ok(()) };
                let _belief = world.believe(&tick);
                tick.finish(&actor.work(&tick).await).await.map(drop)
            }
            8 => ledger.mark_down(dice.pick(&TARGETS)).await,
            _ => {
                intend(Intent::Resume);
                ledger.resume(dice.pick(&TARGETS)).await
            }
        }
    };
    while !world.is_calm() {
        world.count("operator commands");
        actor.maybe_cancel(command()).await;
        // So that nothing of this command is sent with the next one's intent.
        client.flush().await;
        actor.nap(100..3000).await;
    }
    intend(Intent::Resume);
    for job in JOBS.iter().cycle().take_while(|_| host == 0) {
        let _ = client.resume(job).await;
        actor.nap(500..1000).await;
    }
}
