use super::*;
use crate::fixtures::s;

#[test]
fn the_deadline_counts_from_the_sending_less_a_margin() {
    let mut term = Term::new(s(100), s(30), None);
    assert_eq!(term.deadline, Duration::from_millis(129_699));
    let sent = term.send(s(110));
    assert_eq!(term.deadline, Duration::from_millis(129_699));
    assert_eq!(term.renewed(sent), Some(s(120)));
    assert_eq!(term.deadline, Duration::from_millis(139_699));
}

#[test]
fn a_shorter_ttl_counts_before_the_store_answers() {
    let mut term = Term::new(s(0), s(100), None);
    term.ttl = s(1);
    term.send(s(5));
    assert!(term.deadline < s(6));
}

#[test]
fn a_longer_ttl_is_not_trusted_while_a_shorter_one_may_arrive() {
    let mut term = Term::new(s(0), s(10), None);
    let short = term.send(s(3));
    term.ttl = s(100);
    let long = term.send(s(4));
    term.renewed(long);
    assert!(term.deadline < s(14));

    term.renewed(short);
    let long = term.send(s(5));
    term.renewed(long);
    assert!(term.deadline > s(100));
}

#[test]
fn the_last_renewal_ends_the_lease_at_max_hold() {
    let mut term = Term::new(s(0), s(30), Some(s(35)));
    let sent = term.send(s(10));
    assert_eq!(sent.ttl, s(25));
    assert_eq!(term.renewed(sent), None);
    assert!(s(34) < term.deadline && term.deadline < s(35));
}

#[test]
fn a_max_hold_under_the_ttl_is_the_whole_term() {
    let term = Term::new(s(100), s(30), Some(s(10)));
    assert_eq!(term.deadline, Duration::from_millis(109_899));
    assert_eq!(term.next_renewal(s(100), s(10)), None);
}

#[test]
fn a_late_answer_to_an_earlier_renewal_does_not_move_the_deadline_back() {
    let mut term = Term::new(s(0), s(30), None);
    let (earlier, later) = (term.send(s(10)), term.send(s(15)));
    term.renewed(later);
    term.renewed(earlier);
    assert_eq!(term.deadline, Duration::from_millis(44_699));
}

#[test]
fn a_renewal_by_hand_goes_on_in_the_background_only_if_it_cannot_be_trusted_in_full() {
    for (was_repeated, next) in [(false, None), (true, Some(s(4)))] {
        let mut term = Term::new(s(0), s(9), None);
        let short = term.send(s(0));
        if was_repeated {
            term.sent_twice();
        }
        term.renewed_by_hand(short);
        term.ttl = s(100);
        let long = term.send(s(1));
        assert_eq!(term.renewed_by_hand(long), next);
        let background = term.send_promised(s(4)).map(|sent| sent.at + sent.ttl);
        assert_eq!(background, was_repeated.then_some(s(101)));
    }
}
