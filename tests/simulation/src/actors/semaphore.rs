//! Callers and jobs that share one semaphore.

use std::time::Duration;

use ticklease::{JobOptions, LeaseOptions, Semaphore, Tick};
use tokio::task::JoinHandle;

use super::Actor;

pub(crate) const SEMAPHORE: &str = "slots";

pub(super) fn start(actor: Actor) -> [JoinHandle<()>; 3] {
    // Some processes have been deployed with another count.
    let permits = if actor.world.mischief(20) { 2 } else { 3 };
    let slots = actor.client.semaphore(SEMAPHORE, permits).unwrap();
    [
        tokio::spawn(take(actor.clone(), slots.clone())),
        tokio::spawn(take(actor.clone(), slots.clone())),
        tokio::spawn(run_jobs(actor, slots)),
    ]
}

/// Tries, waits and gives up, and ends its permits in every way there is.
async fn take(actor: Actor, slots: Semaphore) {
    let (world, dice) = (&actor.world, &actor.world.dice);
    loop {
        actor.nap(0..dice.pick(&[20, 1500])).await;
        let (take, label) = (dice.pick(&[1, 1, 2, slots.permits()]), world.serial().to_string());
        let mut options = LeaseOptions::new().ttl(actor.ttl()).label(&label);
        if dice.percent(15) {
            options = options.max_hold(actor.ttl()).auto_renew(dice.percent(50));
        }
        let (wait, was_settled) = (dice.pick(&[0, 300, 3000, 20_000]), world.is_settled());
        let acquire = slots.acquire(take, Some(Duration::from_millis(wait)), &options);
        let Some(Ok(lease)) = actor.maybe_cancel(acquire).await else {
            if was_settled {
                actor.nap(200..201).await;
                world.judge_ended_wait(&label);
            }
            continue;
        };
        let belief = world.believe_permit(&lease, take, slots.permits());
        actor.nap(0..dice.pick(&[10, 300, 300, 2500])).await;
        if world.mischief(10) {
            revoke_one(&actor, &slots).await;
        }
        match dice.below(10) {
            0 => {}
            1 => _ = lease.let_expire(),
            2 => {
                let Ok(token) = lease.detach() else { continue };
                actor.maybe_cancel(actor.client.release(&token)).await;
            }
            _ => _ = actor.maybe_cancel(lease.release()).await,
        }
        drop(belief);
    }
}

async fn revoke_one(actor: &Actor, slots: &Semaphore) {
    let Ok(status) = slots.status().await else { return };
    if let Some(permit) = status.holders.last()
        && let Ok(Some(_)) = actor.client.revoke(&permit.key).await
    {
        actor.world.count("permits revoked");
    }
}

async fn run_jobs(actor: Actor, slots: Semaphore) {
    let Ok(scheduler) = actor.client.scheduler(2) else { return };
    let ttl = actor.ttl();
    for name in ["limited-a", "limited-b", "limited-c"] {
        let options = JobOptions::every(Duration::from_secs(3)).ttl(ttl).limit(&slots);
        let (worker, permits) = (actor.clone(), slots.permits());
        let work = move |tick: Tick| {
            let actor = worker.clone();
            async move {
                let _belief = actor.world.believe_limited(&tick, permits);
                let longest = if actor.world.mischief(30) { 5000 } else { 300 };
                actor.nap(0..longest).await;
                Ok::<_, String>(())
            }
        };
        let _ = scheduler.add(actor.client.job(name, options).unwrap(), work);
    }
    let _ = scheduler.wait().await;
}
