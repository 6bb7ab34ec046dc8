use SkipReason::{AlreadyRan, Busy, NotDue, Paused};
use serde_json::{Value as Json, json};

use self::Expected::*;
use super::*;
use crate::{
    Schedule,
    fixtures::{at, claim, s, with},
    job::rules::Early,
    record::Policy,
};

const LOOP: Want = Want::Loop { waited: Duration::ZERO, has_looked: false };

/// A [`Decision`], with only the tick and the attempt of a claim.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Expected {
    Claim { tick: Timestamp, attempt: u32 },
    Wait(Timestamp),
    Skip(SkipReason),
}

/// The defaults, with a period in seconds.
fn every(period: u64) -> Rules {
    let schedule = Schedule::every(s(period), Duration::ZERO).unwrap();
    Rules { schedule, early: Early::default(), policy: Policy::default(), run_on_start: false }
}

impl Rules {
    fn with(mut self, change: impl FnOnce(&mut Policy)) -> Self {
        change(&mut self.policy);
        self
    }
}

fn hourly(attempts: u32) -> Rules {
    every(3600).with(|it| it.attempts = attempts)
}

fn started(since: &str) -> Json {
    json!({ "schedule": { "every": "1h" }, "since": at(since) })
}

fn last(tick: &str, attempt: u32, outcome: Option<&str>) -> Json {
    with(started("00:00:00"), "last", claim(tick, attempt, outcome))
}

fn succeeded(tick: &str) -> Json {
    last(tick, 1, Some("success"))
}

fn failed(tick: &str, attempt: u32) -> Json {
    last(tick, attempt, Some("failure"))
}

fn paused(record: Json) -> Json {
    with(record, "paused", json!({ "by": "a", "at": at("00:00:00") }))
}

fn claims(tick: &str, attempt: u32) -> Expected {
    Claim { tick: at(tick), attempt }
}

/// The record is taken to have the schedule of `rules`, if it has any.
fn decide(rules: &Rules, record: &Json, held: bool, want: Want, now: &str) -> Result<Expected> {
    let mut record: Record = serde_json::from_value(record.clone()).unwrap();
    record.schedule = record.schedule.map(|_| rules.schedule.stored());
    let moment = Moment::of(&rules.schedule, at(now)).unwrap();
    Ok(match rules.plan(&mut record, held.then_some("other"), (want, false), moment)?.decision {
        Decision::Claim(Due { tick, attempt, .. }) => Claim { tick, attempt },
        Decision::Wait(time) => Wait(time),
        Decision::Skip(reason) => Skip(reason),
    })
}

/// Each case is a record, the time and the decision, while the key is free.
#[track_caller]
fn check(rules: &Rules, want: Want, cases: &[(Json, &str, Expected)]) {
    for (record, now, expected) in cases {
        let decision = decide(rules, record, false, want, now);
        assert_eq!(decision, Ok(*expected), "{want:?} at {now} with {record}");
    }
}

/// Every way to ask for the tick of 10:00 that heeds the record.
fn wants() -> [Want; 4] {
    [Want::Nearest, Want::From(at("10:00:00")), Want::At(at("10:00:00")), LOOP]
}

#[test]
fn the_current_tick_is_granted_once_however_its_run_ended() {
    let cases = [
        (succeeded("09:00:00"), "10:00:00", claims("10:00:00", 1)),
        (succeeded("03:00:00"), "10:30:00", claims("10:00:00", 1)),
        (failed("09:00:00", 1), "10:30:00", claims("10:00:00", 1)),
        (succeeded("10:00:00"), "10:30:00", Skip(AlreadyRan)),
        (failed("10:00:00", 1), "10:30:00", Skip(AlreadyRan)),
        (last("10:00:00", 1, None), "10:30:00", Skip(AlreadyRan)),
        // A replica with another schedule has claimed a later tick.
        (failed("10:15:00", 1), "10:30:00", Skip(AlreadyRan)),
    ];
    wants().into_iter().for_each(|want| check(&hourly(1), want, &cases));
}

#[test]
fn a_tick_that_did_not_succeed_is_granted_again_while_attempts_are_left() {
    let cases = [
        (failed("10:00:00", 1), "10:30:00", claims("10:00:00", 2)),
        (last("10:00:00", 1, None), "10:30:00", claims("10:00:00", 2)),
        (last("10:00:00", 2, Some("abandoned")), "10:30:00", claims("10:00:00", 3)),
        (failed("10:00:00", 3), "10:30:00", Skip(AlreadyRan)),
        (succeeded("10:00:00"), "10:30:00", Skip(AlreadyRan)),
        (failed("09:00:00", 2), "10:30:00", claims("10:00:00", 1)),
        (failed("10:15:00", 1), "10:30:00", Skip(AlreadyRan)),
    ];
    wants().into_iter().for_each(|want| check(&hourly(3), want, &cases));
}

#[test]
fn a_tick_cannot_be_claimed_or_retried_after_late() {
    let cases = [
        (succeeded("09:00:00"), "10:10:00", claims("10:00:00", 1)),
        (succeeded("09:00:00"), "10:10:00.001", Skip(NotDue)),
        (failed("10:00:00", 1), "10:10:00", claims("10:00:00", 2)),
        (failed("10:00:00", 1), "10:10:00.001", Skip(AlreadyRan)),
    ];
    let rules = hourly(3).with(|it| it.late = Some(s(600)));
    wants().into_iter().for_each(|want| check(&rules, want, &cases));
}

#[test]
fn a_pause_is_named_before_a_holder_and_a_holder_before_the_record() {
    let cases = [
        (paused(succeeded("09:00:00")), false, Paused),
        (paused(succeeded("10:00:00")), true, Paused),
        (succeeded("09:00:00"), true, Busy),
        (succeeded("10:00:00"), true, Busy),
    ];
    for want in wants() {
        for (record, held, reason) in &cases {
            let decision = decide(&hourly(1), record, *held, want, "10:30:00");
            assert_eq!(decision, Ok(Skip(*reason)), "{want:?} with {record}");
        }
    }
}

#[test]
fn a_new_loop_notes_when_it_began_to_wait_and_takes_only_later_ticks() {
    let cases = [
        (json!({}), "10:00:29", claims("10:00:00", 1)),
        (json!({}), "10:00:30", Skip(NotDue)),
        (started("09:59:40"), "10:00:10", claims("10:00:00", 1)),
        (started("10:00:00"), "10:00:10", Skip(NotDue)),
        (started("10:00:05"), "10:00:10", Skip(NotDue)),
        (with(succeeded("09:00:00"), "since", at("10:00:05")), "10:00:10", claims("10:00:00", 1)),
    ];
    check(&hourly(1), Want::Loop { waited: s(30), has_looked: false }, &cases);
}

#[test]
fn run_on_start_takes_the_tick_before_the_first_start() {
    let cases = [json!({}), started("10:20:00")].map(|it| (it, "10:30:00", claims("10:00:00", 1)));
    check(&Rules { run_on_start: true, ..hourly(1) }, LOOP, &cases);
}

#[test]
fn a_try_takes_a_new_jobs_tick_unless_a_loop_started_after_it() {
    let cases = [
        (json!({}), "10:30:00", claims("10:00:00", 1)),
        (started("10:20:00"), "10:30:00", Skip(NotDue)),
    ];
    check(&hourly(1), Want::Nearest, &cases);
}

#[test]
fn a_loops_wait_after_a_failure_doubles_up_to_a_minute_or_a_tenth_of_the_period() {
    let cases = [
        (failed("10:00:00", 1), "10:00:01", Wait(at("10:00:02"))),
        (failed("10:00:00", 1), "10:00:02", claims("10:00:00", 2)),
        (failed("10:00:00", 3), "10:00:01", Wait(at("10:00:05"))),
        (failed("10:00:00", 50), "10:00:01", Wait(at("10:01:01"))),
        // A holder that died recorded no end, and its lease's expiry was the wait.
        (last("10:00:00", 1, None), "10:00:00", claims("10:00:00", 2)),
    ];
    check(&hourly(99), LOOP, &cases);
    let cases = [(failed("10:00:00", 50), "10:00:01", Wait(at("10:00:07")))];
    check(&every(60).with(|it| it.attempts = 99), LOOP, &cases);
    check(
        &hourly(99),
        Want::Nearest,
        &[(failed("10:00:00", 3), "10:00:01", claims("10:00:00", 4))],
    );
}

#[test]
fn a_try_waits_for_the_coming_tick_once_it_is_within_early() {
    let cases = [
        (succeeded("10:00:00"), "10:59:54.999", Skip(AlreadyRan)),
        (succeeded("10:00:00"), "10:59:55", Wait(at("11:00:00"))),
        (succeeded("09:00:00"), "10:59:55", Wait(at("11:00:00"))),
        (paused(succeeded("10:00:00")), "10:59:55", Skip(Paused)),
    ];
    check(&hourly(1), Want::Nearest, &cases);
    let cases = [
        (succeeded("10:00:00"), "10:00:08.999", Skip(AlreadyRan)),
        (succeeded("10:00:00"), "10:00:09", Wait(at("10:00:10"))),
    ];
    check(&every(10), Want::Nearest, &cases);
}

#[test]
fn with_a_short_period_an_unclaimed_tick_comes_before_the_coming_one() {
    let cases = [
        (succeeded("09:59:00"), "10:00:59", claims("10:00:00", 1)),
        (json!({}), "10:00:59", Wait(at("10:01:00"))),
        (failed("10:00:00", 1), "10:00:59", Wait(at("10:01:00"))),
    ];
    check(&every(60).with(|it| it.attempts = 2), Want::Nearest, &cases);
}

#[test]
fn a_try_that_has_waited_does_not_wait_for_a_further_tick() {
    let cases = [
        (succeeded("09:00:00"), "09:59:59.999", Wait(at("10:00:00"))),
        (succeeded("09:00:00"), "10:59:59", claims("10:00:00", 1)),
    ];
    check(&hourly(1), Want::From(at("10:00:00")), &cases);
}

#[test]
fn a_named_tick_is_awaited_for_a_minute_and_superseded_by_the_next() {
    let (rules, want) = (hourly(3), Want::At(at("10:20:00")));
    let cases = [
        (succeeded("09:00:00"), "09:59:00", Wait(at("10:00:00"))),
        (paused(succeeded("09:00:00")), "09:59:00", Skip(Paused)),
        (succeeded("09:00:00"), "10:59:59", claims("10:00:00", 1)),
        (succeeded("09:00:00"), "11:00:00", Skip(NotDue)),
        (failed("10:00:00", 1), "11:00:00", Skip(AlreadyRan)),
    ];
    check(&rules, want, &cases);
    let too_early = decide(&rules, &succeeded("09:00:00"), false, want, "09:58:59.999");
    assert_eq!(too_early.unwrap_err().kind(), ErrorKind::ClockSkew);
}

#[test]
fn only_a_holder_stops_a_forced_run() {
    let rules = hourly(1).with(|it| it.late = Some(s(1)));
    let cases = [
        (json!({}), "10:30:00", claims("10:00:00", 1)),
        (paused(succeeded("09:00:00")), "10:30:00", claims("10:00:00", 1)),
        (succeeded("10:00:00"), "10:30:00", claims("10:00:00", 2)),
        (succeeded("10:15:00"), "10:30:00", claims("10:15:00", 2)),
        (failed("10:00:00", u32::MAX), "10:30:00", claims("10:00:00", u32::MAX)),
    ];
    check(&rules, Want::Force, &cases);
    assert_eq!(decide(&rules, &json!({}), true, Want::Force, "10:30:00"), Ok(Skip(Busy)));
}

#[test]
fn a_failed_forced_run_is_retried_only_if_its_tick_had_not_succeeded() {
    let after_success = |tick, trigger| {
        let last = with(claim("10:00:00", 2, Some("failure")), "trigger", trigger);
        with(
            with(started("00:00:00"), "last", last),
            "last_success",
            claim(tick, 1, Some("success")),
        )
    };
    let cases = [
        (after_success("10:00:00", "force"), "10:30:00", Skip(AlreadyRan)),
        (after_success("09:00:00", "force"), "10:30:00", claims("10:00:00", 3)),
        // The job was forgotten after its success.
        (after_success("10:00:00", "loop"), "10:30:00", claims("10:00:00", 3)),
    ];
    check(&hourly(3), LOOP, &cases);
}

#[test]
fn a_record_over_a_minute_ahead_of_the_store_is_clock_skew() {
    for (record, named) in
        [(succeeded("10:31:00"), "last tick"), (started("10:31:00"), "first start")]
    {
        for want in wants().into_iter().chain([Want::Force]) {
            assert!(decide(&hourly(1), &record, false, want, "10:30:00").is_ok());
            let error = decide(&hourly(1), &record, false, want, "10:29:59.999").unwrap_err();
            assert_eq!(error.kind(), ErrorKind::ClockSkew);
            assert!(error.message().contains(named), "{error}");
        }
    }
}
