//! A job's history and its triggers, on every store. `rules` has the cases that need exact times.

use ticklease::{Job, TriggerOptions};

use crate::support::*;

/// Forces `count` runs, whose attempts number them. Each fails with `error`, if there is one.
async fn force(client: &Client, job: &Job, count: usize, error: Option<&str>) {
    for _ in 0..count {
        won(job.force_tick().await).finish(&error.map_or(Ok(()), Err)).await.unwrap();
        client.flush().await;
    }
}

/// The job, with these options stored. A forced run would leave the stored ones.
async fn keeping(client: &Client, history: u32) -> Job {
    let job = client.job("j", rarely().history(history).run_on_start(true)).unwrap();
    job.trigger(&TriggerOptions::new()).await.unwrap();
    let ran = job.run_owed(async |_| Ok::<_, String>(())).await.unwrap();
    assert!(matches!(ran, Ran::Succeeded(_)));
    client.flush().await;
    job
}

async fn attempts(job: &Job, limit: usize) -> Vec<u32> {
    job.history(limit).await.unwrap().iter().map(|entry| entry.attempt).collect()
}

/// The keys of the entries that have a value.
async fn stored(store: &Store) -> Vec<String> {
    let entries = store.entries().await.into_iter().filter(|entry| entry.value.is_some());
    entries.map(|entry| entry.key.as_str().into()).collect()
}

async fn blocks(store: &Store) -> usize {
    stored(store).await.iter().filter(|key| key.starts_with("h:")).count()
}

on_every_store! {
    async fn a_trigger_reaches_a_loop_and_a_scheduler_and_each_runs_it_once(store) {
        let ([replica, other, operator], runs) = (store.clients().await, Log::new());
        let scheduler = replica.scheduler(2).unwrap();
        scheduler.add(replica.job("scheduled", rarely()).unwrap(), runs.work()).unwrap();
        let _loops = [&replica, &other].map(|it| it.job("looped", rarely()).unwrap().start(runs.work()));
        eventually!(operator.jobs("").await.unwrap().len() == 2);
        let mut requested = Vec::new();
        for name in ["looped", "scheduled", "looped"] {
            let answer = operator.trigger(name, &TriggerOptions::new()).await.unwrap();
            // Well within the minute after which a loop looks by itself.
            let ended = tokio::time::timeout(secs(40), operator.wait_for_trigger(name, answer.id.as_ref().unwrap()));
            assert_eq!(ended.await, Ok(Ok(Outcome::Success)));
            requested.extend(answer.requested);
        }
        assert_eq!(runs.all(), requested);
    }

    async fn the_history_reads_across_its_blocks_and_shrinks_when_it_is_lowered(store) {
        let client = store.client().await;
        let job = keeping(&client, 50).await;
        force(&client, &job, 69, None).await;
        assert_eq!(attempts(&job, 1000).await, Vec::from_iter((21..=70).rev()));
        assert_eq!(attempts(&job, 30).await, Vec::from_iter((41..=70).rev()));
        assert_eq!((attempts(&job, 0).await, client.history("other", 9).await), (vec![], Ok(vec![])));
        assert!((3..=4).contains(&blocks(&store).await));

        let job = keeping(&client, 3).await;
        assert_eq!((attempts(&job, 1000).await, blocks(&store).await), (vec![1, 70, 69], 0));
        let job = keeping(&client, 0).await;
        force(&client, &job, 2, None).await;
        assert_eq!(attempts(&job, 1000).await, [0; 0]);
        assert_eq!(attempts(&keeping(&client, 50).await, 1000).await, [1]);
    }

    async fn long_errors_keep_the_store_bounded_and_delete_job_leaves_nothing(store) {
        let (client, error) = (store.client().await, "é\n".repeat(5000));
        let job = client.job("j", rarely()).unwrap();
        for _ in 0..6 {
            force(&client, &job, 10, Some(&error)).await;
            let record = store.entries().await.into_iter().find(|entry| entry.key.as_str() == "k:j");
            assert!(record.unwrap().value.unwrap().bytes.len() < 12 * 1024);
            assert!(blocks(&store).await <= 3);
        }
        let history = job.history(1000).await.unwrap();
        let is_kept = |text: &String| text.len() > 2000 && error.starts_with(text);
        assert!(history.len() == 20 && history.iter().all(|it| it.error.as_ref().is_some_and(is_kept)));

        job.trigger(&TriggerOptions::new()).await.unwrap();
        client.delete_job("j").await.unwrap();
        // The one key with which all the namespace's loops are woken.
        assert_eq!(stored(&store).await, ["b:"]);
        force(&client, &job, 1, None).await;
        assert_eq!(attempts(&job, 1000).await, [1]);
    }
}
