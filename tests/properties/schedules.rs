use std::time::Duration;

use jiff::tz::TimeZoneDatabase;
use proptest::{prelude::*, sample::select};
use ticklease::{Schedule, format_duration, parse_duration};

use super::{check, inputs::text_like};
use crate::support::*;

/// The loop sleeps until `after` and claims `at_or_before`, so the two must name the same ticks.
#[track_caller]
fn assert_ticks_surround(schedule: &Schedule, time: Timestamp) {
    let (current, next) = (schedule.at_or_before(time).unwrap(), schedule.after(time).unwrap());
    let just_before = next - Duration::from_micros(1);
    let seen = [
        schedule.at_or_before(current),
        schedule.at_or_before(just_before),
        schedule.after(current),
        schedule.at_or_before(next),
    ];
    assert!(current <= time && time < next, "{schedule} at {time}: {current}, {next}");
    assert_eq!(seen.map(Result::unwrap), [current, current, next, next], "{schedule} at {time}");
}

fn time() -> impl Strategy<Value = Timestamp> {
    let micros = 1_700_000_000_000_000..2_200_000_000_000_000_i64;
    micros.prop_map(|micros| Timestamp::from_microsecond(micros).unwrap())
}

/// A cron field whose numbers are below `end`.
fn field(end: u8) -> impl Strategy<Value = String> {
    let forms = select(&["*", "*/HIGH", "LOW-HIGH", "LOW,HIGH", "LOW", "HIGH"][..]);
    (forms, ..4_u8, 4..end).prop_map(|(form, low, high)| {
        form.replace("LOW", &low.to_string()).replace("HIGH", &high.to_string())
    })
}

#[test]
fn both_directions_agree_in_every_zone_around_its_clock_changes() {
    let zones = TimeZoneDatabase::bundled();
    let names: Vec<String> =
        zones.available().map(|name| name.to_string()).filter(|name| name != "Factory").collect();
    let weekday = prop_oneof![3 => Just("*".to_owned()), 1 => field(7)];
    let line = (field(60), field(24), weekday).prop_map(|(m, h, day)| format!("{m} {h} * * {day}"));
    let inputs = (line, select(names), time(), ..21_600_000_u64);
    check("zones", 3000, inputs, |(line, name, start, millis)| {
        let (schedule, zone) = (Schedule::cron(&line, &name).unwrap(), zones.get(&name).unwrap());
        let change = zone.following(start).next().map_or(start, |change| change.timestamp());
        assert_ticks_surround(&schedule, change - secs(10_800) + ms(millis));
    });
}

#[test]
fn a_period_ticks_once_in_each_of_its_lengths() {
    // The shift makes each order of magnitude as likely.
    let period = (..1_u64 << 47, ..47_u32)
        .prop_map(|(micros, shift)| Duration::from_micros(10_000 + (micros >> shift)));
    check("periods", 3000, (period, any::<u64>(), time()), |(period, offset, time)| {
        let schedule = Schedule::every(period, ms(offset)).unwrap();
        assert_ticks_surround(&schedule, time);
        assert_eq!(schedule.at_or_before(time).unwrap() + period, schedule.after(time).unwrap());
    });
}

#[test]
fn any_text_is_a_cron_schedule_or_is_refused() {
    let text = text_like(&[
        "0 3 * * *",
        "*/15 9-17 1,15 JAN-JUN MON-FRI",
        "0/10 * * * * ?",
        "0 0 L * 5#3",
        "0 0 15W * *",
        "@daily",
        "-",
        "CRON_TZ=GMT+5:30 0 22-4/2 L-3 NOV-FEB +FRI-MON",
    ]);
    check("cron", 1200, (text, time()), |(text, time)| {
        match Schedule::cron(&text, "America/New_York") {
            // The one schedule without ticks.
            Ok(schedule) if schedule.to_string() == "-" => {
                assert!(schedule.at_or_before(time).is_err() && schedule.after(time).is_err());
            }
            Ok(schedule) => assert_ticks_surround(&schedule, time),
            Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidArgument),
        }
    });
}

#[test]
fn any_text_in_a_dialect_is_a_schedule_that_is_shown_in_the_default_one_or_is_refused() {
    use ticklease::Dialect::*;
    let text = text_like(&[
        "0 0 22-4/3 L-3,15W NOV-FEB ? *",
        "0 /5 3 ? * 6#3,FRIL",
        "*/15 9-17 last,1 jan-jun/2 1-5",
        "0 5 */2 * monday-wed",
    ]);
    let dialect = select(&[Spring, Quartz, Robfig, Apscheduler, Celery][..]);
    check("dialects", 1200, (text, dialect, time()), |(text, dialect, time)| {
        let options = JobOptions::cron(text).dialect(dialect);
        match options.schedule("j") {
            Ok(schedule) => {
                options.warn_of_schedule(None);
                if let Some(shown) = schedule.to_string().strip_suffix(" UTC") {
                    let again = Schedule::cron(shown, "UTC").unwrap();
                    assert_eq!(again.after(time), schedule.after(time), "{shown}");
                }
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidArgument),
        }
    });
}

#[test]
fn any_text_is_a_duration_that_can_be_written_back_or_is_refused() {
    let samples =
        ["500ms", "1h30m", "7d", "1.5h", "5 minutes", "P1DT5M0.5S", "2w 01:02:03", "1.5 Days"];
    check("durations", 24_000, text_like(&samples), |text| match parse_duration(&text) {
        Ok(duration) => assert_eq!(parse_duration(&format_duration(duration)), Ok(duration)),
        Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidArgument),
    });
}
