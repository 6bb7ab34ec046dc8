use super::*;
use crate::fixtures::{at, s};

fn claim(number: u64) -> Claim {
    Claim { tick: at("00:00:00") + s(number), ..Claim::default() }
}

#[test]
fn a_backfill_shares_its_ticks_checkpoint_and_an_extra_run_has_its_own() {
    let requested = |id: &str, extra| Claim { request: Some(id.into()), extra, ..claim(0) };
    let mut saved = TickCheckpoints::default();
    saved.set(&claim(0), Some(b"tick"), 100, |_| true).unwrap();
    saved.set(&requested("a", true), Some(b"extra"), 100, |_| true).unwrap();
    assert_eq!(saved.get(&requested("a", false)).unwrap(), b"tick");
    assert_eq!([claim(1), requested("b", true)].map(|it| saved.get(&it)), [None, None]);
    saved.set(&claim(0), None, 100, |_| true).unwrap();
    assert_eq!(saved.get(&claim(0)), None);
    assert_eq!(saved.get(&requested("a", true)).unwrap(), b"extra");
}

#[test]
fn the_oldest_make_room_but_never_one_whose_tick_may_go_on() {
    // Each takes 4 bytes, so first their number is the limit, and then their size.
    for (room, kept) in [(1000, MOST), (12, 3)] {
        let mut saved = TickCheckpoints::default();
        for number in 0..50 {
            saved.set(&claim(number), Some(b"abc"), room, |tick| tick == claim(0).tick).unwrap();
        }
        let left: Vec<_> = (0..50).filter(|number| saved.get(&claim(*number)).is_some()).collect();
        assert_eq!(left, Vec::from_iter([0].into_iter().chain(51 - kept as u64..50)));
        let error = saved.set(&claim(50), Some(b"abc"), room, |_| true).unwrap_err();
        assert!(error.message().contains("does not fit"), "{error}");
    }
}
