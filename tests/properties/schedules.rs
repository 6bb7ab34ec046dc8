use std::time::Duration;

use fastrand::Rng;
use jiff::tz::TimeZoneDatabase;
use ticklease::{Schedule, format_duration, parse_duration};

use super::{cases, mutate::mutate};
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

fn time(random: &mut Rng) -> Timestamp {
    Timestamp::from_microsecond(random.i64(1_700_000_000_000_000..2_200_000_000_000_000)).unwrap()
}

fn field(random: &mut Rng, end: u8) -> String {
    let (low, high) = (random.u8(..end.min(4)), random.u8(4..end));
    match random.u8(..6) {
        0 => "*".into(),
        1 => format!("*/{high}"),
        2 => format!("{low}-{high}"),
        3 => format!("{low},{high}"),
        _ => random.choice([low, high]).unwrap().to_string(),
    }
}

#[test]
fn both_directions_agree_in_every_zone_around_its_clock_changes() {
    let zones = TimeZoneDatabase::bundled();
    let names: Vec<String> =
        zones.available().map(|name| name.to_string()).filter(|name| name != "Factory").collect();
    for mut random in cases("zones", 3000) {
        let (name, start) = (random.choice(&names).unwrap(), time(&mut random));
        let weekday = if random.u8(..4) == 0 { field(&mut random, 7) } else { "*".into() };
        let line = format!("{} {} * * {weekday}", field(&mut random, 60), field(&mut random, 24));
        let schedule = Schedule::cron(&line, name).unwrap();
        let change = zones
            .get(name)
            .unwrap()
            .following(start)
            .next()
            .map_or(start, |change| change.timestamp());
        assert_ticks_surround(&schedule, change - secs(10_800) + ms(random.u64(..21_600_000)));
    }
}

#[test]
fn a_period_ticks_once_in_each_of_its_lengths() {
    for mut random in cases("periods", 3000) {
        let micros = random.u64(..1 << 47) >> random.u32(..47);
        let period = Duration::from_micros(10_000 + micros);
        let (schedule, time) =
            (Schedule::every(period, ms(random.u64(..))).unwrap(), time(&mut random));
        assert_ticks_surround(&schedule, time);
        assert_eq!(schedule.at_or_before(time).unwrap() + period, schedule.after(time).unwrap());
    }
}

#[test]
fn any_text_is_a_cron_schedule_or_is_refused() {
    let samples = [
        "0 3 * * *",
        "*/15 9-17 1,15 JAN-JUN MON-FRI",
        "0/10 * * * * ?",
        "0 0 L * 5#3",
        "0 0 15W * *",
        "@daily",
    ];
    for mut random in cases("cron", 1000) {
        match Schedule::cron(&mutate(&mut random, &samples), "America/New_York") {
            Ok(schedule) => assert_ticks_surround(&schedule, time(&mut random)),
            Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidArgument),
        }
    }
}

#[test]
fn any_text_is_a_duration_that_can_be_written_back_or_is_refused() {
    for mut random in cases("durations", 20_000) {
        let text = mutate(
            &mut random,
            &["500ms", "1h30m", "7d", "1.5h", "5 minutes", "P1DT5M0.5S", "2w 01:02:03"],
        );
        match parse_duration(&text) {
            Ok(duration) => {
                assert_eq!(parse_duration(&format_duration(duration)), Ok(duration), "{text:?}")
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::InvalidArgument),
        }
    }
}
