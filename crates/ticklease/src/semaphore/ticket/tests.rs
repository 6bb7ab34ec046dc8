use super::*;

fn holders(queue: &[(u32, u32)]) -> usize {
    admitted(queue.iter().map(|&(take, permits)| Load { take, permits }))
}

#[test]
fn a_small_ticket_does_not_pass_a_large_one_that_waits() {
    assert_eq!(holders(&[(1, 3), (3, 3), (1, 3)]), 1);
    assert_eq!(holders(&[(1, 3), (2, 3), (1, 3)]), 2);
}

#[test]
fn the_lowest_count_holds_while_its_ticket_lives() {
    assert_eq!(holders(&[(1, 2), (1, 5), (1, 5)]), 2);
    assert_eq!(holders(&[(1, 5), (1, 5), (1, 2)]), 2);
    assert_eq!(holders(&[(1, 5), (1, 5), (1, 5)]), 3);
}

#[test]
fn numbers_grow_whatever_the_clock_says_and_sort_as_text() {
    let (mut counter, load) = (Counter::default(), Load { take: 1, permits: 1 });
    let mut last = String::new();
    for now in [Timestamp::MIN, Timestamp::UNIX_EPOCH, Timestamp::MAX, Timestamp::MIN] {
        let ticket = counter.draw(load, now, 0);
        counter.join(ticket, false);
        assert!(last < ticket.to_string());
        last = ticket.to_string();
        assert_eq!(Ticket::parse(&format!("{last}-later")), Some(ticket));
    }
}
