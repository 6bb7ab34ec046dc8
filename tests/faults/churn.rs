//! Clients, leases and jobs come and go, and the process does not grow. `CHURN_SECONDS` says for
//! how long.

use std::fs;

use serde_json::json;
use tokio::{
    process::{Child, Command},
    time::timeout,
};

use crate::{
    bindings::{built_c, python},
    support::{cli::*, *},
};

/// How much each may grow. Resident memory moves by whole connections and thread stacks, so it
/// shows only a gross leak, or one outside the heap.
const MEASURES: [(&str, usize); 3] = [("KiB", 768), ("threads", 2), ("descriptors", 8)];

/// The fewest rounds, however slow the machine is. With fewer, the estimate is too noisy.
const ROUNDS: usize = 120;

/// How much the heap may grow in a round, which has many leases. The smallest allocation takes 32.
const BYTES_PER_ROUND: f64 = 64.0;

/// How fast a program's heap grew: over its whole run, and in the half in which it grew less.
/// The bound is on the second, since a heap can take one lasting step of some KiB without a leak.
fn growth(shell: &Shell) -> (f64, f64) {
    let sizes: Vec<f64> = shell.lines("heap").iter().map(|size| size.parse().unwrap()).collect();
    assert!(sizes.len() >= ROUNDS);
    let warm = &sizes[ROUNDS / 8..];
    let (first, second) = warm.split_at(warm.len() / 2);
    (rate_of(warm), rate_of(first).min(rate_of(second)))
}

/// How fast these sizes of the heap grow, in bytes a round.
///
/// The heap jumps by tens of KiB with the connections that happen to be open. Between two rounds
/// with the same ones it has grown by the leak alone, and between others by all sorts of amounts.
/// So the leak is the rate on which the most pairs of rounds agree.
fn rate_of(sizes: &[f64]) -> f64 {
    let rounds: Vec<usize> = (0..sizes.len()).step_by(sizes.len().div_ceil(200)).collect();
    let mut rates = Vec::new();
    for (n, &late) in rounds.iter().enumerate() {
        let rate = |&early: &usize| (sizes[late] - sizes[early]) / (late - early) as f64;
        rates.extend(rounds[..n].iter().map(rate));
    }
    rates.sort_by(f64::total_cmp);
    let agreeing = |first: usize| {
        &rates[first..rates.partition_point(|rate| *rate <= rates[first] + BYTES_PER_ROUND)]
    };
    let most = (0..rates.len()).map(agreeing).max_by_key(|rates| rates.len()).unwrap();
    most[most.len() / 2]
}

fn start(command: &mut Command, seconds: u64) -> Child {
    // The programs ask glibc what is allocated, and blocks in these two caches look in use to it.
    command.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0").env("PYTHONMALLOC", "malloc");
    command.args([seconds.to_string(), ROUNDS.to_string()]).spawn().unwrap()
}

fn measure(pid: u32) -> Option<[usize; 3]> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let field = |name| {
        status
            .lines()
            .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
    };
    Some([
        field("RssAnon:")?,
        field("Threads:")?,
        fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count(),
    ])
}

async fn assert_flat(name: &str, store: &Store, shell: &Shell, command: &mut Command) {
    let seconds: u64 = std::env::var("CHURN_SECONDS").map_or(12, |text| text.parse().unwrap());
    let child = start(command, seconds);
    let (pid, mut samples) = (child.id().unwrap(), Vec::new());
    let sampling = async {
        loop {
            samples.extend(measure(pid));
            tokio::time::sleep(ms(50)).await;
        }
    };
    // The output is read meanwhile, since a long run's warnings would fill the pipe.
    let ended = tokio::select! {
        ended = timeout(secs(seconds) + 10 * PATIENCE, child.wait_with_output()) => ended,
        never = sampling => never,
    };
    let ended = ended.expect("the program hangs").unwrap();
    assert!(ended.status.success(), "{name}: {}", String::from_utf8_lossy(&ended.stderr));
    let ((growth, steady), rounds) = (growth(shell), shell.lines("heap").len());
    let store = format!("{:?}", store.kind);
    let mut counts = json!({ "name": name, "store": store, "rounds": rounds, "growth": growth });
    assert!(steady <= BYTES_PER_ROUND, "{name} grows by {steady} bytes: {:?}", shell.lines("heap"));
    // The first third is the warm-up.
    let thirds: Vec<_> = samples.chunks(samples.len().div_ceil(3)).collect();
    for (n, (unit, slack)) in MEASURES.into_iter().enumerate() {
        let [middle, last] = [thirds[1], thirds[2]].map(|third| {
            let mut values: Vec<usize> = third.iter().map(|sample| sample[n]).collect();
            values.sort_unstable();
            values[values.len() / 2]
        });
        assert!(last <= middle + slack, "{name} grew from {middle} to {last} {unit}");
        counts[unit] = last.into();
    }
    print_counts(counts);
}

async fn churn(store: Store) {
    let _place = BUSY.acquire().await;
    let [rust, c, py] =
        [(); 3].map(|()| Shell::new(Some(&Store { namespace: unique("t"), ..store.clone() })));
    let (mut in_rust, mut in_c, mut in_python) =
        (rust.program(built("replica")), c.program(built_c("churn")), python(&py));
    in_python.arg(process::checkout().join("tests/bindings/churn.py"));
    tokio::join!(
        assert_flat("Rust", &store, &rust, in_rust.arg("churn")),
        assert_flat("C", &store, &c, &mut in_c),
        assert_flat("Python", &store, &py, &mut in_python),
    );
}

#[tokio::test]
async fn a_leak_of_one_byte_for_each_lease_on_postgres_breaks_the_bound() {
    let shell = Shell::new(Some(&Store::named("postgres")));
    let mut leaky = shell.program(built("replica"));
    let child = start(leaky.arg("churn").env("CHURN_LEAKS", "1"), 0);
    let ended = child.wait_with_output().await.unwrap();
    assert!(ended.status.success(), "{ended:?}");
    let (growth, steady) = growth(&shell);
    print_counts(json!({ "planted": growth }));
    assert!(steady > BYTES_PER_ROUND, "{:?}", shell.lines("heap"));
}

mod memory_threads_and_descriptors_stay_flat_on {
    each_store!([Churned] | kind | super::churn(super::Store::shared(kind)).await);
}
