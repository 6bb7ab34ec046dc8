//! Each folder here has what a format version stored, on every backend. All of them must open,
//! whole, for ever. Never change one: a new version adds a folder, by running these tests with
//! `TICKLEASE_WRITE_SAMPLES=tests/formats/vN`. A new store adds its files to the newest folder in
//! the same way, with only its own test chosen, and so do new fields.

pub mod missed_ticks;
mod semaphore;

use std::fs;

use ticklease::{LedgerOptions, Timestamp};
use ticklease_core::{Key, Renewal};

use crate::support::{process::checkout, *};

const VERSIONS: [&str; 1] = ["v1"];
const NAMESPACE: &str = "sample é";
const CHECKPOINT: &[u8] = b"page\0\xff";

fn decade() -> JobOptions {
    JobOptions::every(secs(3650 * 86_400)).offset(secs(3600))
}

/// Stores one of everything, and returns the token of a lease that lasts a century.
async fn fill(store: &Store) -> String {
    let client = store.builder().owner("writer").connect().await.unwrap();
    let tick = won(client.job("done", decade()).unwrap().try_tick().await);
    tick.save_checkpoint(CHECKPOINT).await.unwrap();
    tick.release().await.unwrap();
    client.pause("done").await.unwrap();
    let cron = client.job("failed", JobOptions::cron("30 2 * * *").tz("Europe/Paris")).unwrap();
    won(cron.force_tick().await).finish(&Err::<(), _>("it broke")).await.unwrap();

    if store.kind.has(Trait::MultiKey) {
        let ledger = client.ledger("ledger", LedgerOptions::new()).unwrap();
        ledger.put("up", b"\0record").await.unwrap();
        ledger.tombstone("down", b"tombstone").await.unwrap();
        ledger.mark_down("down").await.unwrap();
    }

    let lease = take(&client, store.keys(["a", "b"]), &long().label("label é")).await;
    let keys = store.keys(["k:a", "k:b"].map(|key| Key::new(key).unwrap()));
    let (century, token) =
        (Renewal::new(lease.id(), keys, secs(100 * 365 * 86_400)), lease.detach().unwrap());
    assert_eq!(store.coordinator().await.renew(&[century]).await.unwrap().outcome, [true]);
    client.close().await.unwrap();
    token
}

async fn assert_whole(store: &Store, token: &str) {
    let client = store.client().await;
    let [done, failed] = &client.jobs("").await.unwrap()[..] else { panic!("not two jobs") };
    let (success, failure) =
        (done.last_success.as_ref().unwrap(), failed.last_run.as_ref().unwrap());
    assert_eq!(
        (done.schedule.as_deref(), &*done.paused.as_ref().unwrap().by),
        (Some("every 3650d +1h"), "writer")
    );
    assert_eq!(
        (success.tick.as_second() % (3650 * 86_400), success.attempt, &*success.owner),
        (3600, 1, "writer")
    );
    assert_eq!(failed.schedule.as_deref(), Some("30 2 * * * Europe/Paris"));
    assert_eq!(
        (failure.outcome, failure.error.as_deref(), failure.forced),
        (Outcome::Failure, Some("it broke"), true)
    );
    let job = client.job("done", decade()).unwrap();
    assert_eq!(reason(job.try_tick_at(success.tick).await), SkipReason::Paused);
    job.resume().await.unwrap();
    assert_eq!(reason(job.try_tick_at(success.tick).await), SkipReason::AlreadyRan);
    assert_eq!(take(&client, "done", &long()).await.checkpoint().unwrap(), CHECKPOINT);

    if store.kind.has(Trait::MultiKey) {
        let ledger = client.ledger("ledger", LedgerOptions::new()).unwrap();
        assert!(!ledger.get("up", b"\0record").await.unwrap().unwrap().tombstone);
        assert!(ledger.get("down", b"tombstone").await.unwrap().unwrap().tombstone);
        let marks: Vec<_> =
            ledger.targets().await.unwrap().iter().map(|it| it.down_since.is_some()).collect();
        assert_eq!(marks, [true, false]);
    }

    let holder = client.holders("b").await.unwrap().remove(0);
    assert!(
        (&*holder.owner, &*holder.label) == ("writer", "label é")
            && holder.until > Timestamp::now()
    );
    assert_eq!(
        reason(client.try_acquire(store.keys(["a", "b"])[0], &long()).await),
        SkipReason::Busy
    );
    client.renew(token, None).await.unwrap();
    assert!(client.release(token).await.unwrap());
    assert!(take(&client, "b", &long()).await.fence() > holder.fence);
    store.exercise(&client).await;
    client.close().await.unwrap();
}

on_stores! {
    [Shared]

    async fn what_each_format_version_stored_opens_whole(shared) {
        let kind = shared.kind;
        let empty = || Store { namespace: NAMESPACE.into(), ..Store::empty(kind) };
        if let Some(folder) = std::env::var_os("TICKLEASE_WRITE_SAMPLES") {
            let (store, folder) = (empty(), checkout().join(folder));
            let file = folder.join(kind.name());
            fs::create_dir_all(folder).unwrap();
            fs::write(file.with_extension("token"), fill(&store).await).unwrap();
            kind.dump(&store, &file).await;
        }
        for version in VERSIONS {
            let (store, file) = (empty(), checkout().join("tests/formats").join(version).join(kind.name()));
            kind.restore(&store, &file).await;
            assert_whole(&store, &fs::read_to_string(file.with_extension("token")).unwrap()).await;
        }
    }
}
