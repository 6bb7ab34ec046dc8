//! A history's older entries leave the job's record in several steps, and any of them can fail.

use ticklease::Job;

use crate::support::{faulty::Fault, manual::*, *};

async fn force(client: &Client, job: &Job) {
    won(job.force_tick().await).release().await.unwrap();
    client.flush().await;
}

async fn attempts(job: &Job) -> Vec<u32> {
    job.history(usize::MAX).await.unwrap().iter().rev().map(|entry| entry.attempt).collect()
}

#[tokio::test(start_paused = true)]
async fn a_step_that_fails_or_loses_its_reply_loses_and_repeats_no_entry() {
    for fault in [Fault::Refuse, Fault::LoseReply] {
        for steps_before in 0..2 {
            let (client, faults) = sim::Sim::starting("03:00:00").faulty().await;
            let job = client.job("j", nightly().history(400)).unwrap();
            for run in 1..=40 {
                if run == 18 {
                    assert_eq!(faults.count("commit"), 0);
                    (0..steps_before).for_each(|_| faults.next("commit", Fault::DelayReply(ms(1))));
                    (0..6).for_each(|_| faults.next("commit", fault.clone()));
                }
                force(&client, &job).await;
                assert_eq!(attempts(&job).await, Vec::from_iter(1..=run));
            }
            assert!(client.metrics().store_errors > 0);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn runs_that_leave_no_other_write_a_turn_lose_no_entry() {
    let (client, faults) = sim::Sim::starting("03:00:00").faulty().await;
    let job = client.job("j", nightly().history(400)).unwrap();
    (0..10_000).for_each(|_| faults.next("commit", Fault::DelayReply(ms(3))));
    for _ in 0..200 {
        won(job.force_tick().await).release().await.unwrap();
        tokio::time::sleep(ms(1)).await;
    }
    assert_eq!(attempts(&job).await, Vec::from_iter(1..=200));
}

#[tokio::test]
async fn a_job_that_is_deleted_between_two_steps_leaves_no_block() {
    let world = Manual::starting("1T03:00").await;
    let (client, faults) = world.store.faulty().await;
    let job = client.job("j", nightly()).unwrap();
    for _ in 0..17 {
        force(&client, &job).await;
    }
    let block = faults.hold("commit");
    let delete = block.meanwhile(world.operator.delete_job("j"));
    tokio::join!(force(&client, &job), delete).1.unwrap();
    assert!(world.store.entries().await.is_empty());
}

#[tokio::test]
async fn a_block_that_lands_after_the_history_has_moved_on_is_deleted() {
    let world = Manual::starting("1T03:00").await;
    let (client, faults) = world.store.faulty().await;
    let (job, others) = (client.job("j", nightly()).unwrap(), world.job(nightly()).await);
    for _ in 0..17 {
        force(&client, &job).await;
    }
    let block = faults.hold("commit");
    let move_on = block.meanwhile(async {
        for _ in 0..60 {
            won(others.force_tick().await).release().await.unwrap();
            tokio::task::yield_now().await;
        }
    });
    tokio::join!(force(&client, &job), move_on);
    let blocks = world.record().await["history"]["blocks"].clone();
    assert_eq!((blocks, world.store.entries().await.len()), (serde_json::json!([2, 4]), 3));
}

#[tokio::test]
async fn runs_that_are_all_lost_are_all_kept_and_the_record_stays_small() {
    let world = Manual::starting("1T03:00").await;
    let job = world.job(nightly().history(400).ttl(secs(5))).await;
    for _ in 0..100 {
        assert!(won(job.force_tick().await).let_expire());
        world.operator.advance(secs(6)).await.unwrap();
    }
    assert_eq!(attempts(&job).await, Vec::from_iter(1..=100));
    assert!(world.record().await["history"]["recent"].as_array().unwrap().len() < 40);
}
