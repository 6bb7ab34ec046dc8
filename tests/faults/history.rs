//! Checks the history that `tests/programs/witness.rs` writes. Its lines are:
//!
//! ```text
//! hold KEYS FENCE ID NOW DEADLINE    the lease is believed in; times are the host's, in microseconds
//! end KEYS FENCE ID NOW DEADLINE     no longer, and it is yet to be released
//! read KEY FENCE COUNTER             the checkpoint that came with a grant
//! saved KEY FENCE COUNTER            the store acknowledged this checkpoint
//! tick JOB TIME ATTEMPTS             a tick was granted, of a job with so many attempts
//! pinned FOUND                       whether a record was there while its pin was held
//! swept                              a record was deleted
//! ```

use std::collections::BTreeMap;

#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    /// How often each guarantee was broken.
    pub violations: BTreeMap<&'static str, usize>,
    /// How much there was to check.
    pub counts: BTreeMap<&'static str, usize>,
}

#[derive(Debug, Clone, Copy)]
struct Belief {
    from: u64,
    until: u64,
    fence: u64,
    was_ended: bool,
}

pub fn check(lines: &[String]) -> Findings {
    let mut findings = Findings::default();
    let mut judge = |counted, violation, holds: bool, evidence: &dyn std::fmt::Debug| {
        *findings.counts.entry(counted).or_default() += 1;
        if !holds {
            eprintln!("{violation}: {evidence:?}");
            *findings.violations.entry(violation).or_default() += 1;
        }
    };
    let mut beliefs: BTreeMap<&str, BTreeMap<&str, Belief>> = BTreeMap::new();
    let (mut reads, mut saves, mut ticks) = (Vec::new(), Vec::new(), BTreeMap::new());
    let number = |text: &str| text.parse::<u64>().unwrap();
    for line in lines {
        match line.split(' ').collect::<Vec<_>>()[..] {
            [what @ ("hold" | "end"), keys, fence, id, now, deadline] => {
                let (now, until, fence) = (number(now), number(deadline), number(fence));
                for key in keys.split(',') {
                    let of_key = beliefs.entry(key).or_default();
                    if what == "hold" {
                        let first = Belief { from: now, until, fence, was_ended: false };
                        of_key.entry(id).or_insert(first).until = until;
                    } else if let Some(belief) = of_key.get_mut(id) {
                        // A lease that had ended has no time left, and lasted until its last deadline.
                        belief.was_ended = until > now;
                        belief.until = if belief.was_ended { now } else { belief.until.min(now) };
                    }
                }
            }
            ["read", key, fence, counter] => reads.push((key, number(fence), number(counter))),
            ["saved", key, fence, counter] => saves.push((key, number(fence), number(counter))),
            ["tick", job, at, attempts] => {
                let granted = ticks.entry((job, at)).or_insert(0);
                *granted += 1;
                judge("ticks", "a tick past its attempts", *granted <= number(attempts), line);
                if job == "paused" {
                    judge("ticks", "a paused job ran", false, line);
                }
            }
            ["pinned", found] => judge("pins", "a pinned record deleted", found == "true", line),
            ["swept"] => judge("swept", "", true, line),
            _ => panic!("no such line: {line}"),
        }
    }
    for of_key in beliefs.into_values() {
        let mut in_order: Vec<Belief> = of_key.into_values().collect();
        in_order.sort_by_key(|belief| belief.from);
        for pair in in_order.windows(2) {
            judge("handovers", "two holders at once", pair[0].until <= pair[1].from, &pair);
            let kind = if pair[0].was_ended { "releases" } else { "takeovers" };
            judge(kind, "a fence that did not grow", pair[0].fence < pair[1].fence, &pair);
        }
    }
    // A stale holder's save would have been missed by a later holder.
    for (key, fence, counter) in saves {
        let was_missed =
            reads.iter().any(|read| read.0 == key && read.1 > fence && read.2 < counter);
        judge(
            "checkpoints",
            "a checkpoint lost or saved late",
            !was_missed,
            &(key, fence, counter),
        );
    }
    findings
}

#[test]
fn the_checker_finds_each_kind_of_violation() {
    for (history, violation) in [
        (
            "hold a 1 x 10 30;end a 1 x 20 30;hold a 2 y 21 40;saved a 1 1;read a 2 1;pinned true",
            None,
        ),
        ("hold a 1 x 10 30;hold b,a 2 y 29 40", Some("two holders at once")),
        ("hold a 1 x 10 30;hold a 2 y 21 40;end a 1 x 22 30", Some("two holders at once")),
        ("hold a 2 x 10 30;hold a 2 y 31 40", Some("a fence that did not grow")),
        ("tick j 5 2;tick j 5 2;tick j 5 2", Some("a tick past its attempts")),
        ("tick paused 5 1", Some("a paused job ran")),
        ("read a 2 0;saved a 1 1", Some("a checkpoint lost or saved late")),
        ("pinned false", Some("a pinned record deleted")),
    ] {
        let findings = check(&history.split(';').map(Into::into).collect::<Vec<_>>());
        assert_eq!(
            findings.violations.into_keys().collect::<Vec<_>>(),
            violation.as_slice(),
            "{history}"
        );
    }
}
