//! Renewal. A keep-alive succeeds even if the key is gone or revoked, so the keys are read first.

use std::time::Duration;

use etcd_client::{PutOptions, Txn, TxnOp};
use futures_util::future::try_join_all;
use ticklease_core::{Key, Renewal, Result, kit::ttl_in};

use crate::{
    layout::{Found, Held, StoredHolder},
    link::Link,
};

pub(crate) fn seconds(ttl: Duration) -> i64 {
    ttl_in(ttl, Duration::from_secs(1))
}

/// The holder on each of the lease's keys, if it may be renewed.
fn renewable<'a>(renewal: &Renewal, found: &'a [Found]) -> Option<Vec<&'a Held>> {
    found
        .iter()
        .map(|found| found.held_by(renewal.id).filter(|held| !held.stored.revoked))
        .collect()
}

impl Link {
    pub(crate) async fn renew(&self, batch: &[Renewal]) -> Result<Vec<bool>> {
        let keys: Vec<Key> = batch.iter().flat_map(|renewal| renewal.keys.to_vec()).collect();
        let found = self.get_holders(&keys).await?;
        let (mut rest, mut holders) = (found.as_slice(), Vec::new());
        for renewal in batch {
            let own = rest.split_off(..renewal.keys.len()).unwrap_or_default();
            holders.push(renewable(renewal, own).and_then(|held| held.first().copied()));
        }
        let same_ttl = |renewal: &Renewal, held: &Held| held.stored.ttl == seconds(renewal.ttl);
        let kept = batch
            .iter()
            .zip(&holders)
            .filter_map(|(renewal, held)| held.filter(|held| same_ttl(renewal, held)));
        let alive =
            &self.keep_alives.send(&kept.map(|held| held.etcd_lease).collect::<Vec<_>>()).await?;
        let mut renewals = Vec::new();
        for (renewal, held) in batch.iter().zip(holders) {
            renewals.push(async move {
                match held {
                    Some(held) if same_ttl(renewal, held) => {
                        Ok(alive.contains_key(&held.etcd_lease))
                    }
                    Some(_) => self.change_ttl(renewal).await,
                    None => Ok(false),
                }
            });
        }
        try_join_all(renewals).await
    }

    /// An etcd lease's TTL is fixed, so the keys move to a new one. That keeps their creation
    /// revision, which is the fence.
    async fn change_ttl(&self, renewal: &Renewal) -> Result<bool> {
        let ttl = seconds(renewal.ttl);
        let new_lease = self.grant(ttl).await?;
        loop {
            let found = self.get_holders(&renewal.keys).await?;
            let Some(holders) = renewable(renewal, &found) else {
                self.discard(new_lease).await;
                return Ok(false);
            };
            let (mut unchanged, mut puts) = (Vec::new(), Vec::new());
            for (key, held) in renewal.keys.iter().zip(&holders) {
                let json = StoredHolder { ttl, ..held.stored.clone() }.encode()?;
                unchanged.push(self.layout().holder_is(key, held.revision));
                puts.push(TxnOp::put(
                    self.layout().holder(key),
                    json,
                    Some(PutOptions::new().with_lease(new_lease)),
                ));
            }
            if self.txn(Txn::new().when(unchanged).and_then(puts)).await?.succeeded() {
                self.discard(holders[0].etcd_lease).await;
                return Ok(true);
            }
        }
    }
}
