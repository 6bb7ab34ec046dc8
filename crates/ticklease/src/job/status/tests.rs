use serde_json::{Value as Json, json};
use ticklease_core::Fence;

use super::*;
use crate::fixtures::{at, claim, entry, with};

fn job(schedule: Json) -> Json {
    json!({ "format": 1, "schedule": schedule })
}

/// A job that ran its tick of 10:00.
fn ran(schedule: Json, trigger: &str) -> Json {
    with(job(schedule), "last", with(claim("10:00:00", 1, Some("success")), "trigger", trigger))
}

fn every(period: &str) -> Json {
    json!({ "every": period })
}

#[test]
fn a_job_is_overdue_once_a_replica_should_have_come_for_its_first_unclaimed_tick() {
    let cron = json!({ "cron": "@hourly", "tz": "UTC" });
    // The record, the tick that is missed, and the last time at which the job is idle.
    let cases = [
        (ran(every("1h"), "loop"), "11:00:00", "11:01:05"),
        (ran(every("10s"), "loop"), "10:00:10", "10:00:25"),
        (ran(every("1h"), "call"), "11:00:00", "12:00:05"),
        (ran(cron, "call"), "11:00:00", "11:01:05"),
        (with(job(every("1h")), "since", at("10:30:00")), "11:00:00", "11:01:05"),
        (job(every("1h")), "11:00:00", "11:01:05"),
    ];
    for (record, tick, idle_until) in cases {
        let shown = |after| {
            let status = JobStatus::of(&entry(&record), at(idle_until) + after);
            (status.state, status.overdue_since)
        };
        assert_eq!(shown(Duration::ZERO), (JobState::Idle, None), "{record}");
        assert_eq!(
            shown(Duration::from_millis(1)),
            (JobState::Overdue, Some(at(tick))),
            "{record}"
        );
    }
}

#[test]
fn a_paused_job_is_not_overdue() {
    let pause = json!({ "by": "a", "at": at("10:30:00") });
    let status =
        JobStatus::of(&entry(with(ran(every("1h"), "loop"), "paused", pause)), at("20:00:00"));
    assert_eq!((status.state, status.overdue_since), (JobState::Paused, None));
}

#[test]
fn a_job_that_no_replica_can_run_is_overdue_and_says_why() {
    let cases = [
        (entry("{"), "damaged"),
        (entry(json!({ "format": 2 })), "upgrade"),
        (entry(ran(every("1h"), "loop")), "ahead of the store"),
    ];
    for (entry, cause) in cases {
        let status = JobStatus::of(&entry, at("09:00:00"));
        assert_eq!(status.state, JobState::Overdue);
        assert!(status.problem.unwrap().contains(cause));
    }
}

#[test]
fn a_run_with_no_outcome_is_running_only_while_its_own_lease_holds_the_key() {
    let holder = |digit: &str| Holder {
        key: "job".into(),
        lease_id: digit.repeat(32).parse().unwrap(),
        owner: "a".into(),
        label: String::new(),
        fence: Fence::new(1).unwrap(),
        since: at("10:00:00"),
        until: at("10:00:30"),
        revoked: false,
    };
    let cases = [
        (None, Some(holder("1")), Outcome::Running, "running"),
        (None, Some(holder("2")), Outcome::Lost, "lost"),
        (None, None, Outcome::Lost, "lost"),
        (Some("failure"), Some(holder("1")), Outcome::Failure, "failure"),
        (Some("a_later_word"), None, Outcome::Unknown, "a_later_word"),
    ];
    for (recorded, holder, outcome, name) in cases {
        let claim = serde_json::from_value(claim("10:00:00", 1, recorded)).unwrap();
        let run = Run::of(&claim, holder.as_ref());
        assert_eq!((run.outcome, &*run.outcome_name), (outcome, name));
    }
}

#[test]
fn a_job_is_overdue_if_no_replica_takes_over_a_tick_that_was_handed_over() {
    let record = with(job(every("1h")), "last", claim("10:00:00", 1, Some("handed_over")));
    let overdue_since = |now| JobStatus::of(&entry(&record), at(now)).overdue_since;
    assert_eq!(["10:01:06", "10:01:07"].map(overdue_since), [None, Some(at("10:00:00"))]);
}
