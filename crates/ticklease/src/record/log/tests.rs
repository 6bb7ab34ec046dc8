use super::*;
use crate::fixtures::{at, s};

fn tick(number: u64) -> Timestamp {
    at("00:00:00") + s(60 * number)
}

fn claim(number: u64, outcome: &str, error: Option<String>) -> Claim {
    let claim = Claim { tick: tick(number), attempt: 1, started: tick(number), ..Claim::default() };
    claim.ended(tick(number) + s(1), outcome, error)
}

fn log_of(runs: u64, keep: u32) -> Log {
    let mut log = Log::default();
    (0..runs).for_each(|number| log.push_run(Logged::run(&claim(number, "success", None)), keep));
    log
}

fn push_gap(log: &mut Log, [first, last]: [u64; 2], outcome: &str) {
    let gap = Logged::gap([tick(first), tick(last)], last - first + 1, outcome, None);
    log.push_gap(gap, 20, |before| before + s(60) == tick(first));
}

#[test]
fn an_entry_leaves_out_what_is_usual_and_reads_back_whole() {
    let entry = Logged::run(&claim(0, "success", None));
    let text = serde_json::to_string(&entry).unwrap();
    assert_eq!(text, r#"{"t":1893456000000000,"s":0,"d":1000000,"by":""}"#);
    let read: Logged = serde_json::from_str(&text).unwrap();
    assert_eq!(
        (read.tick(), read.ended(), read.cause(), read.outcome(), read.count()),
        (tick(0), Some(tick(0) + s(1)), "schedule", "success", 1)
    );
}

#[test]
fn a_gap_grows_only_by_one_of_its_kind_that_follows_it() {
    let mut log = Log::default();
    for (ticks, outcome) in
        [([0, 1], MISSED), ([2, 4], MISSED), ([6, 6], MISSED), ([7, 8], "unknown")]
    {
        push_gap(&mut log, ticks, outcome);
    }
    let gaps: Vec<_> = log.recent.iter().map(|gap| (gap.tick(), gap.count())).collect();
    assert_eq!(gaps, [(tick(0), 5), (tick(6), 1), (tick(7), 2)]);
    assert_eq!(log.missed.map(|missed| (missed.first, missed.count)), Some((tick(6), 1)));
}

#[test]
fn each_tick_of_a_gap_is_made_up_for_once_and_an_old_gap_is_forgotten() {
    let mut log = Log::default();
    push_gap(&mut log, [0, 2], MISSED);
    let runs = [
        (1, HANDED_OVER, 3),
        (1, "failure", 2),
        (1, "success", 2),
        (3, "success", 2),
        (0, "lost", 1),
    ];
    for (number, outcome, left) in runs {
        log.push_run(Logged::run(&claim(number, outcome, None)), 20);
        assert_eq!(log.missed.as_ref().unwrap().count, left, "after {number} {outcome}");
    }
    (10..25).for_each(|number| log.push_run(Logged::run(&claim(number, "success", None)), 20));
    assert_eq!(log.missed, None);
}

#[test]
fn full_blocks_leave_the_record_and_noting_that_twice_changes_nothing() {
    assert_eq!(log_of(16, 400).archiving(400), None);
    assert_eq!(log_of(40, 16).archiving(16), None);
    let mut log = log_of(35, 400);
    let work = log.archiving(400).unwrap();
    assert_eq!((&work.entries, &work.unwanted), (&(0..32), &(0..0)));
    log.archived(&Archiving { id: work.id + 1, ..work.clone() });
    assert!(log.get(0).is_some(), "the blocks were those of a deleted job");
    for _ in 0..2 {
        log.archived(&work);
        assert_eq!((log.get(31), log.get(32).map(Logged::tick)), (None, Some(tick(32))));
        assert_eq!([0, 1, 2].map(|block| log.has_block(block)), [true, true, false]);
    }
    assert_eq!(
        [400, 3, 0].map(|keep| log.archiving(keep).map(|it| it.unwanted)),
        [None, Some(0..2), Some(0..2)]
    );
}

#[test]
fn the_record_stays_bounded_though_no_block_can_be_written() {
    let mut log = log_of(500, 10_000);
    assert!(log.recent.len() == MOST_ENTRIES && log.is_overfull());
    for number in 500..600 {
        log.push_run(Logged::run(&claim(number, "failure", Some("\0".repeat(9000)))), 10_000);
    }
    assert!(serde_json::to_string(&log).unwrap().len() < 2 * MOST_BYTES);
    assert_eq!(log.get(599).map(Logged::tick), Some(tick(599)));
}
