use serde_json::json;

use super::*;
use crate::{
    fixtures::{at, claim, entry, s, with},
    job::account::View,
    record::Claim,
};

/// An hourly job at 10:30, whose tick of 10:00 has succeeded.
fn hourly() -> (Record, Rules, Moment) {
    let last = with(claim("10:00:00", 1, Some("success")), "cause", "schedule");
    let record = json!({
        "format": 1, "schedule": {"every": "1h"}, "cursor": at("10:00:00"),
        "last": last, "last_success": last,
    });
    let View { record, rules } = View::of(&entry(record), at("10:30:00")).unwrap();
    let (rules, moment) = rules.unwrap();
    (record, rules, moment)
}

#[test]
fn times_name_the_ticks_at_or_before_them_and_never_one_that_is_to_come() {
    let (record, rules, _) = hourly();
    let named = |from, until: Option<&str>, now| {
        rules.named_ticks((&record, &[]), at(from), until.map(at), at(now)).ok()
    };
    let ticks = |ticks: &[&str]| Some(ticks.iter().map(|tick| at(tick)).collect::<Vec<_>>());
    assert_eq!(named("08:59:59", None, "10:30:00"), ticks(&["08:00:00"]));
    assert_eq!(
        named("08:30:00", Some("10:00:00"), "10:30:00"),
        ticks(&["08:00:00", "09:00:00", "10:00:00"])
    );
    assert_eq!(named("10:31:00", None, "10:30:00"), ticks(&["10:00:00"]));
    assert_eq!(named("10:31:01", None, "10:30:00"), None);
    assert_eq!(named("11:00:00", None, "10:59:59"), None);
}

#[test]
fn a_tick_is_requested_only_if_the_history_shows_that_it_did_not_succeed() {
    let run = |tick, outcome: &str| Claim {
        tick: at(tick),
        outcome: Some(outcome.into()),
        ..Claim::default()
    };
    let ours = |outcome| Logged::run(&run("05:00:00", outcome));
    let gap = |outcome| Logged::gap([at("04:00:00"), at("06:00:00")], 3, outcome, None);
    let extra = |outcome| Logged::run(&Claim { extra: true, ..run("05:00:00", outcome) });
    let by_old =
        |from| Logged::run(&Claim { unseen_from: Some(at(from)), ..run("07:00:00", "success") });
    let repeated = Logged::run(&Claim { again: true, ..run("05:00:00", "failure") });
    let forced = Claim { trigger: "force".into(), attempt: 2, ..run("05:00:00", "failure") };
    let forced_by_old = Claim { unseen_from: Some(at("05:00:00")), ..forced.clone() };
    let (record, rules, moment) = hourly();
    // Newest first.
    for (history, expected) in [
        (vec![], Some("unknown")),
        (vec![ours("failure")], None),
        (vec![ours("lost")], None),
        (vec![ours("abandoned")], None),
        (vec![gap(MISSED)], None),
        (vec![gap("unknown")], Some("unknown")),
        (vec![ours("a later release's word")], Some("unknown")),
        (vec![ours("success"), gap(MISSED)], Some("succeeded")),
        (vec![ours("failure"), ours("success")], Some("succeeded")),
        (vec![extra("success"), ours("failure")], None),
        (vec![extra("failure")], Some("unknown")),
        (vec![by_old("05:00:00"), ours("failure")], Some("unknown")),
        (vec![by_old("06:00:00"), ours("failure")], None),
        (vec![repeated.clone()], Some("unknown")),
        (vec![repeated.clone(), gap("unknown")], Some("unknown")),
        (vec![repeated, ours("failure")], None),
        (vec![Logged::run(&forced)], Some("unknown")),
        (vec![Logged::run(&forced), ours("failure")], None),
        (vec![Logged::run(&forced_by_old), ours("failure")], Some("unknown")),
    ] {
        let history = rules.known(history);
        let reason =
            |again| rules.reason_against((&record, &history), at("05:00:00"), again, moment);
        assert_eq!((reason(false), reason(true)), (expected, None), "{history:?}");
    }
    assert_eq!(
        rules.reason_against((&record, &[]), at("10:00:00"), false, moment),
        Some("succeeded")
    );
}

#[test]
fn an_unclaimed_tick_can_be_requested_only_while_the_job_is_paused() {
    let (mut record, rules, _) = hourly();
    let moment = Moment::of(&rules.schedule, at("11:10:00")).unwrap();
    let reason =
        |record: &Record| rules.reason_against((record, &[]), at("11:00:00"), false, moment);
    assert_eq!(reason(&record), Some("owed"));
    record.paused = serde_json::from_value(json!({"by": "a", "at": at("10:30:00")})).unwrap();
    assert_eq!(reason(&record), None);
}

#[test]
fn the_ticks_from_before_a_change_of_schedule_are_those_that_the_history_shows() {
    let (mut record, rules, moment) = hourly();
    record.changed = Some(at("08:45:00"));
    let mut gap = Logged::gap([at("05:30:00"), at("07:30:00")], 3, MISSED, None);
    gap.schedule = Some(Schedule::every(s(3600), s(1800)).unwrap().stored().into());
    let success = |tick| {
        Logged::run(&Claim { tick: at(tick), outcome: Some("success".into()), ..Claim::default() })
    };
    let history =
        rules.known(vec![success("09:00:00"), success("06:30:00"), success("08:30:00"), gap]);
    let answer = |from, until| {
        let ticks = rules.named_ticks((&record, &history), at(from), Some(at(until)), moment.now);
        let word = |tick: Timestamp| {
            let reason = rules.reason_against((&record, &history), tick, false, moment);
            format!("{} {}", tick.strftime("%H:%M"), reason.unwrap_or("runs"))
        };
        ticks.unwrap().into_iter().map(word).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(
        answer("05:00:00", "09:00:00"),
        "05:00 unknown, 05:30 runs, 06:30 succeeded, 07:30 runs, 08:30 succeeded, 09:00 succeeded"
    );
    assert_eq!(answer("08:00:00", "08:00:00"), "07:30 runs");
    assert_eq!(answer("08:50:00", "08:50:00"), "08:30 succeeded");
    // A tick of today's schedule is not missed for lying inside another's gap.
    assert_eq!(
        rules.reason_against((&record, &history), at("07:00:00"), false, moment),
        Some("unknown")
    );
}
