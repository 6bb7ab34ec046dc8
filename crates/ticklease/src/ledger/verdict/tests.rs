use super::*;
use crate::fixtures::{at, s};

/// A probe that began at 12:00, with a retention of an hour.
fn rule(verdict: Verdict) -> DeletionRule {
    DeletionRule { verdict, retention: s(3600), now: at("12:00:00") }
}

fn target(down_since: Option<&str>, empty_since: Option<&str>) -> TargetValue {
    let mut target = TargetValue::default();
    (target.down_since, target.empty_since) = (down_since.map(at), empty_since.map(at));
    target
}

#[test]
fn a_verdict_deletes_what_its_target_does_not_need_and_nothing_that_is_pinned() {
    let verdicts = [
        Verdict::alive(["id"]),
        Verdict::alive(["x"]),
        Verdict::Gone,
        Verdict::Unreachable,
        Verdict::Unknown,
    ];
    // Since when the target is down, whether the record is a tombstone, when it was written, and
    // whether each of the verdicts deletes it.
    let cases = [
        (None, false, "01:00:00", [false, true, true, true, false]),
        (None, true, "01:00:00", [false, true, true, false, false]),
        (Some("11:00:01"), false, "01:00:00", [false, true, true, true, false]),
        (Some("11:00:01"), true, "01:00:00", [false, false, true, false, false]),
        (Some("11:00:00"), false, "01:00:00", [false, true, true, true, true]),
        (Some("11:00:00"), true, "01:00:00", [false, false, true, true, true]),
        (Some("01:00:00"), true, "11:00:01", [false, false, true, false, false]),
    ];
    for case @ (down_since, tombstone, written, expected) in cases {
        let deletes = |pins: serde_json::Value| {
            let record =
                serde_json::json!({ "tombstone": tombstone, "written": at(written), "pins": pins });
            let (target, record) =
                (target(down_since, None), serde_json::from_value(record).unwrap());
            verdicts.clone().map(|verdict| rule(verdict).deletes(&target, b"id", &record))
        };
        assert_eq!(deletes(serde_json::json!([])), expected, "{case:?}");
        assert_eq!(
            deletes(serde_json::json!([{ "id": "1", "anchor": "p:1" }])),
            [false; 5],
            "{case:?}"
        );
    }
}

#[test]
fn a_target_lapses_by_its_mark_and_without_one_by_its_time_without_records() {
    let cases = [
        (None, None, false),
        (Some("11:00:00"), None, true),
        (None, Some("11:00:00"), true),
        (None, Some("11:00:01"), false),
        (Some("11:00:01"), Some("01:00:00"), false),
    ];
    for case @ (down_since, empty_since, lapsed) in cases {
        assert_eq!(
            rule(Verdict::Unknown).has_lapsed(&target(down_since, empty_since)),
            lapsed,
            "{case:?}"
        );
    }
}

#[test]
fn a_mark_made_after_the_probe_began_has_not_lapsed_even_with_no_retention() {
    let rule = DeletionRule { retention: s(0), ..rule(Verdict::Unreachable) };
    let lapsed = ["12:00:00", "12:00:01"].map(|since| rule.has_lapsed(&target(Some(since), None)));
    assert_eq!(lapsed, [true, false]);
}
