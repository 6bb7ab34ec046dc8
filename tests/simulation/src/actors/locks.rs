use ticklease::LeaseOptions;

use super::{Actor, BAD_KEY, JOB, KEYS};

/// Takes plain leases on overlapping keys, and ends them in every way there is.
pub(super) async fn lock(actor: Actor) {
    let (world, dice, client) = (&actor.world, &actor.world.dice, &actor.client);
    while !world.is_calm() {
        actor.nap(10..800).await;
        let mut keys: Vec<&str> = (0..=dice.below(2)).map(|_| dice.pick(&KEYS)).collect();
        if world.mischief(5) {
            keys.insert(0, JOB);
        }
        if world.mischief(5) {
            keys.push(BAD_KEY);
        }
        let mut options = LeaseOptions::new().ttl(actor.ttl()).auto_renew(dice.percent(70));
        if dice.percent(20) {
            options = options.max_hold(actor.ttl());
        }
        let acquire = client.acquire(keys, Some(dice.millis(0..dice.pick(&[1, 3000]))), &options);
        let Some(Ok(lease)) = actor.maybe_cancel(acquire).await else { continue };
        let belief = world.believe(&lease);
        while world.mischief(60) {
            match dice.below(4) {
                0 => _ = actor.maybe_cancel(lease.renew()).await,
                1 => _ = actor.maybe_cancel(lease.renew_for(actor.ttl())).await,
                2 => actor.nap(0..3000).await,
                _ => _ = actor.work(&lease).await,
            }
        }
        match dice.below(5) {
            0 => {}
            1 => _ = lease.let_expire(),
            2 => {
                let Ok(token) = lease.detach() else { continue };
                actor.maybe_cancel(client.renew(&token, None)).await;
                actor.maybe_cancel(client.release(&token)).await;
            }
            _ => _ = actor.maybe_cancel(lease.release()).await,
        }
        drop(belief);
    }
}
