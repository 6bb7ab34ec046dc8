//! Every backend passes the suite, and the suite catches backends that are wrong.

use std::{collections::HashMap, sync::Arc};

use ticklease::Memory;
use ticklease_conformance::{Suite, Verdict};
use ticklease_core::*;

use crate::support::{Store, Trait, secs};

on_every_store! {
    async fn the_backend_keeps_the_contract(store) {
        let kind = store.kind;
        let store = Store { url: kind.purging_by_itself(&store.url).unwrap_or(store.url), ..store };
        let counted = store.clone();
        let count = move |namespace: Namespace| {
            let store = Store { namespace: namespace.as_str().into(), ..counted.clone() };
            async move { kind.stored_entries(&store).await }
        };
        store.assert_conforms_with(|suite| match kind.has(Trait::Wakeups) {
            true => suite.count_stored(count).expect_wakeups(),
            false => suite.count_stored(count),
        }).await;
        let declared = kind.capabilities();
        assert_eq!(kind.has(Trait::MultiKey), declared.multi_key_commits && declared.keys_per_lease > 1);
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Bug {
    None,
    GrantsEverything,
    ChecksOnlyTheFirstKey,
    NeverExpires,
    ExpiresEarly,
    RestartsFences,
    IgnoresTheSwapsVersion,
    RefusesARepeat,
    ReleasesByName,
    RevivesOnRenewal,
    IgnoresRevocation,
    SharesNamespaces,
    FoldsAPrefixsCase,
    ChecksThenWrites,
    NeverPurges,
    RestartsFencesAfterAPurge,
    QueuesRenewals,
    NeverListens,
    ListensAndHearsNothing,
    EndsPagesEarly,
}

struct BuggyBackend {
    memory: Memory,
    bug: Bug,
    /// How many entries each namespace had when its last client came.
    stored: parking_lot::Mutex<HashMap<Namespace, usize>>,
}

#[async_trait]
impl Backend for BuggyBackend {
    fn schemes(&self) -> &[&str] {
        &["memory"]
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        let mut target = target.clone();
        if self.bug == Bug::SharesNamespaces {
            target.namespace = Namespace::new(&target.namespace.as_str().to_lowercase())?;
        }
        // Whether the namespace has shrunk since the client before this one came.
        let stored = self.memory.stored_in(&target.namespace);
        let was_purged = self
            .stored
            .lock()
            .insert(target.namespace.clone(), stored)
            .is_some_and(|before| before > stored);
        let (inner, bug) = (self.memory.open(&target).await?, self.bug);
        Ok(Arc::new(BuggyCoordinator { inner, bug, connection: Default::default(), was_purged }))
    }
}

struct BuggyCoordinator {
    inner: Arc<dyn Coordinator>,
    bug: Bug,
    connection: tokio::sync::Mutex<()>,
    was_purged: bool,
}

impl BuggyCoordinator {
    /// As on a single connection.
    async fn queue(&self) {
        if self.bug == Bug::QueuesRenewals {
            let _turn = self.connection.lock().await;
            tokio::time::sleep(crate::support::ms(1)).await;
        }
    }

    async fn entry(&self, key: &Key) -> Result<Option<Entry>> {
        Ok(self.inner.read(&Read::Keys(vec![key.clone()])).await?.outcome.pop())
    }
}

#[async_trait]
impl Coordinator for BuggyCoordinator {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        let (mut request, before) = (request.clone(), self.entry(&request.keys[0]).await?);
        match (self.bug, &mut request.swap) {
            (Bug::ChecksOnlyTheFirstKey, _) => request.keys = request.keys[..1].into(),
            // The memory backend purges with an acquire, so this one does not reach it.
            (Bug::NeverPurges, _)
                if before.as_ref().is_some_and(|entry| entry.key.as_str() == "held") =>
            {
                return Ok(Reply::untimed(Acquired::Refused(before.unwrap())));
            }
            (Bug::NeverExpires, _) => request.ttl = secs(86_400),
            (Bug::ExpiresEarly, _) => request.ttl = secs(request.ttl.as_secs()),
            (Bug::IgnoresTheSwapsVersion, Some(swap)) => {
                swap.expected = before.as_ref().and_then(Entry::version)
            }
            (Bug::RefusesARepeat, _)
                if before.is_some_and(|entry| entry.is_held_by(request.id)) =>
            {
                request.id = LeaseId::new(1)
            }
            _ => {}
        }
        let mut reply = self.inner.acquire(&request).await?;
        match (self.bug, &mut reply.outcome) {
            (Bug::GrantsEverything, outcome @ Acquired::Refused(_)) => {
                *outcome = Acquired::Granted(Grant::new(Fence::new(1)?, None))
            }
            (Bug::RestartsFences, Acquired::Granted(grant)) => grant.fence = Fence::new(1)?,
            (Bug::RestartsFencesAfterAPurge, Acquired::Granted(grant)) if self.was_purged => {
                grant.fence = Fence::new(1)?
            }
            _ => {}
        }
        Ok(reply)
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        self.queue().await;
        for renewal in batch.iter().filter(|_| self.bug == Bug::RevivesOnRenewal) {
            self.inner
                .acquire(&Acquire::new(renewal.id, renewal.keys.clone(), renewal.ttl))
                .await?;
        }
        self.inner.renew(batch).await
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        let mut request = request.clone();
        if let Some(Entry { holder: Some(holder), .. }) =
            self.entry(&request.keys[0]).await?.filter(|_| self.bug == Bug::ReleasesByName)
        {
            request.id = holder.id;
        }
        self.inner.release(&request).await
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        match self.bug {
            Bug::IgnoresRevocation => {
                Ok(Reply::untimed(self.entry(key).await?.and_then(|entry| entry.holder)))
            }
            _ => self.inner.revoke(key).await,
        }
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        match query {
            Read::Page(page) if self.bug == Bug::FoldsAPrefixsCase => {
                self.inner
                    .read(&Read::Page(Page::new(
                        page.prefix.to_lowercase(),
                        page.after.clone(),
                        page.limit,
                    )))
                    .await
            }
            Read::Page(page) if self.bug == Bug::EndsPagesEarly && page.max_bytes < usize::MAX => {
                self.inner.read(&Read::Page(Page::new(&page.prefix, page.after.clone(), 2))).await
            }
            _ => self.inner.read(query).await,
        }
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        self.queue().await;
        let stored = self.inner.read(&Read::Keys(commit.keys())).await?;
        if self.bug == Bug::ChecksThenWrites
            && kit::Step::new(stored.time.unwrap(), 1, stored.outcome).in_the_way(commit).is_empty()
        {
            tokio::task::yield_now().await;
            return self.inner.commit(&Commit::new(vec![], commit.writes.clone())).await;
        }
        self.inner.commit(commit).await
    }

    fn capabilities(&self) -> Capabilities {
        self.inner.capabilities()
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        match self.bug {
            Bug::NeverListens => Wakeups::none(),
            Bug::ListensAndHearsNothing => self.inner.wakeups(&[]),
            _ => self.inner.wakeups(keys),
        }
    }
}

async fn failed_cases(bug: Bug) -> Vec<&'static str> {
    let memory = Memory::isolated(VirtualClock::starting_at(crate::support::sim::at("00:00:00")));
    let backend = BuggyBackend { memory: memory.clone(), bug, stored: Default::default() };
    let count = move |namespace| std::future::ready(memory.stored_in(&namespace));
    let report =
        Suite::new(&backend, "memory://wrong").expect_wakeups().count_stored(count).run().await;
    report
        .verdicts
        .into_iter()
        .filter(|(_, verdict)| *verdict != Verdict::Passed)
        .map(|(name, _)| name)
        .collect()
}

#[tokio::test(start_paused = true)]
async fn each_planted_bug_is_caught_by_the_case_for_it() {
    assert_eq!(failed_cases(Bug::None).await, [""; 0]);
    for (bug, case) in [
        (Bug::GrantsEverything, "under_load_a_key_has_one_holder_and_its_fences_grow"),
        (Bug::ChecksOnlyTheFirstKey, "keys_are_taken_all_or_none"),
        (Bug::NeverExpires, "a_lease_expires_and_not_before_its_ttl"),
        (Bug::ExpiresEarly, "a_lease_expires_and_not_before_its_ttl"),
        (Bug::RestartsFences, "fences_grow_across_releases"),
        (Bug::IgnoresTheSwapsVersion, "a_claim_that_arrives_again_after_its_release_is_refused"),
        (Bug::RefusesARepeat, "a_repeated_acquire_returns_the_same_grant"),
        (Bug::ReleasesByName, "a_late_release_leaves_the_successor_alone"),
        (Bug::RevivesOnRenewal, "an_expired_lease_is_never_revived"),
        (Bug::IgnoresRevocation, "a_revoked_lease_keeps_its_key_but_is_not_renewed"),
        (Bug::SharesNamespaces, "namespaces_never_interfere"),
        (Bug::FoldsAPrefixsCase, "a_prefix_is_text_and_not_a_pattern"),
        (Bug::ChecksThenWrites, "racing_commits_lose_no_update"),
        (Bug::NeverPurges, "a_purge_takes_abandoned_entries_and_nothing_else"),
        (Bug::RestartsFencesAfterAPurge, "fences_and_versions_grow_across_a_purge"),
        (Bug::QueuesRenewals, "a_renewal_does_not_queue_behind_other_calls"),
        (Bug::NeverListens, "a_backend_that_listens_tells_of_a_release"),
        (Bug::ListensAndHearsNothing, "a_backend_that_listens_tells_of_a_release"),
        (Bug::EndsPagesEarly, "a_page_that_ends_at_its_bytes_is_not_taken_for_the_last"),
    ] {
        let failed = failed_cases(bug).await;
        assert!(failed.contains(&case), "{bug:?} failed only {failed:?}");
    }
}
