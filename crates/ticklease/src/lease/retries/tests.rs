use super::*;
use crate::{Lease, LeaseOptions, fixtures::s, space::user_key};

/// A first batch of leases on the keys `0`, `1` and so on, which are held while they are kept.
async fn batch(count: usize) -> (Retries, Group, Vec<Lease>) {
    let (client, mut leases) = (crate::connect("memory://", "retries").await.unwrap(), Vec::new());
    for key in 0..count {
        leases.push(client.acquire(key.to_string(), None, &LeaseOptions::new()).await.unwrap());
    }
    let retries = Retries::default();
    let group = retries.group(client.0.keeper.holds());
    (retries, group, leases)
}

fn take_all(retries: &mut Retries) -> Vec<Group> {
    std::iter::from_fn(|| retries.take_due(Duration::MAX)).collect()
}

fn sizes(groups: &[Group]) -> Vec<usize> {
    groups.iter().map(|group| group.waiting().count()).collect()
}

fn has(group: &Group, key: &str) -> bool {
    group.waiting().any(|hold| *hold.key() == user_key(key).unwrap())
}

#[tokio::test]
async fn the_part_that_fails_is_split_until_the_bad_key_is_alone() {
    let (mut retries, mut failed, _leases) = batch(64).await;
    for size in [16, 4, 1] {
        retries.add(&failed, &[], |_| s(0));
        let parts = take_all(&mut retries);
        assert_eq!(sizes(&parts), [size; 4]);
        failed = parts.into_iter().find(|part| has(part, "37")).unwrap();
    }
}

#[tokio::test]
async fn a_new_part_goes_soon_and_a_lone_lease_by_how_often_it_failed() {
    let (mut retries, mut failed, _leases) = batch(2).await;
    for due in [s(10), s(11), s(12)] {
        retries.add(&failed, &[], |failures| s(10 + u64::from(failures)));
        assert_eq!(retries.first_due(), due);
        assert!(retries.take_due(due - s(1)).is_none());
        failed = take_all(&mut retries).remove(0);
    }
}

#[tokio::test]
async fn leases_whose_keys_are_not_named_as_locked_go_again_together_and_first() {
    let (mut retries, group, _leases) = batch(10).await;
    retries.add(&group, &[user_key("3").unwrap()], |_| s(0));
    let parts = take_all(&mut retries);
    assert_eq!(sizes(&parts), [9, 1]);
    assert!(has(&parts[1], "3"));
}

#[tokio::test]
async fn groups_stay_few_in_an_outage_and_split_on_once_the_store_answers() {
    let (mut retries, group, _leases) = batch(256).await;
    retries.add(&group, &[], |_| s(0));
    let fail_a_hundred_times = |retries: &mut Retries| {
        for _ in 0..100 {
            let failed = retries.take_due(s(0)).unwrap();
            retries.add(&failed, &[], |_| s(0));
        }
        retries.groups.len()
    };
    assert_eq!(fail_a_hundred_times(&mut retries), 10);
    retries.note_answer();
    assert_eq!(fail_a_hundred_times(&mut retries), 40);
}

#[tokio::test]
async fn a_lease_that_has_ended_or_was_renewed_meanwhile_is_not_sent_again() {
    let (_, group, leases) = batch(3).await;
    leases[0].release().await.unwrap();
    leases[1].renew().await.unwrap();
    assert_eq!(["0", "1", "2"].map(|key| has(&group, key)), [false, false, true]);
}
