//! Backends that declare less than the whole contract, that lie about it, or that were written
//! before they could declare anything.

use std::sync::Arc;

use ticklease::{LedgerOptions, Memory, SweepOptions};
use ticklease_conformance::{Report, Verdict};
use ticklease_core::*;

use crate::support::{
    faulty::Faults,
    sim::{Sim, at},
    *,
};

/// A backend with the methods of release 0.1.0 and no others. It refuses what is beyond its sizes.
#[derive(Clone)]
struct Plain<T> {
    inner: T,
    keys_per_lease: usize,
    keys_per_commit: usize,
    value_bytes: usize,
}

#[async_trait]
impl Backend for Plain<Memory> {
    fn schemes(&self) -> &[&str] {
        &["memory"]
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        let Self { keys_per_lease, keys_per_commit, value_bytes, .. } = *self;
        let inner = self.inner.open(target).await?;
        Ok(Arc::new(Plain { inner, keys_per_lease, keys_per_commit, value_bytes }))
    }
}

fn refuse_if(is_too_much: bool) -> Result<()> {
    if is_too_much {
        Err(Error::new(ErrorKind::Unsupported, "the backend's own words"))
    } else {
        Ok(())
    }
}

impl<T> Plain<T> {
    fn check(&self, keys: &[Key], swap: Option<&Swap>) -> Result<()> {
        let bytes = swap.map_or(0, |swap| swap.bytes.len());
        refuse_if(keys.len() > self.keys_per_lease || bytes > self.value_bytes)
    }
}

#[async_trait]
impl Coordinator for Plain<Arc<dyn Coordinator>> {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        self.check(&request.keys, request.swap.as_ref())?;
        self.inner.acquire(request).await
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        batch.iter().try_for_each(|renewal| self.check(&renewal.keys, None))?;
        self.inner.renew(batch).await
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        self.check(&request.keys, request.swap.as_ref())?;
        self.inner.release(request).await
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        self.inner.revoke(key).await
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        self.inner.read(query).await
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        let mut values = commit.writes.iter().flat_map(|write| &write.bytes);
        refuse_if(values.any(|bytes| bytes.len() > self.value_bytes))?;
        refuse_if(commit.keys().len() > self.keys_per_commit)?;
        self.inner.commit(commit).await
    }
}

fn serving(served: Capabilities) -> Registry {
    Registry::new().with(Plain {
        inner: Memory::isolated(VirtualClock::starting_at(at("00:00:00"))),
        keys_per_lease: served.keys_per_lease,
        keys_per_commit: if served.multi_key_commits { usize::MAX } else { 1 },
        value_bytes: served.value_bytes,
    })
}

fn declaring(declared: Capabilities, registry: Registry) -> (Registry, Faults) {
    let faults = Faults::default();
    faults.declare(declared);
    (faults.wrap(registry), faults)
}

fn whole_but(change: impl FnOnce(&mut Capabilities)) -> Capabilities {
    let mut capabilities = Capabilities::default();
    change(&mut capabilities);
    capabilities
}

/// Each lacks one thing, which its report names so.
fn lesser() -> [(Capabilities, &'static str); 4] {
    [
        (whole_but(|it| it.keys_per_lease = 1), "leases on several keys"),
        (whole_but(|it| it.keys_per_lease = 8), "leases on more than 8 keys"),
        (whole_but(|it| it.multi_key_commits = false), "commits on several keys"),
        (whole_but(|it| it.value_bytes = 100_000), "values of more than 100000 bytes"),
    ]
}

fn least() -> Capabilities {
    let mut least = Capabilities::single_key();
    (least.value_bytes, least.cure) = (limits::MIN_VALUE_BYTES + 4000, Some("buy the larger one"));
    least
}

async fn report_on(registry: Registry) -> Report {
    let target = Target::new("memory://plain", Namespace::default(), secs(1));
    ticklease_conformance::run(registry.backend(&target).unwrap(), target.url()).await
}

fn verdict<'a>(report: &'a Report, case: &str) -> &'a Verdict {
    &report.verdicts.iter().find(|(name, _)| *name == case).unwrap().1
}

async fn client_of(registry: Registry) -> Client {
    Sim::starting("00:00:00").builder().registry(registry).connect().await.unwrap()
}

async fn doctors_line(client: &Client) -> Option<String> {
    let findings = client.doctor().await.unwrap();
    assert!(findings.iter().all(|finding| finding.severity == Severity::Ok), "{findings:?}");
    findings.into_iter().find(|finding| finding.check == "capabilities").map(|it| it.message)
}

#[tokio::test(start_paused = true)]
async fn a_backend_written_against_the_release_gets_the_whole_contract() {
    let report = report_on(serving(Capabilities::default())).await;
    assert!(report.is_complete_pass() && report.lacks.is_empty(), "{report}");

    let client = client_of(serving(Capabilities::default())).await;
    let keys = Vec::from_iter((0..limits::KEYS_PER_LEASE).map(|n| n.to_string()));
    let lease = take(&client, keys, &long()).await;
    lease.save_checkpoint(&[7; limits::CHECKPOINT_BYTES]).await.unwrap();
    client.ledger("l", LedgerOptions::new()).unwrap().put("t", b"a").await.unwrap();
    assert_eq!(doctors_line(&client).await, None);
}

#[tokio::test(start_paused = true)]
async fn a_backend_written_against_the_release_still_refuses_in_its_own_words() {
    let report = report_on(serving(Capabilities::single_key())).await;
    assert_eq!(
        verdict(&report, "keys_are_taken_all_or_none"),
        &Verdict::Unsupported("the backend's own words".into())
    );
    let client = client_of(serving(Capabilities::single_key())).await;
    let error = client.try_acquire(["a", "b"], &long()).await.unwrap_err();
    assert_eq!(error.message(), "memory://sim: the backend's own words");
}

#[tokio::test(start_paused = true)]
async fn the_suite_runs_what_is_declared_and_lists_the_rest_as_no_pass() {
    for (less, words) in lesser().into_iter().chain([(least(), "buy the larger one")]) {
        let report = report_on(declaring(less, serving(less)).0).await;
        assert!(report.passes_what_it_declares() && !report.is_complete_pass(), "{report}");
        let is_explained =
            |it: &Verdict| matches!(it, Verdict::Skipped(why) if why.contains(words));
        assert!(report.verdicts.iter().any(|(_, it)| is_explained(it)), "{report}");
        assert!(report.to_string().contains(&format!("not declared: {}", less.lacks()[0])));
        for case in [
            "the_largest_lease_that_is_declared_is_served",
            "what_is_not_declared_is_refused_and_changes_nothing",
            "a_value_holds_any_bytes",
            "the_largest_page_is_served",
        ] {
            assert_eq!(verdict(&report, case), &Verdict::Passed, "{case}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_suite_catches_a_backend_that_serves_less_or_more_than_it_declares() {
    let whole = Capabilities::default();
    for (less, words) in lesser() {
        let report = report_on(declaring(whole, serving(less)).0).await;
        assert!(!report.passes_what_it_declares(), "{words}: {report}");

        let report = report_on(declaring(less, serving(whole)).0).await;
        let refusals = verdict(&report, "what_is_not_declared_is_refused_and_changes_nothing");
        assert!(matches!(refusals, Verdict::Failed(_)) && !report.passes_what_it_declares());
    }
    let too_little = whole_but(|it| it.value_bytes = limits::MIN_VALUE_BYTES - 1);
    assert!(
        !report_on(declaring(too_little, serving(too_little)).0).await.passes_what_it_declares()
    );
}

#[tokio::test(start_paused = true)]
async fn the_client_refuses_what_is_not_declared_with_no_call_and_names_the_store_and_the_cure() {
    let (registry, faults) = declaring(least(), serving(least()));
    let client = client_of(registry).await;
    let ledger = client.ledger("l", LedgerOptions::new()).unwrap();
    let lease = take(&client, ["a", "a"], &long()).await;
    faults.take_calls();
    for (error, what) in [
        (client.try_acquire(["x", "y"], &long()).await.err(), "leases on several keys"),
        (client.acquire(["x", "y"], None, &long()).await.err(), "leases on several keys"),
        (lease.save_checkpoint(&[7; 3001]).await.err(), "checkpoints of more than 3000 bytes"),
        (ledger.put("t", b"a").await.err(), "the sweeper's ledger"),
        (ledger.tombstone("t", b"a").await.err(), "the sweeper's ledger"),
        (ledger.admit("t", b"a").await.err(), "the sweeper's ledger"),
    ] {
        let message = format!("memory://sim: this store does not serve {what}; buy the larger one");
        assert_eq!(error, Some(Error::new(ErrorKind::Unsupported, message)));
    }
    client.flush().await;
    assert_eq!((faults.take_calls(), client.metrics().store_errors), (vec![], 0));

    let line = doctors_line(&client).await.unwrap();
    assert!(least().lacks().iter().filter(|what| line.contains(*what)).count() == 3, "{line}");
}

#[tokio::test(start_paused = true)]
async fn a_ledger_marks_its_targets_on_one_key_and_sends_no_commit_on_several() {
    let (registry, faults) = declaring(least(), serving(least()));
    let client = client_of(registry).await;
    let ledger = client.ledger("l", LedgerOptions::new()).unwrap();
    ledger.mark_down("t").await.unwrap();
    let options = SweepOptions::new().under(&take(&client, "sweeper", &long()).await);
    faults.take_calls();
    let reports = ledger.sweep(&options, async |_| Err::<ticklease::Verdict, _>("probed")).await;
    let error = reports.unwrap().remove(0).error.unwrap();
    assert!(error.contains("commits on several keys") && faults.count("commit") == 0, "{error}");
}

#[tokio::test(start_paused = true)]
async fn the_largest_checkpoint_that_is_allowed_leaves_room_for_the_largest_record() {
    // JSON takes six bytes for each of these.
    let [owner, error] = [limits::TEXT_BYTES, 5000].map(|bytes| "\u{1}".repeat(bytes));
    let builder = Sim::starting("00:00:00").builder().owner(owner);
    let client = builder.registry(declaring(least(), serving(least())).0).connect().await.unwrap();
    let job = client.job("j", JobOptions::every(secs(60))).unwrap();
    let tick = won(job.try_tick().await);
    tick.save_checkpoint(&[7; 3000]).await.unwrap();
    assert!(tick.release().await.unwrap());
    job.pause().await.unwrap();
    assert!(won(job.force_tick().await).finish(&Err::<(), _>(error)).await.unwrap());
    assert_eq!(job.status().await.unwrap().last_run.unwrap().outcome, Outcome::Failure);
}
