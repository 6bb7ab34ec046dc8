use ticklease::{Attempt, LeaseOptions};

use super::{Actor, BAD_KEY, LONGEST_TTL};

/// Once the bad key is the only fault left, holds it among other leases, which must all last.
pub(super) async fn hold(actor: Actor, host: usize) {
    let world = &actor.world;
    while host > 0 || !world.is_calm() {
        actor.nap(500..1000).await;
    }
    // The last partition or pause ends within six seconds.
    actor.nap(7000..8000).await;
    let (options, count) = (LeaseOptions::new().ttl(LONGEST_TTL), 2 + world.dice.below(20));
    let (bad, mut leases) = (world.dice.below(count), Vec::new());
    for n in 0..count {
        let key = if n == bad { BAD_KEY.into() } else { format!("beside-{n}") };
        let Ok(Attempt::Granted(lease)) = actor.client.try_acquire(key, &options).await else {
            return;
        };
        leases.push(lease);
    }
    actor.nap(5000..6000).await;
    world.count(if world.bad_key_stalls { "keys that stall" } else { "keys that fail" });
    for lease in leases {
        let is_right = lease.is_held() == (lease.key() != BAD_KEY);
        world.check(
            is_right,
            format_args!("a bad key took a neighbour with it, or lasted: {lease:?}"),
        );
    }
}
