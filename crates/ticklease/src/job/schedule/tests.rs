use super::*;
use crate::fixtures::{at, s};

fn cron(expression: &str, tz: &str) -> Schedule {
    Schedule::cron(expression, tz).unwrap()
}

#[test]
fn a_time_lies_between_its_tick_and_the_next() {
    let every = |period, offset| Schedule::every(s(period), s(offset)).unwrap();
    let cases = [
        (every(60, 0), "10:00:00", "10:00:00", "10:01:00"),
        (every(60, 0), "10:00:59.999999999", "10:00:00", "10:01:00"),
        (every(3600, 900), "10:10:00", "09:15:00", "10:15:00"),
        (every(3600, 4500), "10:10:00", "09:15:00", "10:15:00"),
        (cron("*/20 * * * *", "UTC"), "10:20:00", "10:20:00", "10:40:00"),
        (cron("*/20 * * * *", "UTC"), "10:19:59.9", "10:00:00", "10:20:00"),
        (cron("30 * * * * *", "UTC"), "10:00:00", "09:59:30", "10:00:30"),
        (cron("@hourly", "Asia/Kolkata"), "10:00:00", "09:30:00", "10:30:00"),
    ];
    for (schedule, now, current, next) in cases {
        let found = (schedule.at_or_before(at(now)), schedule.after(at(now)));
        assert_eq!(found, (Ok(at(current)), Ok(at(next))), "{schedule} at {now}");
    }
}

#[test]
fn cron_follows_crontab_on_days_and_ticks_once_across_a_change_of_clocks() {
    // 1 January 2030 is a Tuesday. Paris skips 02:30 on 31 March, and has it twice on 27 October.
    let cases = [
        ("0 0 3 * MON", "UTC", ["01-01T12:00", "01-03T00:00", "01-07T00:00"]),
        ("0 0 */2 * MON", "UTC", ["01-01T12:00", "01-07T00:00", "01-21T00:00"]),
        ("30 2 * * *", "Europe/Paris", ["03-30T01:30", "03-31T01:00", "04-01T00:30"]),
        ("30 2 * * *", "Europe/Paris", ["10-26T00:30", "10-27T00:30", "10-28T01:30"]),
    ];
    for (expression, tz, times) in cases {
        let [from, first, second] = times.map(|time| format!("2030-{time}Z").parse().unwrap());
        let schedule = cron(expression, tz);
        assert_eq!(
            [from, first].map(|time| schedule.after(time)),
            [Ok(first), Ok(second)],
            "{schedule}"
        );
    }
}

#[test]
fn a_wrong_schedule_is_refused_with_its_cause() {
    let cases = [
        (Schedule::every(Duration::from_millis(9), s(0)), "from 10ms to 3650d"),
        (Schedule::every(s(3651 * 86_400), s(0)), "from 10ms to 3650d"),
        (Schedule::cron("* * * *", "UTC"), "give 5 fields"),
        (Schedule::cron("0 0 30 2 *", "UTC"), "never comes"),
        (Schedule::cron("61 * * * *", "UTC"), "not a cron schedule"),
        (Schedule::cron("* * * * *", "Paris"), "not a time zone"),
    ];
    for (schedule, cause) in cases {
        let error = schedule.unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn a_schedule_reads_back_as_it_was_stored_and_an_unknown_one_is_not_followed() {
    let cases = [
        (Schedule::every(s(90), s(0)).unwrap(), "every 1m30s"),
        (Schedule::every(s(3600), s(3660)).unwrap(), "every 1h +1m"),
        (cron(" 0  3 * * * ", "europe/paris"), "0 3 * * * Europe/Paris"),
    ];
    for (schedule, text) in cases {
        assert_eq!(Schedule::from_stored(&schedule.stored()).unwrap().to_string(), text);
    }
    assert!(Schedule::from_stored(&StoredSchedule::default()).is_none());
}

#[test]
fn names_that_differ_in_their_last_bytes_spread_over_the_whole_period() {
    let mut tenths = [0; 10];
    (0..1000).for_each(|n| tenths[spread(&format!("sync-{n}"), s(10)).as_secs() as usize] += 1);
    assert!(tenths.iter().all(|count| (60..140).contains(count)), "{tenths:?}");
}

#[test]
fn counting_ticks_agrees_with_visiting_each_across_changes_of_clocks() {
    // Lord Howe moves its clocks by half an hour, Havana at midnight, and Apia skipped a day.
    let changes = [
        ("Europe/Paris", "2030-03-31T01:00Z"),
        ("Europe/Paris", "2030-10-27T01:00Z"),
        ("Australia/Lord_Howe", "2030-04-06T15:00Z"),
        ("Australia/Lord_Howe", "2030-10-05T15:30Z"),
        ("America/Havana", "2030-03-10T05:00Z"),
        ("America/Havana", "2030-11-03T05:00Z"),
        ("Pacific/Apia", "2011-12-30T10:00Z"),
    ];
    let expressions =
        ["30 2 * * *", "0 0 * * SUN", "*/20 * * * *", "15,45 0-3 * * *", "*/30 */20 1,2 * * *"];
    for (tz, change) in changes {
        let change: Timestamp = change.parse().unwrap();
        let every = Schedule::every(s(5000), s(7)).unwrap();
        for schedule in expressions.map(|it| cron(it, tz)).into_iter().chain([every]) {
            let times = [-300_000, -3600, -1, 0, 1799, 3600, 90_000, 300_000]
                .map(|seconds| Timestamp::from_second(change.as_second() + seconds).unwrap());
            let ticks: Vec<_> =
                schedule.ticks_after(times[0]).take_while(|it| *it <= times[7]).collect();
            for (after, until) in times.iter().flat_map(|after| times.map(|until| (*after, until)))
            {
                let visited = ticks.iter().filter(|tick| after < **tick && **tick <= until).count();
                assert_eq!(
                    schedule.count(after, until),
                    visited as u64,
                    "{schedule} {after} {until}"
                );
            }
        }
    }
}

#[test]
fn two_schedules_have_the_same_ticks_only_if_they_do_all_year() {
    let same = |a: Schedule, b| a.has_ticks_of(&b, at("12:00:00"));
    assert!(same(cron("@daily", "UTC"), Schedule::every(s(86_400), s(0)).unwrap()));
    assert!(same(cron("0 3 * * 1-5", "Europe/Paris"), cron("0 0 3 * * MON-FRI", "Europe/Berlin")));
    assert!(same(cron("-", "UTC"), cron("-", "Europe/Paris")));
    assert!(!same(cron("0 3 * * *", "UTC"), cron("0 3 * * *", "Europe/London")));
    assert!(!same(cron("0 3 * * *", "UTC"), cron("0 3 * 1-11 *", "UTC")));
    assert!(!same(cron("* * * * *", "UTC"), cron("* 1-23 * * *", "UTC")));
}
