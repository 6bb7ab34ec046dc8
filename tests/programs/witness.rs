//! A replica that competes for everything, and writes what it believes to the file `history`.
//! `tests/faults/history.rs` reads that, and has the format.

use std::time::Duration;

use ticklease::{
    Admission, Client, Clock, ElectionOptions, JobOptions, Lease, LeaseOptions, Ledger,
    LedgerOptions, SweepOptions, SystemClock, Tick, Verdict,
};
use tokio::time::sleep;

const TTL: Duration = Duration::from_secs(2);

fn note(line: String) {
    crate::append("history", &line);
}

async fn nap(longest_millis: u64) {
    sleep(Duration::from_millis(fastrand::u64(..longest_millis))).await;
}

/// Notes until when the lease is believed in, and when it is dropped.
struct Belief(Lease);

impl Belief {
    fn note(&self, what: &str) -> bool {
        // The clock is read first, so that a pause here makes the belief seem shorter, never longer.
        let now = SystemClock::new().monotonic();
        let (until, is_held) = (now + self.0.remaining(), self.0.is_held());
        if is_held || what == "end" {
            let (fence, id, keys) =
                (self.0.fence(), self.0.id(), self.0.keys().collect::<Vec<_>>());
            note(format!(
                "{what} {} {fence} {id} {} {}",
                keys.join(","),
                now.as_micros(),
                until.as_micros()
            ));
        }
        is_held
    }
}

impl Drop for Belief {
    fn drop(&mut self) {
        self.note("end");
    }
}

/// Counts up the checkpoint, mostly for a moment and sometimes for over a TTL.
async fn work(lease: &Lease) {
    let (belief, key, fence) = (Belief(lease.clone()), lease.key(), lease.fence());
    let saved = lease.checkpoint().map(|bytes| String::from_utf8(bytes).unwrap());
    let mut counter: u64 = saved.map_or(0, |text| text.parse().unwrap());
    note(format!("read {key} {fence} {counter}"));
    for _ in 0..if fastrand::u8(..20) == 0 { 60 } else { 2 } {
        if !belief.note("hold") {
            return;
        }
        nap(100).await;
        counter += 1;
        if lease.save_checkpoint(counter.to_string().as_bytes()).await.is_ok() {
            note(format!("saved {key} {fence} {counter}"));
        }
    }
}

async fn perform(tick: Tick, attempts: u32) -> Result<(), &'static str> {
    note(format!("tick {} {} {attempts}", tick.key(), tick.at().as_millisecond()));
    work(&tick).await;
    if fastrand::u8(..4) == 0 { Err("the work failed") } else { Ok(()) }
}

async fn lock(client: &Client) {
    loop {
        let keys = [&["a"][..], &["b"], &["a", "b"], &["c", "b"]][fastrand::usize(..4)];
        if let Ok(lease) =
            client.acquire(keys.to_vec(), Some(TTL), &LeaseOptions::new().ttl(TTL)).await
        {
            work(&lease).await;
            let _ = lease.release().await;
        }
        nap(200).await;
    }
}

async fn pin(ledger: &Ledger) {
    loop {
        let id = [fastrand::u8(..4)];
        if let Ok(Admission::Admitted(pin)) = ledger.admit("gone", &id).await {
            nap(1000).await;
            if let (Ok(record), true) = (ledger.get("gone", &id).await, pin.is_held()) {
                note(format!("pinned {}", record.is_some()));
            }
            let _ = pin.finish().await;
        }
        nap(200).await;
    }
}

async fn sweep(ledger: Ledger, lease: Lease) -> Result<(), &'static str> {
    let (belief, options) = (Belief(lease.clone()), SweepOptions::new().under(&lease));
    let probe = async |target: String| {
        Ok::<_, String>(if target == "gone" { Verdict::Gone } else { Verdict::Unreachable })
    };
    while belief.note("hold") {
        for report in ledger.sweep(&options, probe).await.unwrap_or_default() {
            (0..report.deleted).for_each(|_| note("swept".into()));
        }
        nap(500).await;
    }
    Ok(())
}

pub(crate) async fn run() {
    let client = loop {
        match crate::builder().timeout(Duration::from_secs(1)).connect().await {
            Ok(client) => break client,
            Err(_) => nap(500).await,
        }
    };
    let job = |name, attempts| {
        let options = JobOptions::every(Duration::from_millis(500)).ttl(TTL).attempts(attempts);
        client.job(name, options).unwrap().start(move |tick| perform(tick, attempts))
    };
    let ledger = client.ledger("ledger", LedgerOptions::new().ttl(TTL)).unwrap();
    let (election, swept) =
        (client.election("leader", ElectionOptions::new().ttl(TTL)).unwrap(), ledger.clone());
    let leading = election.start(move |lease| sweep(swept.clone(), lease));
    let _running = [job("once", 1), job("twice", 2), job("paused", 1), leading];
    tokio::join!(lock(&client), pin(&ledger));
}
