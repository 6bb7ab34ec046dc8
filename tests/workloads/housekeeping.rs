//! One node of a cluster runs long tasks, paging through the data with a cursor.

use ticklease::{Election, ElectionOptions, Running, SystemClock};

use crate::support::{
    faulty::Fault,
    sim::{Sim, Skewed, at},
    *,
};

fn election(client: &Client, label: &str, ttl: std::time::Duration) -> Election {
    client
        .election("housekeeping", ElectionOptions::new().ttl(ttl).label(label).grace(PATIENCE))
        .unwrap()
}

/// Notes when it is dropped, as cancelled work is.
struct Ends(Log<String>, String);

impl Drop for Ends {
    fn drop(&mut self) {
        self.0.push(format!("{} ends", self.1));
    }
}

/// Stands with a task that saves its name as the cursor, and runs until it is asked to stop.
fn stand(election: &Election, name: &str, events: &Log<String>) -> Running {
    let (name, events) = (name.to_owned(), events.clone());
    election.start(move |leader| {
        let ends = Ends(events.clone(), name.clone());
        async move {
            let cursor = String::from_utf8(leader.checkpoint().unwrap_or_default()).unwrap();
            leader.save_checkpoint(ends.1.as_bytes()).await?;
            ends.0.push(format!("{} starts at {cursor:?}", ends.1));
            leader.wait_stopping().await;
            tokio::time::sleep(ms(200)).await;
            leader.ensure_held()?;
            drop(ends);
            Ok::<_, ticklease::Error>(())
        }
    })
}

async fn labels(election: &Election) -> Vec<String> {
    let members = election.members().await.unwrap().into_iter();
    members.map(|member| if member.is_leader { member.label + "*" } else { member.label }).collect()
}

on_every_store! {
    async fn one_of_three_leads_for_four_ttls_whatever_their_clocks_and_a_silent_member_leaves(store) {
        let skewed = async |seconds| store.builder().clock(Skewed(SystemClock::new(), seconds)).connect().await.unwrap();
        let (behind, ahead, (flaky, faults), events) = (skewed(-3600).await, skewed(3600).await, store.faulty().await, Log::new());
        let [a, b, c] = [(&behind, "a"), (&ahead, "b"), (&flaky, "c")].map(|(client, name)| election(client, name, store.within_reach(secs(3))));
        let _a = stand(&a, "a", &events);
        eventually!(a.is_leader());
        let _b = stand(&b, "b", &events);
        eventually!(labels(&a).await == ["a*", "b"]);
        store.let_clock_move().await;
        let _c = stand(&c, "c", &events);
        eventually!(labels(&a).await == ["a*", "b", "c"]);

        faults.always(Some(Fault::Silence));
        eventually!(labels(&b).await == ["a*", "b"]);
        // Two leases, each renewed three times per TTL.
        eventually!(behind.metrics().renewals >= 2 * 3 * 4);
        assert!(a.is_leader() && !b.is_leader() && b.leader().await.unwrap().unwrap().label == "a");
        assert_eq!(events.all(), ["a starts at \"\""]);
        assert_eq!(ahead.holders("").await.unwrap().len(), 1);
    }

    async fn a_shutdown_waits_for_the_task_and_a_successor_does_not_wait_for_the_ttl(store) {
        let ([a, b], events) = (store.clients().await, Log::new());
        let (first, second) = (election(&a, "a", secs(3600)), election(&b, "b", secs(3600)));
        let _first = stand(&first, "a", &events);
        eventually!(events.len() == 1);
        let _second = stand(&second, "b", &events);
        a.close().await.unwrap();
        eventually!(events.len() == 3);
        assert_eq!(events.all(), ["a starts at \"\"", "a ends", "b starts at \"a\""]);
        eventually!(labels(&second).await == ["b*"]);
    }

    #[needs(Fast)]
    async fn with_the_store_silent_the_work_ends_before_a_successor_goes_on_from_the_cursor(store) {
        let ((a, faults), b, events) = (store.faulty().await, store.client().await, Log::new());
        let (first, second) = (election(&a, "a", secs(6)), election(&b, "b", secs(6)));
        let _first = stand(&first, "a", &events);
        eventually!(events.len() == 1);
        let successor = stand(&second, "b", &events);
        faults.always(Some(Fault::Silence));
        eventually!(events.len() == 3);
        assert_eq!(events.all(), ["a starts at \"\"", "a ends", "b starts at \"a\""]);

        faults.always(None);
        successor.stop().await.unwrap();
        eventually!(events.all().last().unwrap() == "a starts at \"b\"");
    }

    async fn a_follower_of_a_stable_leader_only_reads_and_renews_its_own_lease(store) {
        let ((follower, faults), events) = (store.faulty().await, Log::new());
        let _leader = stand(&election(&store.client().await, "a", secs(600)), "a", &events);
        eventually!(events.len() == 1);
        let _follower = stand(&election(&follower, "b", secs(3)), "b", &events);
        eventually!(follower.metrics().renewals >= 2);
        faults.take_calls();
        eventually!(faults.count("read") >= 2 && faults.count("renew") >= 2);
        assert!(faults.take_calls().iter().all(|call| ["read", "renew"].contains(call)));
        assert_eq!(follower.metrics().store_errors, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn after_a_crash_a_successor_leads_at_the_ttl() {
    let (sim, events) = (Sim::starting("00:00:00"), Log::new());
    let (crashing, faults) = sim.faulty().await;
    let _first = stand(&election(&crashing, "a", secs(30)), "a", &events);
    sim.go_to("00:00:01").await;
    faults.always(Some(Fault::Silence));
    let second = election(&sim.client().await, "b", secs(30));
    let _second = stand(&second, "b", &events);
    sim.go_to("00:00:31").await;
    let since = second.leader().await.unwrap().unwrap().since;
    assert!(second.is_leader() && at("00:00:30") <= since && since <= at("00:00:30.05"), "{since}");
}

#[tokio::test(start_paused = true)]
async fn a_leader_whose_work_succeeds_stays_and_one_whose_work_fails_steps_down() {
    let (sim, terms) = (Sim::starting("00:00:00"), Log::new());
    let mut candidates = Vec::new();
    for result in [Err("no"), Ok(())] {
        let terms = terms.clone();
        candidates.push(election(&sim.client().await, "", secs(30)).start(move |_| {
            terms.push(result);
            std::future::ready(result)
        }));
        tokio::time::sleep(ms(1)).await;
    }
    sim.go_to("00:10:00").await;
    assert_eq!(terms.all(), [Err("no"), Ok(())]);
}
