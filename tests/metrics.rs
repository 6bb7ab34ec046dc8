//! What reaches a `metrics` recorder, and the client's snapshot.

use std::{collections::BTreeMap, sync::Arc};

use ::metrics::{
    Counter, CounterFn, Gauge, Histogram, HistogramFn, Key, KeyName, Metadata, Recorder,
    SharedString, Unit,
};
use parking_lot::Mutex;

use crate::support::{faulty::Fault, sim::Sim, *};

/// The sum of each series.
#[derive(Default, Clone)]
struct Sums(Arc<Mutex<BTreeMap<String, f64>>>);

struct Series(Sums, String);

impl Sums {
    fn series(&self, key: &Key) -> Arc<Series> {
        let labels: String =
            key.labels().map(|label| format!(" {}={}", label.key(), label.value())).collect();
        Arc::new(Series(self.clone(), format!("{}{labels}", key.name())))
    }
}

impl HistogramFn for Series {
    fn record(&self, value: f64) {
        *self.0.0.lock().entry(self.1.clone()).or_default() += value;
    }
}

impl CounterFn for Series {
    fn increment(&self, value: u64) {
        self.record(value as f64);
    }

    fn absolute(&self, _: u64) {}
}

impl Recorder for Sums {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}
    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        Counter::from_arc(self.series(key))
    }

    fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::noop()
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::from_arc(self.series(key))
    }
}

#[tokio::test(start_paused = true)]
async fn each_event_is_counted_and_no_label_holds_a_users_name() {
    let (sim, sums) = (Sim::starting("00:00:07"), Sums::default());
    let _recording = ::metrics::set_default_local_recorder(&sums);
    let (client, faults) = sim.faulty().await;
    let job = client.job("j", JobOptions::every(secs(60))).unwrap();
    let tick = won(job.try_tick().await);
    assert_eq!(reason(job.try_tick().await), SkipReason::Busy);
    tick.finish(&Err::<(), _>("no")).await.unwrap();
    assert_eq!(reason(job.try_tick().await), SkipReason::AlreadyRan);
    let lease = take(&client, "x", &ttl(secs(9)).auto_renew(false)).await;
    faults.next("renew", Fault::Refuse);
    faults.next("renew", Fault::DelayReply(secs(2)));
    lease.renew().await.unwrap();
    lease.wait_lost().await;

    let recorded: Vec<_> = sums
        .0
        .lock()
        .iter()
        .map(|(series, sum)| format!("{} {sum}", series.strip_prefix("ticklease_").unwrap()))
        .collect();
    assert_eq!(
        recorded,
        [
            "failures_total outcome=failure 1",
            "grants_total kind=lease 1",
            "grants_total kind=tick 1",
            "losses_total 1",
            "renewals_total 1",
            "run_duration_seconds 0",
            "skips_total reason=already_ran 1",
            "skips_total reason=busy 1",
            "store_errors_total operation=renew kind=unavailable 1",
            "store_latency_seconds operation=acquire 0",
            "store_latency_seconds operation=read 0",
            "store_latency_seconds operation=release 0",
            "store_latency_seconds operation=renew 2",
            "tick_lateness_seconds 7",
        ]
    );
    let m = client.metrics();
    assert_eq!(
        [
            m.failures,
            m.lease_grants,
            m.tick_grants,
            m.losses,
            m.renewals,
            m.skips_already_ran,
            m.skips_busy,
            m.store_errors
        ],
        [1; 8]
    );
    assert_eq!(
        (m.store_latency.count, m.store_latency.max_seconds, m.tick_lateness.sum_seconds),
        (8, 2.0, 7.0)
    );
}
