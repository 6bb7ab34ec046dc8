//! What typed text is stored as. The bindings' tests compare each dialect with its scheduler.

use croner::parser::{CronParser, Year};

use super::{Dialect::*, *};

fn read(dialect: Option<Dialect>, text: &str) -> Result<Schedule> {
    Schedule::cron_in(dialect, text, "UTC")
}

fn time(text: &str) -> Timestamp {
    format!("{text}Z").parse().unwrap()
}

fn first_release_reads(text: &str) -> bool {
    CronParser::builder().year(Year::Disallowed).sloppy_ranges(true).build().parse(text).is_ok()
}

#[test]
fn other_spellings_are_stored_as_text_that_the_first_release_reads() {
    for (dialect, typed, stored) in [
        (Some(Spring), "0 0 3 * * */2", "0 0 3 * * MON,WED,FRI,SUN"),
        (Some(Spring), "0 0 3 1-7 * MON", "0 0 3 1-7 * +MON"),
        (Some(Quartz), "0 0 3 ? * 2", "0 0 3 * * MON"),
        (Some(Quartz), "0 0/30 3 ? * 6#3 *", "0 0-59/30 3 * * FRI#3"),
        (Some(Robfig), "0 5 */2 * WED", "0 5 1-31/2 * WED"),
        (Some(Apscheduler), "0 3 * * 1-5", "0 3 * * TUE,WED,THU,FRI,SAT"),
        (Some(Apscheduler), "0 3 last * *", "0 3 L * *"),
        (Some(Celery), "0 3 1-7 * monday", "0 3 1-7 * +MON"),
        (None, "0 21-3 * * *", "0 21-23,0-3 * * *"),
        (None, "0 21-4/2 * nov-feb *", "0 21-23/2,1-4/2 * 11-12,1-2 *"),
        (None, "0 0 28-2 * +FRI-MON,WED#2", "0 0 28-31,1-2 * +FRI,SAT,SUN,MON,WED#2"),
        (None, "0 0 L-0 * *", "0 0 L * *"),
    ] {
        assert_eq!(read(dialect, typed).unwrap().stored().cron.unwrap(), stored);
        assert!(first_release_reads(stored), "{stored}");
    }
}

#[test]
fn text_that_means_the_same_in_the_default_dialect_is_stored_as_it_was_typed() {
    for (dialect, typed) in [
        (Spring, "0 0/15 9-17 ? * mon-fri"),
        (Quartz, "0 0 3 LW * ?"),
        (Robfig, "0 3 1,15 * 1"),
        (Apscheduler, "*/5 * * * *"),
        (Celery, "0 3 */2 * 1"),
        (Spring, "@daily"),
        (Spring, "-"),
    ] {
        assert_eq!(read(Some(dialect), typed).unwrap().stored().cron.unwrap(), typed);
    }
}

#[test]
fn a_zone_or_a_period_in_the_text_is_stored_in_its_own_place() {
    for (dialect, typed, stored) in [
        (None, "CRON_TZ=Asia/Tokyo 0 4 * * *", "0 4 * * * Asia/Tokyo"),
        (None, "TZ=GMT+8 @daily", "@daily Etc/GMT-8"),
        (None, "@every 1m 1.5s", "every 1m1s500ms"),
        (Some(Robfig), "CRON_TZ=UTC @every 1m1.5s", "every 1m1s"),
        (Some(Robfig), "@every 10ms", "every 1s"),
    ] {
        assert_eq!(read(dialect, typed).unwrap().to_string(), stored);
    }
}

#[test]
fn an_offset_counts_east_and_is_stored_by_its_iana_name_if_it_has_one() {
    for (typed, stored, midnight) in [
        ("GMT+8", "Etc/GMT-8", "16:00"),
        ("Etc/GMT+8", "Etc/GMT+8", "08:00"),
        ("+02:00", "Etc/GMT-2", "22:00"),
        ("utc-0500", "Etc/GMT+5", "05:00"),
        ("UT+05:30", "+05:30", "18:30"),
        ("-03:30:00", "-03:30", "03:30"),
        ("-13", "-13", "13:00"),
        ("-00:00", "UTC", "00:00"),
        ("Z", "UTC", "00:00"),
    ] {
        let schedule = Schedule::from_stored(&Schedule::cron("@daily", typed).unwrap().stored());
        let schedule = schedule.unwrap();
        assert_eq!(schedule.tz(), Some(stored));
        let tick = time(&format!("2030-01-02T{midnight}"));
        assert_eq!(schedule.at_or_before(tick), Ok(tick), "{typed}");
    }
    for wrong in ["8", "+", "+19", "+5:3", "+530", "+02:60", "GMT++8", "+1é1", "Local", ""] {
        let error = Schedule::cron("@daily", wrong).unwrap_err();
        assert!(error.message().contains("not a time zone"), "{error}");
    }
}

#[test]
fn days_before_the_last_follow_the_length_of_each_month() {
    // 1 February 2032 is a Sunday, in a leap year. Havana's clocks skip midnight on 14 March.
    for (text, tz, ticks) in [
        ("0 5 L-3 * *", "UTC", "01-28T05:00 02-26T05:00 03-28T05:00 04-27T05:00"),
        ("0 5 1,l-1,L 2 *", "UTC", "02-01T05:00 02-28T05:00 02-29T05:00"),
        ("0 5 L-3 * MON", "UTC", "02-23T05:00 02-26T05:00 03-01T05:00"),
        ("0 5 L-3 * +SUN", "UTC", "03-28T05:00 06-27T05:00"),
        ("30 0 L-17 * *", "America/Havana", "02-12T05:30 03-14T05:00 04-13T04:30"),
    ] {
        let stored = Schedule::cron(text, tz).unwrap().stored();
        assert!(!first_release_reads(stored.cron.as_ref().unwrap()), "it could misread {text}");
        let schedule = Schedule::from_stored(&stored).unwrap();
        let ticks: Vec<_> = ticks.split(' ').map(|it| time(&format!("2032-{it}"))).collect();
        for pair in ticks.windows(2) {
            assert_eq!(schedule.after(pair[0]), Ok(pair[1]), "{text}");
            assert_eq!(schedule.at_or_before(pair[1] - Duration::from_secs(1)), Ok(pair[0]));
            assert_eq!(schedule.at_or_before(pair[1]), Ok(pair[1]), "{text}");
            assert_eq!(schedule.count(pair[0], pair[1]), 1, "{text}");
        }
    }
}

#[test]
fn a_refusal_names_the_field_and_the_cure() {
    for (dialect, typed, reason) in [
        (None, "0 1,24 * * *", "\"24\" in the hour field is not understood; give a number from 0"),
        (None, "0 9, 17 * * *", "a list has an empty item"),
        (None, "H 3 * * *", "\"H\" in the minute field"),
        (None, "*/0 * * * * *", "in the second field"),
        (None, "0 3 * * MON–FRI", "in the day-of-week field"),
        (None, "0 3 * JUNE *", "a name such as JAN"),
        (None, "0 3 L-28 * *", "in the day-of-month field"),
        (None, "0 0 3 ? * 2 *", "set dialect to quartz"),
        (None, "0 0 L-1,L-2 2 +8", "in the day-of-week field"),
        (None, "@reboot", "the names are @yearly"),
        (None, "@every 10", "after @every, \"10\" is not a duration"),
        (None, "CRON_TZ=Tokyo 0 4 * * *", "\"Tokyo\" is not a time zone"),
        (None, "CRON_TZ=UTC", "give 5 fields"),
        (Some(Spring), "0 3 * * *", "in the dialect spring: give 6 fields"),
        (Some(Spring), "0 0 3 30W * *", "give LW"),
        (Some(Quartz), "0 0 3,20 15W * ?", "a job for each time of day"),
        (Some(Quartz), "0 0 3 19,L-11 * ?", "a job of its own"),
        (Some(Quartz), "0 0 3 ? * 0", "from 1 to 7"),
        (Some(Quartz), "0 0 3 * * ? 2031", "the year field must be *"),
        (Some(Apscheduler), "0 3 * * 7", "from 0 to 6"),
        (Some(Celery), "0 0 3 * * *", "give 5 fields"),
    ] {
        let error = read(dialect, typed).unwrap_err();
        assert!(error.message().contains(reason), "{error}");
    }
    let error = read(None, "password = hunter2 * *").unwrap_err();
    assert!(!error.message().to_lowercase().contains("hunter2"), "{error}");
}

#[test]
fn text_that_is_likely_a_slip_gets_a_warning_that_says_how_it_was_read() {
    for (dialect, typed, reading) in [
        (None, "*/90 * * * *", "\"*/90\" in the minute field matches only 0,"),
        (None, "0 0/36 * * *", "in the hour field matches only 0,"),
        (None, "*/45 * * * *", "matches only 0 and 45,"),
        (None, "0 0 */30 * *", "matches only 1 and 31,"),
        (None, "0 9-17/12 * * *", "matches only 9,"),
        (None, "0 0 * * */14", "matches only its first value"),
        (None, "* /5 * * * *", "ticks each second of a minute that matches; \"/5\""),
        (None, "0 * /2 * * *", "the first is the seconds; \"/2\" in the hour field"),
        (Some(Spring), "* */5 * * * *", "ticks each second"),
        (Some(Apscheduler), "0 3 * * mon-fri/2", "without its step"),
        (None, "TZ=Asia/Tokyo @daily", "is in Asia/Tokyo, which its text names, and not in UTC"),
        (None, "TZ=Asia/Tokyo @every 24h", "has no effect"),
    ] {
        read(dialect, typed).unwrap();
        let found = warnings(typed, dialect, Some("UTC"));
        assert!(matches!(&found[..], [only] if only.contains(reading)), "{typed}: {found:?}");
    }
    for (typed, tz) in [("0 9 * * *", Some("est")), ("CRON_TZ=MST 0 9 * * *", None)] {
        let found = warnings(typed, None, tz);
        assert!(matches!(&found[..], [only] if only.contains("no summer time")), "{found:?}");
    }
    for usual in ["*/60 */24 * * *", "*/7 5/6 */2 */6 */2", "* * * * * *", "/5 * * * *", "TZ=Z -"] {
        assert_eq!(warnings(usual, None, Some("UTC")), [""; 0], "{usual}");
    }
}
