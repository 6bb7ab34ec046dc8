//! A rollout. A release's `ticklease run` bills whole nights, beside replicas of today's that
//! catch up, hand over, pace their retries and serve triggers. No night may be billed twice.

use std::{collections::BTreeSet, time::Duration};

use nix::sys::signal::Signal;
use ticklease::{Job, Running, TriggerOptions};

use super::Build;
use crate::support::{cli::*, manual::*, *};

const NIGHT: Duration = secs(1);

/// The pages that today's replicas have charged.
type Charges = Log<(Timestamp, u8)>;

/// A night takes three runs of a page each: one is handed over, one fails and one succeeds.
fn start(jobs: &[Job], charges: &Charges) -> Vec<Running> {
    let start = |job: &Job| {
        let charges = charges.clone();
        job.start(move |tick| {
            let page = tick.checkpoint().map_or(0, |saved| saved[0]);
            charges.push((tick.at(), page));
            async move {
                tick.save_checkpoint(&[page + 1]).await.map_err(|error| error.to_string())?;
                if page == 0 {
                    tick.hand_over();
                }
                if page == 1 { Err("it broke".to_owned()) } else { Ok(()) }
            }
        })
    };
    jobs.iter().map(start).collect()
}

async fn roll_out(store: &Store, release: &Build) {
    let options = JobOptions::every(NIGHT).catch_up(days(1)).attempts(3).retry_delay(ms(10));
    let options = options.checkpoint_per_tick(true).history(1000);
    let jobs = store.clients::<2>().await.map(|it| it.job("billing", options.clone()).unwrap());
    let (shell, charges, job) = (Shell::new(Some(store)), Charges::new(), &jobs[0]);
    let line = "run billing --every 1s --attempts 3 --timeout 20s";
    let start_old = || release.command(&shell, line, "echo $TICKLEASE_TICK >> billed").spawn();
    let runs = async |cause: &str, outcome: &str| {
        let history = job.history(1000).await.unwrap();
        history.iter().filter(|it| (&*it.cause, &*it.outcome) == (cause, outcome)).count()
    };

    // Before the release's replica comes, one night fails for good and a later one succeeds.
    let operator = store.client().await;
    let failing = operator.job("billing", options.clone().attempts(1)).unwrap();
    let tick = won(failing.try_tick().await);
    let first = tick.at();
    fail(tick).await;
    won(failing.try_tick_at(first + NIGHT).await).release().await.unwrap();

    for round in 1..=2 {
        // After an outage, today's replicas are still catching up when the release's joins them.
        eventually!(job.status().await.unwrap().owed > 3);
        let (caught_up, billed) = (runs("catch_up", "success").await, shell.lines("billed").len());
        let mut loops = start(&jobs, &charges);
        eventually!(runs("catch_up", "success").await > caught_up);
        let old = start_old().unwrap();
        let handed_over = runs("schedule", "handed_over").await;
        for running in loops.drain(..) {
            running.stop().await.unwrap();
        }
        eventually!(shell.lines("billed").len() > billed);

        loops = start(&jobs, &charges);
        eventually!(runs("schedule", "handed_over").await > handed_over);
        let now = job.status().await.unwrap().store_time;
        job.trigger(&TriggerOptions::new().at(first).until(now)).await.unwrap();
        job.trigger(&TriggerOptions::new()).await.unwrap();
        eventually!(job.status().await.unwrap().requested == 0);
        assert!(runs("trigger", "success").await > round);
        for running in loops {
            running.stop().await.unwrap();
        }
        // Between two of its runs, or it would leave a night unfinished that it has billed.
        let between_runs = operator.acquire("billing", Some(PATIENCE), &long()).await.unwrap();
        signal(&old, Signal::SIGTERM);
        finish(old).await;
        between_runs.release().await.unwrap();
    }

    let by_old = shell.lines("billed").into_iter().map(|night| night.parse().unwrap());
    let by_old = by_old.flat_map(|night| [0, 1, 2].map(|page| (night, page)));
    let mut seen = BTreeSet::new();
    let twice = Vec::from_iter(by_old.chain(charges.all()).filter(|charge| !seen.insert(*charge)));
    assert_eq!(twice, [], "{:#?}", job.history(1000).await);
    assert!(seen.contains(&(first, 2)) && seen.iter().all(|(_, page)| *page <= 2), "{seen:?}");
}

on_stores! {
    [Shared, Released]

    async fn no_night_is_billed_twice_during_a_rollout(store) {
        for release in Build::releases() {
            roll_out(&Store::shared(store.kind), &release).await;
        }
    }
}
