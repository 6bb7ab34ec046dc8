//! Jobs through the client, on every store. `rules` has the cases that need exact times.

use ticklease::{JobState, SystemClock};
use ticklease_core::{Commit, Key, Read, Write};

use crate::support::{sim::Skewed, *};

on_every_store! {
    async fn five_callers_on_their_own_timers_and_clocks_run_no_tick_twice(store) {
        let (runs, period) = (Log::new(), ms(200));
        let callers = [0, 0, 0, 2, -3600].map(|skew| {
            let (builder, runs) = (store.builder().clock(Skewed(SystemClock::new(), skew)), runs.clone());
            async move {
                let job = builder.connect().await.unwrap().job("cleanup", JobOptions::every(period)).unwrap();
                tokio::time::sleep(period.mul_f64(fastrand::f64())).await;
                let mut timer = tokio::time::interval(period);
                while runs.len() < 30 {
                    timer.tick().await;
                    match job.try_run(runs.work()).await {
                        Err(error) => assert_eq!((store.kind.has(Trait::Clock), error.kind(), skew), (false, ErrorKind::ClockSkew, -3600)),
                        Ok(ran) => assert!(!matches!(ran, Ran::Failed(_))),
                    }
                }
            }
        });
        futures_util::future::join_all(callers).await;
        runs.assert_no_tick_twice();
    }

    async fn a_clock_an_hour_ahead_matters_only_where_the_store_has_none(store) {
        let ahead = store.builder().clock(Skewed(SystemClock::new(), 3600)).connect().await.unwrap();
        let tick = won(ahead.job("j", JobOptions::every(secs(1))).unwrap().try_tick().await);
        tick.release().await.unwrap();
        if store.kind.has(Trait::Clock) {
            return assert!(tick.at() <= Timestamp::now());
        }
        let job = store.client().await.job("j", JobOptions::every(secs(1))).unwrap();
        let error = job.try_tick().await.unwrap_err();
        assert!(error.kind() == ErrorKind::ClockSkew && error.message().contains("forget"), "{error}");
        assert!(error.message().contains(&tick.at().to_string()));
        job.forget().await.unwrap();
        assert!(won(job.try_tick().await).at() <= Timestamp::now());
    }

    async fn skips_come_in_their_order_and_status_tells_the_story(store) {
        let [a, b] = store.clients().await.map(|client| client.job("j", rarely()).unwrap());
        let tick = won(a.try_tick().await);
        assert_eq!(b.status().await.unwrap().state, JobState::Running);
        assert_eq!(reason(b.try_tick().await), SkipReason::Busy);
        b.pause().await.unwrap();
        assert_eq!(reason(b.try_tick().await), SkipReason::Paused);
        tick.save_checkpoint(b"cursor").await.unwrap();
        assert!(tick.finish(&Err::<(), _>("disk full")).await.unwrap());

        let status = b.status().await.unwrap();
        let run = status.last_run.unwrap();
        assert_eq!((status.state, &*status.paused.unwrap().by, status.last_success), (JobState::Paused, "replica-1", None));
        assert_eq!((run.tick, run.outcome, &*run.owner, run.error.as_deref()), (tick.at(), Outcome::Failure, "replica-0", Some("disk full")));
        b.resume().await.unwrap();
        let attempt = b.try_tick().await.unwrap();
        let skip = attempt.skipped().unwrap();
        assert_eq!((skip.reason, skip.next_at), (SkipReason::AlreadyRan, Some(tick.at() + secs(30 * 86_400))));

        b.forget().await.unwrap();
        let again = won(b.try_tick().await);
        assert_eq!((again.at(), again.attempt(), again.checkpoint()), (tick.at(), 1, Some(b"cursor".to_vec())));
        assert!(again.fence() > tick.fence() && again.release().await.unwrap());
        a.pause().await.unwrap();
        a.forget().await.unwrap();
        let status = a.status().await.unwrap();
        assert!(status.last_run.is_none() && status.paused.is_some() && status.last_success.unwrap().tick == tick.at());
    }

    async fn a_tick_that_fails_is_abandoned_or_loses_its_holder_gets_its_attempts(store) {
        let job = store.client().await.job("j", rarely().attempts(4).ttl(secs(3))).unwrap();
        let outcome = async || job.status().await.unwrap().last_run.unwrap().outcome;
        assert!(matches!(job.try_run(|_| async { Err::<(), _>("no") }).await, Ok(Ran::Failed("no"))));
        drop(won(job.try_tick().await));
        eventually!(outcome().await == Outcome::Abandoned);
        won(job.try_tick().await).let_expire();
        eventually!(outcome().await == Outcome::Lost);
        let last = won(job.try_tick().await);
        assert!(last.attempt() == 4 && last.abandon().await.unwrap());
        assert_eq!(reason(job.try_tick().await), SkipReason::AlreadyRan);
    }

    async fn a_plain_lease_excludes_the_job_and_shares_its_checkpoint(store) {
        let client = store.client().await;
        let (job, lease) = (client.job("j", rarely().attempts(2)).unwrap(), take(&client, "j", &long()).await);
        lease.save_checkpoint(b"by hand").await.unwrap();
        assert_eq!(reason(job.try_tick().await), SkipReason::Busy);
        assert_eq!(client.jobs("").await.unwrap(), []);
        lease.release().await.unwrap();

        let tick = won(job.try_tick().await);
        assert_eq!(tick.checkpoint().unwrap(), b"by hand");
        assert!(client.release(&tick.detach().unwrap()).await.unwrap());
        assert_eq!(client.jobs("").await.unwrap()[0].last_run.as_ref().unwrap().outcome, Outcome::Success);
        assert_eq!(reason(job.try_tick().await), SkipReason::AlreadyRan);
        client.delete_job("j").await.unwrap();
        assert_eq!(client.job_status("j").await, Ok(None));
    }

    async fn a_hung_job_is_told_at_max_hold_and_another_takes_over(store) {
        let [a, b] = store.clients().await;
        let hung = a.job("j", rarely().attempts(2).ttl(secs(3)).max_hold(secs(4))).unwrap();
        let first = Log::new();
        let hang = hung.try_run(|tick| {
            first.push(tick.fence());
            std::future::pending::<Result<(), String>>()
        });
        let take_over = async {
            eventually!(first.len() == 1);
            b.job("j", rarely().attempts(2)).unwrap().wait_tick().await.unwrap()
        };
        let (told, successor) = tokio::join!(hang, take_over);
        assert!(told.unwrap_err().message().contains("max_hold"));
        assert!(successor.attempt() == 2 && successor.fence() > first.all()[0]);
    }

    async fn fields_of_a_later_release_survive_every_write(store) {
        let (client, raw, key) = (store.client().await, store.coordinator().await, Key::new("k:j").unwrap());
        let newer = r#"{"format":1,"later":{"a":[1]},"paused":{"by":"x","at":"2030-01-01T00:00:00Z","why":"audit"}}"#;
        raw.commit(&Commit::new(vec![], vec![Write::put(key.clone(), newer)])).await.unwrap();
        let job = client.job("j", rarely()).unwrap();
        let tick = won(job.force_tick().await);
        tick.save_checkpoint(b"x").await.unwrap();
        tick.release().await.unwrap();
        job.pause().await.unwrap();
        job.forget().await.unwrap();
        let stored = raw.read(&Read::Keys(vec![key])).await.unwrap().outcome.remove(0).value.unwrap();
        let json: serde_json::Value = serde_json::from_slice(&stored.bytes).unwrap();
        assert_eq!((&json["later"]["a"][0], &json["paused"]["why"], &json["last_success"]["outcome"]), (&1.into(), &"audit".into(), &"success".into()));
    }
}
