//! A replica of a release and one of today's compete for jobs, leases and the lead, and are killed
//! in turn. `tests/programs/witness.rs` is the replica, and the storms' checker reads what it writes.

use std::{collections::BTreeMap, time::Instant};

use tokio::{process::Child, task::block_in_place, time::sleep};

use super::Build;
use crate::{
    faults::history,
    support::{cli::*, *},
};

/// The witness's keys.
const ROLES: [(&str, &[&str]); 3] =
    [("the lead", &["leader"]), ("a lease", &["a", "b", "c"]), ("a job", &["once", "twice"])];

/// It has a folder of its own, so that its history tells which build held what.
struct Replica {
    build: Build,
    shell: Shell,
    process: Child,
}

impl Replica {
    fn start(build: &Build, store: &Store) -> Self {
        let shell = Shell::new(Some(store));
        Self { build: build.clone(), process: Self::spawn(build, &shell), shell }
    }

    fn spawn(build: &Build, shell: &Shell) -> Child {
        shell.program(&build.replica).arg("witness").spawn().unwrap()
    }

    async fn kill(&mut self) {
        assert_eq!(
            self.process.try_wait().unwrap(),
            None,
            "{:?} ended by itself",
            self.build.replica
        );
        self.process.kill().await.unwrap();
    }

    fn restart(&mut self) {
        self.process = Self::spawn(&self.build, &self.shell);
    }

    /// For each key, the fence of its last grant here, and whether the work under it has ended.
    fn grants(&self) -> BTreeMap<String, (u64, bool)> {
        let mut grants = BTreeMap::new();
        for line in self.shell.lines("history") {
            if let [what @ ("hold" | "end"), keys, fence, ..] =
                line.split(' ').collect::<Vec<_>>()[..]
            {
                grants.extend(
                    keys.split(',')
                        .map(|key| (key.into(), (fence.parse().unwrap(), what == "end"))),
                );
            }
        }
        grants
    }

    /// Those of the keys that this one is working under, and was the last of the two to be granted.
    fn held(&self, keys: &[&'static str], other: &Self) -> Vec<(&'static str, u64)> {
        let (ours, theirs) = (self.grants(), other.grants());
        let held = |key: &&'static str| {
            let &(fence, has_ended) = ours.get(*key)?;
            let is_last = theirs.get(*key).is_none_or(|their| their.0 < fence);
            (is_last && !has_ended).then_some((*key, fence))
        };
        keys.iter().filter_map(held).collect()
    }

    fn fence(&self, key: &str) -> u64 {
        self.grants().get(key).map_or(0, |grant| grant.0)
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the last grants of {:?}: {:?}", self.build.replica, self.grants());
        }
    }
}

/// MongoDB can keep a dead client's transaction, and with it the keys, for a minute.
async fn wait_for<T>(what: &str, look: impl Fn() -> Option<T>) -> T {
    let end = Instant::now() + 2 * PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < end, "gave up waiting for {what}");
        sleep(ms(20)).await;
    }
}

/// Kills whichever has the role, and keeps it dead until the other has taken that over. This goes
/// on until each has been the one to take over.
async fn take_turns(replicas: &mut [Replica; 2], role: &str, keys: &[&'static str]) {
    let mut has_taken_over = [false; 2];
    while has_taken_over != [true; 2] {
        let mut order = [0, 1];
        order.sort_by_key(|victim| has_taken_over[1 - victim]);
        let holds = |n: &usize| !replicas[*n].held(keys, &replicas[1 - n]).is_empty();
        let what = format!("a replica to have {role}");
        let victim = wait_for(&what, || order.into_iter().find(holds)).await;
        let heir = 1 - victim;
        replicas[victim].kill().await;
        // There may be none: the work can end just before the signal comes.
        for (key, fence) in replicas[victim].held(keys, &replicas[heir]) {
            let what = format!("{:?} to take over {key:?}", replicas[heir].build.replica);
            wait_for(&what, || (replicas[heir].fence(key) > fence).then_some(())).await;
            has_taken_over[heir] = true;
        }
        replicas[victim].restart();
    }
}

/// `first` sets the store up, and is at work when `second` joins it.
async fn share(store: &Store, first: &Build, second: &Build) {
    let operator = Shell::new(Some(store));
    first.run(&operator, "pause paused --timeout 20s", "").await.success();
    let elder = Replica::start(first, store);
    let is_at_work = || ["leader", "once", "twice"].iter().all(|key| elder.fence(key) > 0);
    wait_for("the first replica to lead and run each job", || is_at_work().then_some(())).await;
    let mut replicas = [elder, Replica::start(second, store)];

    // Before any kill, the first must go on working on a store that the second may have upgraded.
    for n in [1, 0, 1, 0] {
        let last = replicas[1 - n].fence("b");
        wait_for("a lease to change hands", || (replicas[n].fence("b") > last).then_some(())).await;
    }
    for (role, keys) in ROLES {
        take_turns(&mut replicas, role, keys).await;
    }

    let mut lines = Vec::new();
    for replica in &mut replicas {
        replica.kill().await;
        lines.extend(replica.shell.lines("history"));
    }
    let findings = history::check(&lines);
    println!("{:?}: {findings:?}", store.kind);
    assert!(findings.violations.is_empty(), "{findings:?}");
    for counted in ["ticks", "releases", "takeovers", "checkpoints"] {
        assert!(findings.counts.contains_key(counted), "{findings:?}");
    }
}

/// Whoever came first, the store ends up with the schema that today's client installs.
async fn assert_schema_is_todays(shared: &Store) {
    if let Some(schema) = block_in_place(|| shared.kind.installed_schema(shared)) {
        let alone = block_in_place(|| Store::empty(shared.kind));
        Build::today().run(&Shell::new(Some(&alone)), "status --timeout 20s", "").await.success();
        assert_eq!(Some(schema), block_in_place(|| alone.kind.installed_schema(&alone)));
    }
}

on_stores! {
    [Shared, MultiKey, Released]

    async fn todays_replica_joins_a_releases_and_each_takes_over_from_the_other(store) {
        for release in Build::releases() {
            let store = block_in_place(|| Store::empty(store.kind));
            share(&store, &release, &Build::today()).await;
            assert_schema_is_todays(&store).await;
        }
    }

    async fn a_releases_replica_joins_todays_and_each_takes_over_from_the_other(store) {
        for release in Build::releases() {
            let store = block_in_place(|| Store::empty(store.kind));
            share(&store, &Build::today(), &release).await;
            assert_schema_is_todays(&store).await;
        }
    }
}
