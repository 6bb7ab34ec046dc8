//! The operations other than renewal, as transactions.

use etcd_client::{PutOptions, Txn, TxnOp};
use ticklease_core::{
    Acquire, Acquired, Clock, Commit, Committed, Condition, Entry, Error, Fence, Grant, Holder,
    Key, Read, Release, Released, Reply, Result, Swap, SystemClock, Value, Version, kit::sorted,
};

use crate::{
    layout::{Found, StoredHolder},
    link::{Link, revision},
    renew::seconds,
    reuse::{EtcdLease, Granted, Reuse},
};

impl Link {
    pub(crate) async fn acquire(&self, request: &Acquire, reuse: &Reuse) -> Result<Acquired> {
        let (layout, keys, first) = (self.layout(), &request.keys, &request.keys[0]);
        let holder = StoredHolder {
            id: request.id.to_string(),
            owner: request.owner.as_ref().into(),
            label: request.label.as_ref().into(),
            since: SystemClock::new().wall(),
            ttl: seconds(request.ttl),
            revoked: false,
            other: Default::default(),
        };
        let json = holder.encode()?;
        // No two tries share an etcd lease at a time, so discarding one cannot harm another's grant.
        let spare = reuse.take_spare(holder.ttl);
        let etcd_lease = match spare {
            Some(spare) => spare,
            None => self.grant(holder.ttl).await?,
        };
        let lease = EtcdLease::started(etcd_lease, holder.ttl);
        let mut free: Vec<_> = keys.iter().map(|key| layout.holder_is(key, 0)).collect();
        let put = |key| {
            TxnOp::put(
                layout.holder(key),
                json.clone(),
                Some(PutOptions::new().with_lease(etcd_lease)),
            )
        };
        let mut take: Vec<_> = keys.iter().map(put).collect();
        match &request.swap {
            Some(swap) => {
                free.push(layout.version_is(first, swap.expected));
                take.push(TxnOp::put(layout.value(first), swap.bytes.clone(), None));
            }
            None => take.push(layout.get(first)),
        }
        let txn = self.txn(Txn::new().when(free).and_then(take).or_else(self.gets(keys)));
        // A spare's TTL is started again beside the transaction.
        let (response, term) = tokio::try_join!(biased; txn, self.restart(spare))?;
        if term != response.header().map(|header| header.raft_term()) {
            // A leader that had been deposed may have answered.
            self.restart(spare).await?;
        }
        if response.succeeded() {
            reuse.note(Granted {
                id: request.id,
                keys: keys.clone(),
                revision: revision(&response),
                lease,
            });
            let value = match &request.swap {
                Some(swap) => {
                    Some(Value::new(swap.bytes.clone(), Version::new(revision(&response))?))
                }
                None => self.found(&response, &keys[..1])?.swap_remove(0).entry.value,
            };
            return Ok(Acquired::Granted(Grant::new(Fence::new(revision(&response))?, value)));
        }

        self.recycle(lease, reuse).await;
        let mut found = self.found(&response, keys)?;
        let is_repeat = found.iter().all(|found| found.entry.is_held_by(request.id));
        let in_the_way =
            found.swap_remove(found.iter().position(|found| found.held.is_some()).unwrap_or(0));
        Ok(match &in_the_way.entry.holder {
            Some(holder) if is_repeat => {
                // The earlier try may have failed before its spare's TTL was started again.
                let etcd_lease = in_the_way.held.as_ref().map(|held| held.etcd_lease);
                self.restart(etcd_lease.filter(|_| !reuse.has_noted(request.id))).await?;
                Acquired::Granted(Grant::new(holder.fence, in_the_way.entry.value))
            }
            _ => Acquired::Refused(self.with_expiry(in_the_way).await?),
        })
    }

    /// Starts the etcd lease's TTL again, and returns the Raft term in which that was done.
    async fn restart(&self, etcd_lease: Option<i64>) -> Result<Option<u64>> {
        let alive = self.keep_alives.send(etcd_lease.as_slice()).await?;
        let ended = || Error::unavailable("an etcd lease ended before its time; check the members");
        etcd_lease.map(|id| alive.get(&id).copied().ok_or_else(ended)).transpose()
    }

    async fn recycle(&self, lease: EtcdLease, reuse: &Reuse) {
        if !reuse.offer_spare(lease) {
            self.discard(lease.id).await;
        }
    }

    /// Frees the keys, if their holders were last written at these revisions and `swap` fits.
    /// Returns the answer for a lease that held them all, or `None` if nothing was changed.
    async fn free(
        &self,
        held: &[(&Key, i64)],
        swap: Option<&Swap>,
    ) -> Result<Option<Reply<Released>>> {
        let layout = self.layout();
        let mut unchanged: Vec<_> =
            held.iter().map(|(key, revision)| layout.holder_is(key, *revision)).collect();
        let mut free: Vec<_> =
            held.iter().map(|(key, _)| TxnOp::delete(layout.holder(key), None)).collect();
        if let Some((swap, (first, _))) = swap.zip(held.first()) {
            unchanged.push(layout.version_is(first, swap.expected));
            free.push(TxnOp::put(layout.value(first), swap.bytes.clone(), None));
        }
        let response = self.txn(Txn::new().when(unchanged).and_then(free)).await?;
        let written = swap.map(|_| Version::new(revision(&response))).transpose()?;
        Ok(response.succeeded().then(|| Reply::untimed(Released::Freed).with_written(written)))
    }

    pub(crate) async fn release(
        &self,
        request: &Release,
        reuse: &Reuse,
    ) -> Result<Reply<Released>> {
        if let Some(granted) =
            reuse.take_note(request.id).filter(|granted| granted.keys == request.keys)
        {
            let held: Vec<_> = request.keys.iter().map(|key| (key, granted.revision)).collect();
            if let Some(freed) = self.free(&held, request.swap.as_ref()).await? {
                self.recycle(granted.lease, reuse).await;
                return Ok(freed);
            }
        }
        loop {
            let mut found = self.get(&request.keys).await?;
            let held: Vec<_> =
                found.iter().filter_map(|f| Some((&f.entry.key, f.held_by(request.id)?))).collect();
            let Some(etcd_lease) = held.first().map(|(_, held)| held.etcd_lease) else {
                return Ok(Reply::untimed(Released::NotHeld));
            };
            let whole = held.len() == found.len();
            let swap = request.swap.as_ref().filter(|_| whole);
            if swap.is_some_and(|swap| swap.expected != found[0].entry.version()) {
                let entry = self.with_expiry(found.swap_remove(0)).await?;
                return Ok(Reply::untimed(Released::Conflict(entry)));
            }
            let held: Vec<_> = held.iter().map(|(key, held)| (*key, held.revision)).collect();
            if let Some(freed) = self.free(&held, swap).await? {
                self.discard(etcd_lease).await;
                return Ok(if whole { freed } else { Reply::untimed(Released::NotHeld) });
            }
        }
    }

    pub(crate) async fn revoke(&self, key: &Key) -> Result<Option<Holder>> {
        loop {
            let mut found = self.get(std::slice::from_ref(key)).await?.swap_remove(0);
            let (Some(held), Some(holder)) = (&mut found.held, &mut found.entry.holder) else {
                return Ok(None);
            };
            (held.stored.revoked, holder.revoked) = (true, true);
            let same_lease = PutOptions::new().with_lease(held.etcd_lease);
            let put =
                TxnOp::put(self.layout().holder(key), held.stored.encode()?, Some(same_lease));
            if self
                .txn(Txn::new().when([self.layout().holder_is(key, held.revision)]).and_then([put]))
                .await?
                .succeeded()
            {
                return Ok(self.with_expiry(found).await?.holder);
            }
        }
    }

    pub(crate) async fn read(&self, query: &Read) -> Result<Vec<Entry>> {
        let mut found = match query {
            Read::Keys(keys) => self.get(&sorted(keys)).await?,
            Read::Page(page) => self.page(page).await?,
        };
        found.retain(|found| !found.entry.is_empty());
        self.all_with_expiry(found).await
    }

    pub(crate) async fn commit(&self, commit: &Commit) -> Result<Committed> {
        let layout = self.layout();
        let compares = commit.conditions.iter().flat_map(|condition| match condition {
            Condition::Version(key, version) => vec![layout.version_is(key, *version)],
            Condition::Held(key, id) => layout.is_held_by(key, *id).into(),
        });
        let writes = commit.writes.iter().map(|write| match &write.bytes {
            Some(bytes) => TxnOp::put(layout.value(&write.key), bytes.clone(), None),
            None => TxnOp::delete(layout.value(&write.key), None),
        });
        let keys = sorted(commit.conditions.iter().map(Condition::key));
        let txn =
            Txn::new().when(compares.collect::<Vec<_>>()).and_then(writes.collect::<Vec<_>>());
        let response = self.txn(txn.or_else(self.gets(&keys))).await?;
        if response.succeeded() {
            let puts = commit.writes.iter().any(|write| write.bytes.is_some());
            return Ok(Committed::Applied(
                puts.then(|| Version::new(revision(&response))).transpose()?,
            ));
        }
        let mut found = self.found(&response, &keys)?;
        found.retain(|Found { entry, .. }| {
            commit.conditions.iter().any(|c| *c.key() == entry.key && !c.holds(entry))
        });
        Ok(Committed::Refused(self.all_with_expiry(found).await?))
    }
}
