//! Each replica deletes a tenant's expired rows on its own ticker.

use std::sync::mpsc;

use crate::support::{faulty::Fault, *};

on_every_store! {
    async fn while_one_replica_runs_another_is_busy_and_runs_nothing(store) {
        let [a, b] = store.clients().await.map(|client| client.job("tenant", rarely()).unwrap());
        let runs = Log::new();
        let ran = a.try_run(|_| b.try_run(runs.work())).await.unwrap();
        assert!(matches!(ran, Ran::Succeeded(Ran::Skipped(skip)) if skip.reason == SkipReason::Busy));
        assert_eq!(runs.len(), 0);
    }

    async fn tenants_and_namespaces_all_run_every_tick(store) {
        let deployments = [store.client().await, connect(&store.url).await.unwrap()];
        let mut held = Vec::new();
        for client in &deployments {
            for tenant in 0..5 {
                held.push(won(client.job(&format!("tenant-{tenant}"), rarely()).unwrap().try_tick().await));
            }
        }
        assert!(held.len() == 10 && held.iter().all(|tick| tick.is_held() && tick.at() == held[0].at()));
    }

    async fn work_runs_inside_the_lease_however_it_ends(store) {
        let [client, observer] = store.clients().await;
        for outcome in [Outcome::Success, Outcome::Failure, Outcome::Abandoned] {
            let (job, ran_inside) = (client.job(outcome.as_str(), rarely()).unwrap(), Log::new());
            let work = async |tick: Tick| {
                ran_inside.push(observer.holders(job.name()).await.unwrap()[0].lease_id == tick.id());
                match outcome {
                    Outcome::Success => Ok(()),
                    Outcome::Failure => Err("failed"),
                    _ => std::future::pending().await,
                }
            };
            tokio::select! {
                ran = job.try_run(work) => assert!(ran.is_ok()),
                () = async { eventually!(outcome == Outcome::Abandoned && ran_inside.len() == 1) } => {}
            }
            eventually!(observer.holders(job.name()).await.unwrap().is_empty());
            assert_eq!((ran_inside.all(), job.status().await.unwrap().last_run.unwrap().outcome), (vec![true], outcome));
        }
    }

    async fn after_a_store_error_nothing_runs_and_the_next_try_recovers(store) {
        let ((client, faults), runs) = (store.faulty().await, Log::new());
        let job = client.job("tenant", rarely()).unwrap();
        faults.always(Some(Fault::Refuse));
        assert_eq!((kind(job.try_run(runs.work()).await), runs.len()), (ErrorKind::Unavailable, 0));
        faults.always(None);
        assert!(matches!(job.try_run(runs.work()).await, Ok(Ran::Succeeded(()))) && runs.len() == 1);
    }

    async fn work_that_ignores_cancellation_makes_stop_time_out_and_keeps_its_key(store) {
        let (client, started) = (store.client().await, Log::new());
        let job = client.job("tenant", rarely().run_on_start(true).grace(ms(100)).ttl(secs(600))).unwrap();
        let (log, (_unblock, blocked)) = (started.clone(), mpsc::channel::<()>());
        let mut blocked = Some(blocked);
        let running = job.start(move |tick| {
            let (log, blocked) = (log.clone(), blocked.take().unwrap());
            tokio::task::spawn_blocking(move || {
                log.push(tick.clone());
                let _ = blocked.recv();
            })
        });
        eventually!(started.len() == 1);
        assert_eq!(kind(running.stop().await), ErrorKind::Timeout);
        assert!(started.all()[0].is_cancelled());
        client.close().await.unwrap();
        assert_eq!(store.client().await.holders("").await.unwrap().len(), 1);
    }

    async fn after_a_clean_stop_nothing_is_left_running(store) {
        let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
        let (before, client, runs) = (tasks(), store.client().await, Log::new());
        let running = client.job("tenant", JobOptions::every(ms(100))).unwrap().start(runs.work());
        eventually!(runs.len() >= 2);
        running.stop().await.unwrap();
        eventually!(client.holders("").await.unwrap().is_empty());
        client.close().await.unwrap();
        eventually!(tasks() == before);
    }
}
