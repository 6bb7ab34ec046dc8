//! Nightly billing. Two replicas bill each day's 40 pages, no day twice and none left out, and the
//! service keeps no table for that. On a real store a night is half a second.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use ticklease::{HistoryEntry, Job, Running, TriggerOptions};

use crate::support::{manual::*, *};

const PAGES: usize = 40;
const NIGHT: Duration = ms(500);

fn billing(schedule: JobOptions) -> JobOptions {
    schedule.catch_up(days(7)).attempts(5).checkpoint_per_tick(true).history(400).ttl(PATIENCE)
}

fn quickly() -> JobOptions {
    billing(JobOptions::every(NIGHT)).retry_delay(ms(10))
}

/// What the payment service does when it is asked for a page.
enum Payment {
    Works,
    IsDown,
    /// It answers only once the replica is told to stop.
    Stalls,
}

/// The pages that were charged, by night.
#[derive(Clone)]
struct Bank(Log<(Timestamp, usize)>);

impl Bank {
    async fn bill(
        &self,
        tick: &Tick,
        payment: impl Fn(&Tick, usize) -> Payment,
    ) -> Result<(), String> {
        for page in tick.checkpoint().map_or(0, |saved| saved[0].into())..PAGES {
            match payment(tick, page) {
                Payment::Works => {}
                Payment::IsDown => return Err("the payment service is down".into()),
                Payment::Stalls => tick.wait_stopping().await,
            }
            if tick.is_stopping() {
                tick.hand_over();
                break;
            }
            self.0.push((tick.at(), page));
            tick.save_checkpoint(&[page as u8 + 1]).await.map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    fn start(
        &self,
        job: &Job,
        payment: impl Fn(&Tick, usize) -> Payment + Clone + Send + 'static,
    ) -> Running {
        let bank = self.clone();
        job.start(move |tick| {
            let (bank, payment) = (bank.clone(), payment.clone());
            async move { bank.bill(&tick, payment).await }
        })
    }

    /// Bills the tick that the job has now, and returns it.
    async fn bill_one(&self, job: &Job) -> Timestamp {
        let tick = won(job.try_tick().await);
        tick.finish(&self.bill(&tick, works).await).await.unwrap();
        tick.at()
    }

    async fn until_billed(&self, nights: usize) {
        for pages in 1..=nights * PAGES {
            eventually!(self.0.len() >= pages);
        }
    }

    /// Checks that these are the pages of one night after another, from the first.
    #[track_caller]
    fn assert_in_order(charges: &[(Timestamp, usize)]) {
        let expected = |n: usize| (charges[0].0 + NIGHT * (n / PAGES) as u32, n % PAGES);
        assert_eq!(charges, Vec::from_iter((0..charges.len()).map(expected)));
    }
}

fn works(_: &Tick, _: usize) -> Payment {
    Payment::Works
}

async fn replicas(store: &Store, options: JobOptions) -> (Bank, [Job; 2]) {
    let jobs = store.clients().await.map(|client| client.job("billing", options.clone()).unwrap());
    (Bank(Log::new()), jobs)
}

async fn stop(loops: impl IntoIterator<Item = Running>) {
    futures_util::future::try_join_all(loops.into_iter().map(Running::stop)).await.unwrap();
}

/// Oldest first.
async fn history(job: &Job) -> Vec<HistoryEntry> {
    job.history(400).await.unwrap().into_iter().rev().collect()
}

fn told(entries: &[HistoryEntry]) -> Vec<String> {
    let owner = |entry: &HistoryEntry| entry.owner.clone().unwrap_or_default();
    entries.iter().map(|it| format!("{} #{} {}", owner(it), it.attempt, it.outcome)).collect()
}

on_every_store! {
    async fn after_an_outage_of_three_nights_each_is_billed_once_and_in_order(store) {
        let (bank, jobs) = replicas(&store, quickly()).await;
        bank.bill_one(&jobs[0]).await;
        eventually!(jobs[0].status().await.unwrap().owed > 3);
        let loops = jobs.each_ref().map(|job| bank.start(job, works));
        bank.until_billed(5).await;
        stop(loops).await;
        Bank::assert_in_order(&bank.0.all());
        let is_caught_up = |it: &HistoryEntry| (&*it.cause, &*it.outcome) == ("catch_up", "success");
        assert!(history(&jobs[0]).await[1..4].iter().all(is_caught_up));
    }

    async fn a_deploy_at_page_five_leaves_the_rest_to_the_other_replica(store) {
        let (bank, [winner, other]) = replicas(&store, quickly()).await;
        let leaving = bank.start(&winner, |_, page| if page == 5 { Payment::Stalls } else { Payment::Works });
        eventually!(bank.0.len() == 5);
        let staying = bank.start(&other, works);
        stop([leaving]).await;
        bank.until_billed(2).await;
        stop([staying]).await;
        Bank::assert_in_order(&bank.0.all());
        assert_eq!(told(&history(&other).await[..2]), ["replica-0 #1 handed_over", "replica-1 #1 success"]);
    }

    async fn a_crash_at_page_five_leaves_the_rest_to_a_second_attempt(store) {
        let (bank, [_, other]) = replicas(&store, quickly()).await;
        let doomed = store.builder().owner("doomed").connect().await.unwrap();
        let tick = won(doomed.job("billing", quickly().ttl(secs(5))).unwrap().try_tick().await);
        let until_five = |_: &Tick, page| if page == 5 { Payment::IsDown } else { Payment::Works };
        assert!(bank.bill(&tick, until_five).await.is_err() && tick.let_expire());
        let staying = bank.start(&other, works);
        bank.until_billed(2).await;
        stop([staying]).await;
        Bank::assert_in_order(&bank.0.all());
        assert_eq!(told(&history(&other).await[..2]), ["doomed #1 lost", "replica-1 #2 success"]);
    }

    async fn a_night_succeeds_once_the_payment_service_is_back(store) {
        let (bank, jobs) = replicas(&store, quickly().attempts(6)).await;
        let is_down = |tick: &Tick, page| page >= 5 && tick.attempt() < 5;
        let payment = move |tick: &Tick, page| if is_down(tick, page) { Payment::IsDown } else { Payment::Works };
        let loops = jobs.each_ref().map(|job| bank.start(job, payment));
        bank.until_billed(2).await;
        stop(loops).await;
        Bank::assert_in_order(&bank.0.all());
        let attempts: Vec<_> = history(&jobs[0]).await.iter().map(|it| (it.attempt, it.outcome == "success")).collect();
        assert_eq!(attempts[..5], [(1, false), (2, false), (3, false), (4, false), (5, true)]);
    }

    async fn a_night_that_failed_for_good_is_explained_and_then_billed_by_one_trigger(store) {
        let (bank, jobs) = replicas(&store, quickly().attempts(2)).await;
        let tuesday = bank.bill_one(&jobs[0]).await + NIGHT;
        let (operator, is_fixed) = (store.client().await, Arc::new(AtomicBool::new(false)));
        let loops = jobs.each_ref().map(|job| {
            let is_fixed = is_fixed.clone();
            bank.start(job, move |tick, page| {
                let is_down = (tick.at(), page) == (tuesday, 5) && !is_fixed.load(Ordering::SeqCst);
                if is_down { Payment::IsDown } else { Payment::Works }
            })
        });
        bank.until_billed(3).await;
        let failed = &history(&jobs[0]).await[2];
        assert_eq!((failed.tick, failed.attempt, failed.error.as_deref()), (tuesday, 2, Some("the payment service is down")));

        is_fixed.store(true, Ordering::SeqCst);
        let request = TriggerOptions::new().at(tuesday);
        let id = operator.trigger("billing", &request).await.unwrap().id.unwrap();
        assert_eq!(operator.wait_for_trigger("billing", &id).await, Ok(Outcome::Success));
        let second = operator.trigger("billing", &request).await.unwrap();
        assert_eq!((second.id, &*second.left_out[0].reason), (None, "succeeded"));
        assert!(jobs[0].status().await.unwrap().last_run.unwrap().tick > tuesday);
        stop(loops).await;
        let mut charges = bank.0.all();
        charges.sort_by_key(|(night, _)| *night);
        Bank::assert_in_order(&charges);
    }

    async fn after_an_outage_beyond_the_window_the_missed_nights_are_named(store) {
        let (bank, client) = (Bank(Log::new()), store.client().await);
        let job = client.job("billing", quickly().catch_up(2 * NIGHT)).unwrap();
        let first = bank.bill_one(&job).await + NIGHT;
        eventually!(job.status().await.unwrap().missed >= 3);
        assert_eq!(job.status().await.unwrap().missed_from, Some(first));
        let resumed = bank.bill_one(&job).await;
        let gap = &history(&job).await[1];
        assert_eq!((&*gap.outcome, gap.tick, gap.last_tick + NIGHT), ("missed", first, resumed));
        assert_eq!((first + NIGHT * gap.count as u32, client.metrics().missed_ticks), (resumed, gap.count));
    }
}

#[tokio::test]
async fn a_unit_test_drives_a_month_with_an_outage_and_a_change_of_clocks() {
    let world = Manual::starting("2030-03-14T12:00Z").await;
    let options = billing(nightly().tz("Europe/Paris")).retry_delay(minutes(5));
    let (bank, jobs) = replicas(&world.store, options).await;
    let loops = jobs.each_ref().map(|job| bank.start(job, works));
    world.go_to("2030-03-29T12:00Z").await;
    stop(loops).await;
    world.go_to("2030-04-01T12:00Z").await;
    let _loops = jobs.each_ref().map(|job| bank.start(job, works));
    world.go_to("2030-04-14T12:00Z").await;

    // Paris goes from UTC+1 to UTC+2 in the night of 31 March, the 17th of these.
    let night = |n: u64| jan("2030-03-15T02:00Z") + days(n) - minutes(if n < 16 { 0 } else { 60 });
    let pages = (0..31).flat_map(|n| (0..PAGES).map(move |page| (night(n), page)));
    assert_eq!(bank.0.all(), Vec::from_iter(pages));
    let caught_up = history(&jobs[0]).await.into_iter().filter(|entry| entry.cause == "catch_up");
    assert_eq!(Vec::from_iter(caught_up.map(|entry| entry.tick)), [15, 16, 17].map(night));
}
