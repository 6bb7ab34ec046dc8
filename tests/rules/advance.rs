//! Time that a test moves.

use ticklease::ElectionOptions;

use crate::support::{manual::*, *};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_loops_and_schedulers_of_all_clients_fire_in_order_before_it_returns() {
    let (world, runs) = (Manual::starting("1T00:00:01").await, Log::new());
    let every_three = |offset| JobOptions::every(minutes(3)).offset(minutes(offset));
    let slow = |runs: &Log<Timestamp>| {
        let runs = runs.clone();
        move |tick: Tick| {
            let runs = runs.clone();
            tokio::task::spawn_blocking(move || runs.push(tick.at()))
        }
    };
    let mut running = Vec::new();
    for client in world.store.clients::<3>().await {
        let scheduler = client.scheduler(1).unwrap();
        for (name, offset) in [("a", 0), ("b", 1)] {
            scheduler.add(client.job(name, every_three(offset)).unwrap(), slow(&runs)).unwrap();
        }
        running.push((scheduler, client.job("c", every_three(2)).unwrap().start(slow(&runs))));
    }
    world.go_to("1T05:00").await;
    runs.assert_every(minutes(1));
    assert_eq!(runs.len(), 300);
}

#[tokio::test]
async fn a_lease_expires_at_its_time_unless_it_is_renewed() {
    let world = Manual::starting("1T00:00").await;
    let [holder, other] = world.store.clients().await;
    let renewed = take(&holder, "renewed", &ttl(secs(30))).await;
    let left = take(&holder, "left", &ttl(secs(30)).auto_renew(false)).await;
    world.go_to("1T00:00:29").await;
    assert_eq!(reason(other.try_acquire("left", &long()).await), SkipReason::Busy);
    world.go_to("1T00:00:31").await;
    assert!(!left.is_held() && take(&other, "left", &long()).await.fence() > left.fence());
    world.go_to("1T01:00").await;
    assert!(renewed.is_held());
    assert_eq!(reason(other.try_acquire("renewed", &long()).await), SkipReason::Busy);
}

#[tokio::test]
async fn a_leader_leads_through_an_advance_and_is_followed_when_it_stops() {
    let (world, leaders) = (Manual::starting("1T00:00").await, Log::new());
    let mut members = Vec::new();
    for (n, client) in world.store.clients::<2>().await.into_iter().enumerate() {
        let leaders = leaders.clone();
        let election = client.election("e", ElectionOptions::new()).unwrap();
        members.push(election.start(move |lease| {
            leaders.push(n);
            async move {
                lease.wait_stopping().await;
                Ok::<_, String>(())
            }
        }));
        world.settle().await;
    }
    world.go_to("1T00:10").await;
    assert_eq!(leaders.all(), [0]);
    members.remove(0).stop().await.unwrap();
    world.go_to("1T00:11").await;
    assert_eq!(leaders.all(), [0, 1]);
}

#[tokio::test]
async fn a_stop_and_a_close_end_though_the_time_stands_still() {
    for closes in [false, true] {
        let (world, started) = (Manual::starting("1T03:00").await, Log::new());
        let (client, log) = (world.store.client().await, started.clone());
        let job = client.job("j", nightly().run_on_start(true).grace(ms(20))).unwrap();
        let running = job.start(move |_| {
            log.push(());
            std::future::pending::<Result<(), String>>()
        });
        eventually!(started.len() == 1);
        if closes { client.close().await } else { running.stop().await }.unwrap();
        world.go_to("2T12:00").await;
        assert_eq!(world.history().await, "1 failure, 2..2 x1 missed");
    }
}

#[tokio::test]
async fn a_try_for_a_tick_that_has_not_come_does_not_wait_for_ever() {
    let world = Manual::starting("1T02:59:59").await;
    let job = world.job(nightly()).await;
    assert_eq!(reason(job.try_tick().await), SkipReason::NotDue);
    assert!(job.try_tick_at(jan("1T03:00")).await.unwrap_err().message().contains("advance"));
}

#[tokio::test]
async fn a_wrong_time_is_refused_and_a_store_with_real_time_cannot_be_advanced() {
    let world = Manual::starting("1T00:00").await;
    let (name, _) = world.store.url.split_once('?').unwrap();
    for (url, cause) in [
        ("memory://?now=tomorrow".into(), "such as 2027"),
        ("memory://?now=2027-01-01T00:00:00".into(), "offset"),
        ("memory://?now=".into(), "now"),
        (format!("{name}?now=2031-01-01T00:00:00Z"), "another time"),
    ] {
        let error = connect(&url).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.message().contains(cause),
            "{error}"
        );
    }
    connect(name).await.unwrap().advance(days(1)).await.unwrap();
    assert_eq!(world.job(nightly()).await.status().await.unwrap().store_time, jan("2T00:00"));
    assert_eq!(
        kind(world.operator.advance(std::time::Duration::MAX).await),
        ErrorKind::InvalidArgument
    );
    assert_eq!(
        kind(connect("memory://").await.unwrap().advance(secs(1)).await),
        ErrorKind::Unsupported
    );
    world.operator.close().await.unwrap();
    assert_eq!(kind(world.operator.advance(secs(1)).await), ErrorKind::Closed);
}

#[tokio::test]
async fn a_time_may_have_an_offset_and_may_lie_at_either_end_of_the_calendar() {
    let client = connect("memory://?now=2030-01-01T04:00:00+01:00").await.unwrap();
    assert_eq!(won(client.job("j", nightly()).unwrap().try_tick().await).at(), jan("1T03:00"));
    for now in ["0001-01-01T00:00:00Z", "1969-12-31T23:59:59Z", "9999-12-30T21:59:00Z"] {
        let client = connect(&format!("memory://?now={now}")).await.unwrap();
        let job = client.job("j", JobOptions::every(secs(1)).catch_up(days(7))).unwrap();
        assert_eq!(won(job.try_tick().await).at(), jan(now));
    }
}
