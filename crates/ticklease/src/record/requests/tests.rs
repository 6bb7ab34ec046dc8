use super::*;
use crate::{
    fixtures::{at, s},
    record::HANDED_OVER,
};

fn request(id: &str, ticks: &[&str]) -> Request {
    let ticks = Ticks(ticks.iter().map(|tick| at(tick)).collect());
    Request { id: id.into(), ticks, ..Request::default() }
}

fn pending(requests: impl IntoIterator<Item = Request>) -> Requests {
    Requests { pending: requests.into_iter().collect(), ..Requests::default() }
}

fn run(request: Option<&str>, tick: &str, attempt: u32, outcome: &str) -> Claim {
    let claim =
        Claim { tick: at(tick), attempt, request: request.map(Into::into), ..Claim::default() };
    claim.ended(at("12:00:00"), outcome, None)
}

#[test]
fn each_tick_has_its_own_attempts_and_one_that_uses_them_up_fails_the_request() {
    let mut requests = pending([request("a", &["01:00:00", "02:00:00"])]);
    for (attempt, outcome, expected) in [
        (1, HANDED_OVER, (2, 0, true, false)),
        (1, "failure", (2, 1, false, true)),
        (2, HANDED_OVER, (2, 1, true, false)),
        (2, "failure", (1, 0, false, false)),
    ] {
        requests.note_run(&run(Some("a"), "01:00:00", attempt, outcome), 2);
        let Request { ticks, attempts, handed_over, failed_at, .. } = &requests.pending[0];
        assert_eq!((ticks.len(), *attempts, *handed_over, failed_at.is_some()), expected);
    }
    assert_eq!(requests.outcome("a"), Some(Outcome::Running));
    requests.note_run(&run(Some("a"), "02:00:00", 1, "success"), 2);
    assert_eq!((requests.outcome("a"), requests.outcome("b")), (Some(Outcome::Failure), None));
}

#[test]
fn another_run_of_a_tick_serves_only_the_requests_that_want_it_once() {
    let wants = |id| request(id, &["01:00:00"]);
    let all = pending([
        wants("once"),
        Request { again: true, ..wants("again") },
        Request { extra: true, ..wants("extra") },
    ]);
    let (mut seen, mut unseen) = (all.clone(), all.clone());
    seen.note_run(&Claim { extra: true, ..run(None, "01:00:00", 1, "success") }, 1);
    assert_eq!(seen, all);
    seen.note_run(&run(None, "01:00:00", 1, "success"), 1);
    unseen.drop_unseen(|_| true, at("12:00:00"));
    assert_eq!((&seen.pending[..], &unseen.pending[..]), (&all.pending[1..], &all.pending[1..]));
    assert_eq!(
        [seen, unseen].map(|it| it.outcome("once")),
        [Outcome::Success, Outcome::Failure].map(Some)
    );
}

#[test]
fn the_last_twenty_that_ended_are_remembered_for_a_day() {
    let mut requests = Requests::default();
    for id in 0..=MOST {
        requests.add(request(&id.to_string(), &["01:00:00"])).unwrap();
        requests.cancel(|_| true, at("12:00:00"));
    }
    requests.cancel(|_| true, at("11:59:59") + s(86_400));
    assert_eq!((requests.outcome("0"), requests.outcome("1")), (None, Some(Outcome::Abandoned)));
    requests.cancel(|_| true, at("12:00:00") + s(86_400));
    assert_eq!((requests.ended.len(), requests.made), (0, 21));
}

#[test]
fn ticks_are_stored_in_a_few_bytes_each_and_read_back_exactly() {
    let nightly = Ticks((0..1000).map(|day| at("03:00:00") + s(86_400 * day)).collect());
    assert!(serde_json::to_string(&nightly).unwrap().len() < 2100);
    let uneven = request("", &["00:00:00.000001", "00:00:07", "23:00:00"]).ticks;
    for ticks in [nightly, uneven, request("", &["01:00:00"]).ticks, Ticks::default()] {
        let text = serde_json::to_string(&ticks).unwrap();
        assert_eq!(serde_json::from_str::<Ticks>(&text).unwrap(), ticks);
    }
    let beyond = Steps { from: at("03:00:00"), unit_us: i64::MAX, steps: vec![2] };
    assert!(Ticks::try_from(beyond).is_err());
}
