//! A lock service sweeps its records of other services' transactions. Each race is forced by
//! making the other party's move inside the probe.

use std::{
    future::pending,
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    time::Duration,
};

use futures_util::{StreamExt, stream};
use ticklease::{
    Admission, Ledger, LedgerOptions, Pin, SweepOptions, SweepOutcome, SweepReport, Verdict,
};

use crate::support::{faulty::Fault, sim::Sim, *};

const HOUR: Duration = secs(3600);

/// Two retentions on one ledger let a test say when it has run out, and not wait for that.
fn ledger(client: &Client, retention: Duration) -> Ledger {
    client.ledger("commits", LedgerOptions::new().retention(retention).ttl(secs(3))).unwrap()
}

fn options() -> SweepOptions {
    SweepOptions::new().probe_timeout(HOUR)
}

/// Sweeps a ledger with one target, doing `meanwhile` during the probe.
async fn sweep_with(ledger: &Ledger, verdict: Verdict, meanwhile: impl AsyncFn()) -> SweepReport {
    let probe = |_| async {
        meanwhile().await;
        Ok::<_, String>(verdict.clone())
    };
    ledger.sweep(&options(), probe).await.unwrap().remove(0)
}

async fn sweep(ledger: &Ledger, verdict: Verdict) -> usize {
    sweep_with(ledger, verdict, async || {}).await.deleted
}

/// Which of the one-letter ids the target has.
async fn left(ledger: &Ledger, target: &str) -> String {
    let has = |id: char| async move { ledger.get(target, &[id as u8]).await.unwrap().map(|_| id) };
    stream::iter("abcdT".chars()).filter_map(has).collect().await
}

/// Upper-case ids are tombstones.
async fn fill(ledger: &Ledger, target: &str, ids: &str) {
    for id in ids.bytes() {
        match id.is_ascii_uppercase() {
            true => assert!(ledger.tombstone(target, &[id]).await.unwrap()),
            false => ledger.put(target, &[id]).await.unwrap(),
        }
    }
}

async fn pin(ledger: &Ledger, id: &[u8]) -> Pin {
    match ledger.admit("t", id).await.unwrap() {
        Admission::Admitted(pin) => pin,
        refused => panic!("{refused:?}"),
    }
}

async fn down_since(ledger: &Ledger) -> Option<Timestamp> {
    ledger.target("t").await.unwrap().unwrap().down_since
}

on_stores! {
    [MultiKey]

    async fn a_failing_target_does_not_keep_a_healthy_one_from_being_cleaned(store) {
        let (ledger, probed) = (ledger(&store.client().await, HOUR), Log::new());
        fill(&ledger, "failing", "abT").await;
        fill(&ledger, "healthy", "abT").await;
        let probe = |target: String| {
            probed.push(target.clone());
            std::future::ready(if target == "healthy" { Ok(Verdict::alive(["a"])) } else { Err("refused") })
        };
        let reports = ledger.sweep(&options(), probe).await.unwrap();
        let reports: Vec<_> = reports.iter().map(|report| (report.outcome, report.deleted, report.error.as_deref())).collect();
        assert_eq!(reports, [(SweepOutcome::Unknown, 0, Some("refused")), (SweepOutcome::Alive, 2, None)]);
        assert_eq!((probed.len(), &*left(&ledger, "failing").await, &*left(&ledger, "healthy").await), (2, "abT", "a"));
        assert!(ledger.targets().await.unwrap().iter().all(|target| target.down_since.is_none()));
    }

    #[needs(Fast)]
    async fn hung_probes_stay_bounded_and_the_targets_left_out_go_first_next_time(store) {
        let [first, second] = store.clients().await.map(|client| ledger(&client, HOUR));
        for target in ["t1", "t2", "t3", "t4", "t5"] {
            fill(&first, target, "a").await;
        }
        let (hung, probed) = (Log::new(), Log::new());
        let hang = |target| {
            hung.push(target);
            pending::<Result<Verdict, String>>()
        };
        let reports = first.sweep(&options().concurrency(2).budget(secs(3)), hang).await.unwrap();
        assert!(reports.len() == 5 && reports.iter().all(|report| report.outcome == SweepOutcome::OutOfBudget));
        assert_eq!((hung.len(), &*left(&first, "t1").await), (2, "a"));
        let answer = |target| {
            probed.push(target);
            pending::<Result<Verdict, String>>()
        };
        let reports = second.sweep(&options().concurrency(1).probe_timeout(ms(1)), answer).await.unwrap();
        assert_eq!(probed.all(), ["t3", "t4", "t5", "t1", "t2"]);
        assert!(reports.iter().all(|report| report.outcome == SweepOutcome::Unknown && report.error.is_some()));
    }

    async fn a_sweep_that_is_cancelled_or_loses_its_lease_mid_probe_changes_nothing(store) {
        let client = store.client().await;
        let (ledger, probes, lease) = (ledger(&client, Duration::ZERO), AtomicUsize::new(0), take(&client, "sweeper", &long()).await);
        fill(&ledger, "t", "abT").await;
        ledger.mark_down("t").await.unwrap();
        let (marked, options) = (down_since(&ledger).await, options().under(&lease));
        let hang = |_| {
            probes.fetch_add(1, SeqCst);
            pending::<Result<Verdict, String>>()
        };
        tokio::select! {
            _ = ledger.sweep(&options, hang) => panic!("the probe ended"),
            () = async { eventually!(probes.load(SeqCst) == 1) } => {}
        }
        let lose = async {
            eventually!(probes.load(SeqCst) == 2);
            lease.let_expire();
        };
        assert_eq!(kind(tokio::join!(ledger.sweep(&options, hang), lose).0), ErrorKind::LeaseLost);
        assert_eq!((&*left(&ledger, "t").await, down_since(&ledger).await), ("abT", marked));
    }

    async fn an_unreachable_target_keeps_its_first_failure_and_goes_after_the_retention(store) {
        let client = store.client().await;
        let (ledger, expired) = (ledger(&client, HOUR), ledger(&client, Duration::ZERO));
        fill(&ledger, "t", "abT").await;
        assert_eq!((sweep(&expired, Verdict::Unknown).await, sweep(&ledger, Verdict::Unreachable).await), (0, 2));
        let first = down_since(&ledger).await;
        ledger.mark_down("t").await.unwrap();
        for verdict in [Verdict::Unreachable, Verdict::Unknown, Verdict::alive([""; 0])] {
            assert_eq!((sweep(&ledger, verdict).await, down_since(&ledger).await), (0, first));
        }
        assert!(first.is_some() && matches!(ledger.admit("t", b"c").await, Ok(Admission::TargetDown)));

        let epoch = ledger.target("t").await.unwrap().unwrap().epoch;
        assert_eq!((sweep(&expired, Verdict::Unreachable).await, ledger.targets().await.unwrap()), (1, vec![]));
        fill(&ledger, "t", "aT").await;
        assert!(ledger.target("t").await.unwrap().unwrap().epoch > epoch);
        assert_eq!(sweep(&ledger, Verdict::Gone).await, 2);
    }

    async fn a_target_that_resumes_and_fails_again_during_the_probe_keeps_mark_and_tombstone(store) {
        let ledger = ledger(&store.client().await, Duration::ZERO);
        fill(&ledger, "t", "T").await;
        ledger.mark_down("t").await.unwrap();
        for verdict in [Verdict::Unreachable, Verdict::Unknown] {
            let marks = Log::new();
            let flap = async || {
                ledger.resume("t").await.unwrap();
                ledger.mark_down("t").await.unwrap();
                marks.push(down_since(&ledger).await);
            };
            assert_eq!(sweep_with(&ledger, verdict, flap).await.outcome, SweepOutcome::Superseded);
            assert_eq!((&*left(&ledger, "t").await, vec![down_since(&ledger).await]), ("T", marks.all()));
        }
    }

    async fn a_late_verdict_yields_to_a_resume_and_to_a_mark_made_during_the_probe(store) {
        let ledger = ledger(&store.client().await, HOUR);
        fill(&ledger, "t", "aT").await;
        sweep_with(&ledger, Verdict::Unreachable, async || ledger.resume("t").await.unwrap()).await;
        assert_eq!((&*left(&ledger, "t").await, down_since(&ledger).await), ("aT", None));
        sweep_with(&ledger, Verdict::alive([""; 0]), async || ledger.mark_down("t").await.unwrap()).await;
        assert_eq!(left(&ledger, "t").await, "T");
    }

    async fn records_pinned_or_written_during_the_probe_survive_and_their_neighbours_go(store) {
        let client = store.client().await;
        for (n, verdict) in [Verdict::alive([""; 0]), Verdict::Gone, Verdict::Unreachable].into_iter().enumerate() {
            let ledger = client.ledger(&n.to_string(), LedgerOptions::new().retention(Duration::ZERO)).unwrap();
            fill(&ledger, "t", "abcd").await;
            let (_before, during) = (pin(&ledger, b"a").await, parking_lot::Mutex::new(None));
            let meanwhile = async || {
                let pinned = pin(&ledger, b"b").await;
                *during.lock() = Some(pinned);
                fill(&ledger, "t", "cT").await;
            };
            assert_eq!((sweep_with(&ledger, verdict, meanwhile).await.deleted, &*left(&ledger, "t").await), (1, "abcT"));
        }
    }

    async fn a_replaced_sweepers_late_write_is_refused_and_its_mark_still_counts(store) {
        let [a, b] = store.clients().await;
        let (ledger, lease) = (ledger(&a, HOUR), take(&a, "sweeper", &long()).await);
        fill(&ledger, "t", "T").await;
        sweep(&ledger, Verdict::Unreachable).await;
        let seen_by_a = down_since(&ledger).await;
        let late = |_| async {
            b.force_revoke("sweeper").await.unwrap();
            sweep(&self::ledger(&b, HOUR), Verdict::Unreachable).await;
            Ok::<_, String>(Verdict::Gone)
        };
        assert_eq!(kind(ledger.sweep(&options().under(&lease), late).await), ErrorKind::LeaseLost);
        assert_eq!((&*left(&ledger, "t").await, down_since(&ledger).await), ("T", seen_by_a));
    }

    async fn of_admit_and_tombstone_exactly_one_wins(store) {
        let ((slow, faults), quick) = (store.faulty().await, ledger(&store.client().await, HOUR));
        let slow = ledger(&slow, HOUR);
        pin(&slow, b"warm").await.finish().await.unwrap();
        // Each time, the slow side has read the record when the quick side writes it.
        let gate = faults.hold("commit");
        let (admitted, tombstoned) = tokio::join!(slow.admit("t", b"a"), gate.meanwhile(quick.tombstone("t", b"a")));
        assert!(matches!((admitted, tombstoned), (Ok(Admission::Tombstoned), Ok(true))));
        let gate = faults.hold("commit");
        let (tombstoned, pinned) = tokio::join!(slow.tombstone("t", b"b"), gate.meanwhile(pin(&quick, b"b")));
        assert!(!tombstoned.unwrap() && pinned.finish().await.unwrap() && slow.tombstone("t", b"b").await.unwrap());
        fill(&slow, "t", "b").await;
        assert!(slow.get("t", b"b").await.unwrap().unwrap().tombstone);
    }

    async fn a_record_is_pinned_until_each_pin_is_finished_dropped_or_its_process_dies(store) {
        let ((doomed, faults), survivor) = (store.faulty().await, ledger(&store.client().await, HOUR));
        faults.next("commit", Fault::LoseReply);
        let (crashed, finished, dropped) = (pin(&ledger(&doomed, HOUR), &[0, 255]).await, pin(&survivor, &[0, 255]).await, pin(&survivor, &[0, 255]).await);
        let pins = async || survivor.get("t", &[0, 255]).await.unwrap().unwrap().pins;
        assert_eq!((pins().await, finished.finish().await, finished.finish().await), (3, Ok(true), Ok(false)));
        drop(dropped);
        eventually!(pins().await == 1);
        assert_eq!((survivor.tombstone("t", &[0, 255]).await, sweep(&survivor, Verdict::Gone).await), (Ok(false), 0));
        faults.always(Some(Fault::Silence));
        eventually!(survivor.tombstone("t", &[0, 255]).await.unwrap());
        assert!(!crashed.is_held());
    }

    async fn a_record_written_while_an_empty_target_is_being_removed_keeps_the_target(store) {
        let ((sweeper, faults), writer) = (store.faulty().await, ledger(&store.client().await, HOUR));
        let sweeper = ledger(&sweeper, Duration::ZERO);
        fill(&writer, "t", "a").await;
        sweep(&sweeper, Verdict::Gone).await;
        // The sweep's commits note its turn, seal the target, and remove it.
        (0..2).for_each(|_| faults.next("commit", Fault::DelayReply(Duration::ZERO)));
        let gate = faults.hold("commit");
        tokio::join!(sweep(&sweeper, Verdict::Gone), gate.meanwhile(fill(&writer, "t", "T")));
        assert_eq!(writer.targets().await.unwrap().len(), 1);
        assert_eq!((sweep(&sweeper, Verdict::Gone).await, sweep(&sweeper, Verdict::Gone).await), (1, 0));
        assert_eq!(writer.targets().await.unwrap(), []);
    }

    async fn a_pin_ends_in_one_call_unless_its_record_has_changed(store) {
        let (client, faults) = store.faulty().await;
        let ledger = ledger(&client, HOUR);
        let admit = async || match ledger.admit("t", b"k").await.unwrap() {
            ticklease::Admission::Admitted(pin) => pin,
            refusal => panic!("{refusal:?}"),
        };
        let (first, second) = (admit().await, admit().await);
        for (pin, commits, left) in [(second, 1, 1), (first, 2, 0)] {
            faults.take_calls();
            assert!(pin.finish().await.unwrap());
            assert_eq!((faults.count("read"), faults.count("commit")), (0, commits));
            assert_eq!(ledger.get("t", b"k").await.unwrap().unwrap().pins, left);
        }
    }

    #[needs(Fast)]
    async fn ten_thousand_records_are_swept_and_a_put_costs_what_it_does_with_ten(store) {
        use ticklease_core::{Commit, Key, Write};
        let ((client, faults), raw) = (store.faulty().await, store.coordinator().await);
        let ledger = ledger(&client, HOUR);
        let cost = async |id: &[u8]| {
            faults.take_calls();
            ledger.put("t", id).await.unwrap();
            faults.take_calls()
        };
        fill(&ledger, "t", "abcdefghij").await;
        let with_ten = cost(b"k").await;
        // Planted in bulk, in the stored format, to spare ten thousand commits.
        let planted = (0..10_000).map(|n| Write::put(Key::new(&format!("r:7:commits/1:t/{n:08x}")).unwrap(), r#"{"format":1,"tombstone":false,"written":"2020-01-01T00:00:00Z"}"#));
        for writes in planted.collect::<Vec<_>>().chunks(64) {
            raw.commit(&Commit::new(vec![], writes.to_vec())).await.unwrap();
        }
        assert_eq!((with_ten, cost(b"l").await), (vec!["read", "commit"], vec!["read", "commit"]));
        assert_eq!(sweep(&ledger, Verdict::alive([&b"a"[..], &7_u32.to_be_bytes()])).await, 10_010);
        assert!(ledger.get("t", &7_u32.to_be_bytes()).await.unwrap().is_some() && client.holders("").await.unwrap().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_tombstone_stays_for_the_retention_from_the_later_of_the_failure_and_its_own_write() {
    let sim = Sim::starting("00:00:00");
    let ledger = ledger(&sim.client().await, HOUR);
    fill(&ledger, "t", "S").await;
    sim.go_to("01:00:00").await;
    sweep(&ledger, Verdict::Unreachable).await;
    sim.go_to("01:30:00").await;
    fill(&ledger, "t", "T").await;
    for (time, deleted, targets) in
        [("01:59:59", 0, 1), ("02:00:00", 1, 1), ("02:29:59", 0, 1), ("02:30:00", 1, 0)]
    {
        sim.go_to(time).await;
        assert_eq!(
            (sweep(&ledger, Verdict::Unknown).await, ledger.targets().await.unwrap().len()),
            (deleted, targets),
            "{time}"
        );
    }
}
