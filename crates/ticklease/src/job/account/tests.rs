use serde_json::{Value as Json, json};

use super::*;
use crate::fixtures::{at, claim, entry, s, with};

/// An hourly job that has been accounted for up to 01:00.
fn hourly() -> Json {
    let last = with(claim("01:00:00", 1, Some("success")), "cause", "schedule");
    json!({"format": 1, "schedule": {"every": "1h"}, "cursor": at("01:00:00"), "last": last})
}

fn view(record: Json, now: &str) -> Record {
    View::of(&entry(record), at(now)).unwrap().record
}

/// Each entry's first hour, count and outcome.
fn history(record: &Record) -> String {
    let entries = record.history.kept(20).filter_map(|number| record.history.get(number));
    let text =
        |it: &Logged| format!("{}x{} {}", it.tick().strftime("%-H"), it.count(), it.outcome());
    entries.map(text).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_tick_is_missed_once_it_can_no_longer_be_claimed() {
    for (options, now, expected) in [
        (json!({}), "02:59:59", ""),
        (json!({}), "05:00:00", "2x3 missed"),
        (json!({"late": "10m"}), "02:10:00", ""),
        (json!({"late": "10m"}), "02:10:01", "2x1 missed"),
        (json!({"late": "10m", "catch_up": "2h"}), "04:00:00", ""),
        (json!({"catch_up": "2h"}), "05:00:01", "2x2 missed"),
    ] {
        assert_eq!(
            history(&view(with(hourly(), "options", &options), now)),
            expected,
            "{options} {now}"
        );
    }
}

#[test]
fn a_tick_that_ran_out_of_turn_splits_a_gap() {
    let record = view(with(hourly(), "ahead", [at("04:00:00"), at("05:00:00")]), "08:30:00");
    assert_eq!((history(&record).as_str(), &record.ahead[..]), ("2x2 missed, 6x2 missed", &[][..]));
}

#[test]
fn accounting_in_steps_gives_what_accounting_at_once_does() {
    let record = with(hourly(), "last", claim("03:00:00", 1, None));
    let step = |record, now| with(json!(view(record, now)), "format", 1);
    let stepped =
        ["03:30:00", "05:00:00", "05:00:00", "07:10:00"].into_iter().fold(record.clone(), step);
    assert_eq!(view(stepped, "09:00:00"), view(record.clone(), "09:00:00"));
    assert_eq!(history(&view(record, "09:00:00")), "2x1 unknown, 3x1 lost, 4x5 missed");
}

#[test]
fn a_requested_run_stays_open_when_an_old_replicas_refund_brings_an_earlier_claim_back() {
    let open = with(with(claim("01:30:00", 1, None), "cause", "trigger"), "lease", "2");
    let stored = with(with(hourly(), "open", open), "last", claim("01:00:00", 1, Some("failure")));
    let mut record = Record::of(&entry(stored)).unwrap();
    reconcile(&mut record, None, Some("2"), at("01:31:00"));
    assert_eq!(history(&record), "1x1 failure");
    assert_eq!(record.open.unwrap().lease, "2");
}

#[test]
fn a_run_is_open_while_its_lease_holds_the_key_and_then_lost() {
    let open = with(with(claim("01:30:00", 1, None), "cause", "trigger"), "lease", "2");
    let mut record = Record::of(&entry(with(hourly(), "open", open))).unwrap();
    reconcile(&mut record, None, Some("2"), at("01:40:00"));
    assert!(record.open.is_some());
    reconcile(&mut record, None, Some("3"), at("01:40:00"));
    assert_eq!((history(&record).as_str(), &record.open), ("1x1 lost", &None));
}

#[test]
fn an_old_replicas_run_is_unknown_if_its_next_one_has_replaced_it() {
    let mut record =
        Record::of(&entry(with(hourly(), "last", claim("02:00:00", 1, None)))).unwrap();
    reconcile(&mut record, None, Some(&"1".repeat(32)), at("02:00:01"));
    let next = with(claim("03:00:00", 1, Some("failure")), "lease", "2");
    let record = view(with(with(json!(record), "format", 1), "last", next), "03:10:00");
    assert_eq!(history(&record), "2x1 unknown, 3x1 failure");
}

#[test]
fn an_old_replicas_success_still_says_which_ticks_it_may_have_run_before() {
    let mut record =
        Record::of(&entry(with(hourly(), "last", claim("03:00:00", 1, None)))).unwrap();
    reconcile(&mut record, None, Some(&"1".repeat(32)), at("03:00:01"));
    let stored = with(
        with(json!(record), "format", 1),
        "last",
        with(claim("04:00:00", 1, None), "lease", "2"),
    );
    let record =
        view(with(stored, "last_success", claim("03:00:00", 1, Some("success"))), "04:10:00");
    let success = record.history.get(0).unwrap();
    assert_eq!((success.outcome(), success.unseen_from), ("success", Some(at("01:00:00"))));
}

#[test]
fn the_last_known_tick_and_a_forced_one_are_unknown_after_an_old_replicas_forget() {
    let stored = with(with(hourly(), "last", Json::Null), "ahead", [at("03:00:00")]);
    assert_eq!(history(&view(stored, "05:10:00")), "1x4 unknown");
}

#[test]
fn a_pause_ends_at_its_time() {
    let pause = json!({"by": "a", "at": at("01:00:00"), "until": at("01:30:00")});
    let is_paused = |now| view(with(hourly(), "paused", &pause), now).paused.is_some();
    assert_eq!(["01:29:59", "01:30:00"].map(is_paused), [true, false]);
}

#[test]
fn a_move_to_a_time_that_has_passed_misses_the_tick_that_neither_schedule_has() {
    let after_move = |minute: u64| {
        let View { mut record, rules } = View::of(&entry(hourly()), at("01:55:00")).unwrap();
        let (old, schedule) = (rules.unwrap().0, Schedule::every(s(3600), s(minute * 60)).unwrap());
        Rules { schedule, ..old.clone() }.take_over(
            &mut record,
            Some(&old.schedule),
            at("01:55:00"),
        );
        history(&record)
    };
    assert_eq!([after_move(50), after_move(10)], ["1x1 missed", ""]);
}

#[test]
fn an_old_replica_may_have_tried_the_last_claim_again_however_far_the_cursor_has_gone() {
    let failed = with(claim("01:00:00", 1, Some("failure")), "cause", "schedule");
    let View { mut record, rules } =
        View::of(&entry(with(hourly(), "last", failed)), at("01:25:00")).unwrap();
    let (old, schedule) = (rules.unwrap().0, Schedule::every(s(600), s(0)).unwrap());
    record.set_schedule(schedule.stored());
    Rules { schedule, ..old.clone() }.take_over(&mut record, Some(&old.schedule), at("01:25:00"));

    let stored = with(with(json!(record), "format", 1), "last", claim("02:00:00", 1, None));
    let record = view(stored, "02:05:00");
    assert_eq!(record.last.unwrap().unseen_from, Some(at("01:00:00")));
    assert_eq!(record.passed_from, None);
}

#[test]
fn the_history_begins_earlier_if_an_old_replica_takes_its_first_claim_back() {
    let stored = with(with(hourly(), "cursor", Json::Null), "last", claim("04:00:00", 1, None));
    let stored = with(json!(view(stored, "04:00:01")), "format", 1);
    let earlier = with(claim("01:00:00", 1, Some("success")), "lease", "2");
    let record = view(with(stored, "last", earlier), "04:10:00");
    assert_eq!(history(&record), "4x1 lost, 2x2 unknown, 1x1 success");
}
