//! Clients, leases and jobs come and go, and the process does not grow. `CHURN_SECONDS` says for
//! how long.

use std::fs;

use tokio::process::Command;

use crate::{
    bindings::{built_c, python},
    support::{cli::*, *},
};

const MEASURES: [(&str, usize); 3] = [("KiB", 3072), ("threads", 2), ("descriptors", 8)];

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

async fn assert_flat(name: &str, store: &Store, command: &mut Command) {
    let seconds: u64 = std::env::var("CHURN_SECONDS").map_or(12, |text| text.parse().unwrap());
    let mut child = command.arg(seconds.to_string()).spawn().unwrap();
    let (pid, mut samples) = (child.id().unwrap(), Vec::new());
    while child.try_wait().unwrap().is_none() {
        samples.extend(measure(pid));
        tokio::time::sleep(ms(50)).await;
    }
    finish(child).await.success();
    // The first third is the warm-up.
    let thirds: Vec<_> = samples.chunks(samples.len().div_ceil(3)).collect();
    for (n, (unit, slack)) in MEASURES.into_iter().enumerate() {
        let [middle, last] = [thirds[1], thirds[2]].map(|third| {
            let mut values: Vec<usize> = third.iter().map(|sample| sample[n]).collect();
            values.sort_unstable();
            values[values.len() / 2]
        });
        println!("{name} on {:?}, {seconds} s: {middle} then {last} {unit}", store.kind);
        assert!(last <= middle + slack, "{name} grew from {middle} to {last} {unit}");
    }
}

async fn churn(store: Store) {
    let _place = BUSY.acquire().await;
    let [rust, c, py] =
        [(); 3].map(|()| Shell::new(Some(&Store { namespace: unique("t"), ..store.clone() })));
    let (mut rust, mut c, mut py) =
        (rust.program(built("replica")), c.program(built_c("churn")), python(&py));
    tokio::join!(
        assert_flat("Rust", &store, rust.arg("churn")),
        assert_flat("C", &store, &mut c),
        assert_flat("Python", &store, py.arg(process::checkout().join("tests/bindings/churn.py"))),
    );
}

mod memory_threads_and_descriptors_stay_flat_on {
    use super::*;

    #[tokio::test]
    async fn postgres() {
        churn(Store::named("postgres")).await;
    }

    #[tokio::test]
    async fn etcd() {
        churn(Store::named("etcd")).await;
    }
}
