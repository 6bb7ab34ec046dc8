//! Durations, schedules and URLs, as people write them.

use std::time::Duration;

use ticklease::{Schedule, format_duration, parse_duration};
use ticklease_core::kit::Url;

use crate::support::{sim::at, *};

#[test]
fn durations_are_read_in_their_usual_forms() {
    for (text, millis) in [
        ("500ms", 500),
        (" 90s\n", 90_000),
        ("1h30m", 5_400_000),
        ("7d", 604_800_000),
        ("PT5M", 300_000),
        ("P1D", 86_400_000),
        ("1.5h", 5_400_000),
        ("5 minutes", 300_000),
        ("0", 0),
        ("1.5d", 129_600_000),
        ("1,5 Days", 129_600_000),
        ("1w 0.25d", 626_400_000),
        ("0.5w", 302_400_000),
        ("P1.5D", 129_600_000),
        ("1 Hour", 3_600_000),
        ("1.5H", 5_400_000),
        ("1H30M", 5_400_000),
        ("3,600s", 3600),
    ] {
        assert_eq!(parse_duration(text), Ok(ms(millis)), "{text}");
    }
    for text in [
        "",
        "60",
        "-5s",
        "5s ago",
        "NaN",
        "1mo",
        "P1Y",
        "5x",
        "1M",
        "1M 2H",
        "-0.5d",
        "1.5 Months",
        "1.5d 3h",
        "99999999999999999999d",
        "2w 01:024294967295:03",
    ] {
        assert_eq!(kind(parse_duration(text)), ErrorKind::InvalidArgument, "{text}");
    }
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let duration = Duration::from_nanos(random.u64(..) >> random.u32(4..64));
        assert_eq!(parse_duration(&format_duration(duration)), Ok(duration));
    }
}

#[test]
fn cron_lines_are_read_in_their_usual_forms() {
    for (line, next) in [
        ("@daily", "2030-01-02T00:00:00Z"),
        ("@hourly", "01:00:00"),
        (" 0  3\t* * * ", "03:00:00"),
        ("0/10 * * * * ?", "00:00:10"),
        ("0 9 * * MON-FRI", "09:00:00"),
        ("0 0 * * 7", "2030-01-06T00:00:00Z"),
        ("0 0 3 * MON", "2030-01-03T00:00:00Z"),
        ("0 0 */2 * MON", "2030-01-07T00:00:00Z"),
        ("0 0 29 2 *", "2032-02-29T00:00:00Z"),
    ] {
        assert_eq!(
            Schedule::cron(line, "UTC").unwrap().after(at("00:00:00")),
            Ok(at(next)),
            "{line}"
        );
    }
    for line in [
        "",
        "* * * *",
        "0 0 0 * * * 2030",
        "61 * * * *",
        "0 0 30 2 *",
        "@reboot",
        "*/0 * * * *",
        "é * * * *",
    ] {
        assert_eq!(kind(Schedule::cron(line, "UTC")), ErrorKind::InvalidArgument, "{line}");
    }
    for zone in ["", "Mars/Olympus", "+24:00", "Etc/Unknown"] {
        assert_eq!(kind(Schedule::cron("@daily", zone)), ErrorKind::InvalidArgument, "{zone}");
    }
}

/// The loop sleeps until `after` and claims `at_or_before`, so the two must name the same ticks.
#[test]
fn both_directions_of_a_schedule_agree_around_clock_changes() {
    for (zone, day) in [
        ("America/New_York", "2030-03-09"),
        ("America/New_York", "2030-11-02"),
        ("Australia/Lord_Howe", "2030-04-05"),
        ("Australia/Lord_Howe", "2030-10-04"),
        ("America/Havana", "2030-03-09"),
        ("America/Havana", "2030-11-02"),
    ] {
        for line in [
            "30 2 * * *",
            "30 1 * * *",
            "0 0 * * *",
            "15,45 1-3 * * *",
            "*/20 * * * *",
            "0 */2 * * *",
        ] {
            let (schedule, start) =
                (Schedule::cron(line, zone).unwrap(), at(&format!("{day}T00:00:00Z")));
            let (mut current, mut next) =
                (schedule.at_or_before(start).unwrap(), schedule.after(start).unwrap());
            for time in (0..3 * 288).map(|step| start + ms(step * 300_000 + step % 2 * 500)) {
                if next <= time {
                    (current, next) = (next, schedule.after(next).unwrap());
                }
                assert_eq!(
                    (schedule.at_or_before(time), schedule.after(time)),
                    (Ok(current), Ok(next)),
                    "{line} in {zone} at {time}"
                );
            }
        }
    }
}

#[tokio::test]
async fn spread_never_changes_and_options_that_contradict_are_refused() {
    let client = connect("memory://").await.unwrap();
    let spread = |name| {
        client.job(name, JobOptions::every(secs(60)).spread(true)).unwrap().schedule().to_string()
    };
    assert_eq!(
        [spread("tenant-1"), spread("tenant-2")],
        ["every 1m +24s749ms", "every 1m +16s624ms"]
    );
    let every = || JobOptions::every(secs(60));
    for options in [
        JobOptions::every(ms(9)),
        every().tz("UTC"),
        every().spread(true).offset(secs(1)),
        every().attempts(0),
        every().ttl(ms(0)),
        JobOptions::cron("@daily").spread(true),
    ] {
        assert_eq!(kind(client.job("j", options)), ErrorKind::InvalidArgument);
    }
}

#[test]
fn a_url_has_several_hosts_and_decoded_parts() {
    let url = Url::parse(
        " JDBC:PostgreSQL://u%40x:p%2F%3F%23%40%25@h1:1,[::1]:2,h3/d%20b?user=me@corp&a=b%26\n",
    )
    .unwrap();
    assert_eq!(format!("{url:?}"), "Url(postgresql://h1:1,[::1]:2,h3/d b)");
    assert_eq!(
        (url.user.as_deref(), url.password.as_deref(), &*url.options[1].1),
        (Some("u@x"), Some("p/?#@%"), "b&")
    );
}

#[tokio::test]
async fn a_raw_password_is_explained_and_never_shown() {
    for scheme in Kind::server_schemes() {
        for password in [
            "hunter/?#@%2",
            "hunter/2",
            "12345/hunter",
            "hunter?2",
            "12345?hunter=2",
            "hunter#2",
            "hunter@2",
            "hunter%",
        ] {
            let builder = Client::builder(&format!("{scheme}://app:{password}@127.0.0.1:1/app"));
            let error = builder.clone().connect().await.unwrap_err();
            let shown = format!("{builder:?} {error} {error:?}");
            assert!(
                error.kind() == ErrorKind::InvalidArgument && shown.contains("percent-encode"),
                "{shown}"
            );
            assert!(!shown.contains("hunter") && !shown.contains("12345"), "{shown}");
        }
    }
}

#[tokio::test]
async fn a_lazy_client_refuses_a_wrong_option_at_once() {
    for url in [
        "redis://127.0.0.1:1",
        "etcd://127.0.0.1:1",
        "mongodb://127.0.0.1:1/",
        "mysql://127.0.0.1:1",
    ] {
        let lazily = async |url: &str| Client::builder(url).lazy(true).connect().await;
        assert_eq!(kind(lazily(&format!("{url}?nonsense=1")).await), ErrorKind::InvalidArgument);
        lazily(url).await.unwrap();
    }
}

#[tokio::test]
async fn a_url_that_cannot_be_right_says_why() {
    for (url, why) in [
        (
            "oracle://app:hunter2@db/app",
            "unknown URL scheme \"oracle\"; this build has memory://, sqlite://, postgres://",
        ),
        ("app:hunter2@db/app", "does not start with a scheme"),
        ("", "empty"),
        ("postgres://::1/app", "brackets"),
        ("postgres://db:port/app", "port"),
        ("postgres://db/app&password=hunter2", "before its ?"),
        ("postgres://db/app?password=a&hunter2=b", "%26"),
        ("postgres://db/app?relaese=disconnect", "unknown option \"relaese\""),
        ("postgres://db/app?schema=a\"b", "schema"),
        ("postgres://db/app?sslmode=yes", "sslmode"),
        ("host=db password='hunter2", "quotes"),
        ("sqlite://app.db", "absolute path"),
        ("sqlite::memory:", "memory://"),
        ("redis://a,b", "redis+cluster://"),
        ("redis://db/one", "number"),
        ("redis+sentinel://a,b", "master's name"),
        ("rediss://db?cacert=/nowhere", "/nowhere"),
        ("etcd://app@db", "password"),
        ("mongodb://db/?nonsense=1", "nonsense"),
        ("cassandra:///app", "needs a host"),
        ("cassandra://db/my-app", "keyspace \"my-app\" is not a name"),
        ("cassandra://db/app?table=a;b", "table"),
        ("cassandra://app@db/app", "password"),
        ("cassandra://db/app?serial_consistency=quorum", "serial or local_serial"),
        ("cassandra://db/app?serial_consistency=LOCAL_SERIAL", "no datacenter"),
        ("cassandra://db/app?tls_name=db", "cassandras://"),
        ("cassandra://db/app?consistency=one", "unknown option \"consistency\""),
    ] {
        let error = connect(url).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument && error.message().contains(why),
            "{url}: {error}"
        );
        assert!(!error.message().contains("hunter2"), "{error}");
    }
}
