//! A store whose time only the test moves, and the story of its one job, `j`, as short text.

use std::{future::Ready, sync::Arc};

use parking_lot::Mutex;
use serde_json::Value as Json;
use ticklease::{HistoryEntry, Job, JobStatus, TriggerOptions};
use ticklease_core::{Commit, Entry, Key, Page, Read, Write};

use super::*;

pub struct Manual {
    pub store: Store,
    pub operator: Client,
    now: Mutex<Timestamp>,
    runs: Arc<Mutex<Vec<String>>>,
}

/// A day and a time in January 2030 (UTC), such as `2T03:00`, or any whole timestamp.
/// The 1st is a Tuesday.
pub fn jan(text: &str) -> Timestamp {
    text.parse().unwrap_or_else(|_| {
        let (day, time) = text.split_once('T').unwrap();
        format!("2030-01-{day:0>2}T{time}Z").parse().unwrap()
    })
}

/// As [`jan`] reads it, but only the day for a time of 03:00.
pub fn short(time: Timestamp) -> String {
    let text = time.strftime("%-dT%H:%M:%S").to_string();
    let text = text.strip_suffix(":00").unwrap_or(&text);
    text.strip_suffix("T03:00").unwrap_or(text).into()
}

pub fn nightly() -> JobOptions {
    JobOptions::cron("0 3 * * *")
}

pub const fn minutes(count: u64) -> Duration {
    secs(count * 60)
}

pub const fn days(count: u64) -> Duration {
    secs(count * 86_400)
}

/// The nightly ticks from one day to another.
pub fn nights(first: u32, last: u32) -> TriggerOptions {
    TriggerOptions::new().at(jan(&format!("{first}T03:00"))).until(jan(&format!("{last}T03:00")))
}

/// The tick, with its attempt unless that is the first, and its cause unless that is the schedule.
fn run_text(tick: Timestamp, attempt: u32, cause: &str) -> String {
    let attempt = if attempt == 1 { String::new() } else { format!("#{attempt}") };
    format!("{}{attempt} {cause}", short(tick)).replace(" schedule", "")
}

pub fn told(tick: &Tick) -> String {
    run_text(tick.at(), tick.attempt(), tick.cause().as_str())
}

fn entry_text(entry: &HistoryEntry) -> String {
    let what = match entry.attempt {
        0 => format!("{}..{} x{}", short(entry.tick), short(entry.last_tick), entry.count),
        attempt => run_text(entry.tick, attempt, &entry.cause),
    };
    format!("{what} {}", entry.outcome)
}

fn joined(texts: impl Iterator<Item = String>) -> String {
    texts.collect::<Vec<_>>().join(", ")
}

impl Store {
    /// Every entry of the namespace, as the backend has it.
    pub async fn entries(&self) -> Vec<Entry> {
        let all = Read::Page(Page::new("", None, 1000));
        self.coordinator().await.read(&all).await.unwrap().outcome
    }

    pub async fn put(&self, key: &str, value: &Json) {
        let write = Write::put(Key::new(key).unwrap(), value.to_string());
        self.coordinator().await.commit(&Commit::new(vec![], vec![write])).await.unwrap();
    }
}

impl Manual {
    pub async fn starting(time: &str) -> Self {
        let url = format!("{}?now={}", unique("memory://"), jan(time));
        let store = Store::at(Kind::Memory, url);
        let operator = store.builder().owner("operator").connect().await.unwrap();
        Self { store, operator, now: Mutex::new(jan(time)), runs: Arc::default() }
    }

    /// With a job whose tick of the 1st has succeeded, and nothing running.
    pub async fn after_one_night(options: JobOptions) -> (Self, Job) {
        let world = Self::starting("1T03:00").await;
        let job = world.job(options).await;
        won(job.try_tick().await).release().await.unwrap();
        (world, job)
    }

    pub async fn go_to(&self, time: &str) {
        let before = std::mem::replace(&mut *self.now.lock(), jan(time));
        self.operator.advance(jan(time).duration_since(before).try_into().unwrap()).await.unwrap();
    }

    /// Lets the loops do all that they can at this time.
    pub async fn settle(&self) {
        self.operator.advance(Duration::ZERO).await.unwrap();
    }

    /// The job, on a new replica.
    pub async fn job(&self, options: JobOptions) -> Job {
        self.store.client().await.job("j", options).unwrap()
    }

    /// Work that notes its run, and succeeds if `succeeds` says so.
    pub fn work_if<F: Fn(&Tick) -> bool>(
        &self,
        succeeds: F,
    ) -> impl Fn(Tick) -> Ready<Result<(), String>> + use<F> {
        let runs = self.runs.clone();
        move |tick| {
            runs.lock().push(told(&tick));
            std::future::ready(if succeeds(&tick) { Ok(()) } else { Err("it broke".into()) })
        }
    }

    pub fn work(&self) -> impl Fn(Tick) -> Ready<Result<(), String>> + use<> {
        self.work_if((|_| true) as fn(&Tick) -> bool)
    }

    /// The runs that the work has noted since the last call, once the loops have settled.
    pub async fn ran(&self) -> String {
        self.settle().await;
        joined(std::mem::take(&mut *self.runs.lock()).into_iter())
    }

    /// Oldest first.
    pub async fn entries(&self) -> Vec<HistoryEntry> {
        self.operator.history("j", usize::MAX).await.unwrap().into_iter().rev().collect()
    }

    pub async fn history(&self) -> String {
        joined(self.entries().await.iter().map(entry_text))
    }

    /// When each run of the history started.
    pub async fn starts(&self) -> String {
        joined(self.entries().await.iter().filter_map(|entry| entry.started).map(short))
    }

    pub async fn status(&self) -> JobStatus {
        self.operator.job_status("j").await.unwrap().unwrap()
    }

    /// Each tick that is requested, and then each that is left out, with the reason.
    pub async fn trigger(&self, options: TriggerOptions) -> String {
        let answer = self.operator.trigger("j", &options).await.unwrap();
        let left_out = answer.left_out.iter().map(|it| format!("{} {}", short(it.tick), it.reason));
        joined(answer.requested.iter().copied().map(short).chain(left_out))
    }

    /// The job's record, as it is stored.
    pub async fn record(&self) -> Json {
        let entry = self.store.entries().await.into_iter().find(|it| it.key.as_str() == "k:j");
        serde_json::from_slice(&entry.unwrap().value.unwrap().bytes).unwrap()
    }
}

pub async fn fail(tick: Tick) {
    tick.finish(&Err::<(), _>("it broke")).await.unwrap();
}

pub async fn hand_over(tick: Tick) {
    tick.hand_over();
    tick.release().await.unwrap();
}
