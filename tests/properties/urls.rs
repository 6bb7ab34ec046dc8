//! These only read URLs, and connect to nothing.

use fastrand::Rng;
use ticklease_core::{Namespace, Target, kit::Url};

use super::{cases, mutate::mutate};
use crate::support::*;

fn describe(url: &str) -> ticklease::Result<String> {
    let target = Target::new(url, Namespace::default(), secs(1));
    ticklease::registry().backend(&target)?.describe(&target)
}

fn text(random: &mut Rng) -> String {
    let any = |_| if random.bool() { random.char('!'..='~') } else { random.char('\u{1}'..) };
    (0..12).map(any).collect()
}

fn encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

#[test]
fn encoded_parts_come_back_as_they_were() {
    for mut random in cases("encoded URLs", 2000) {
        let parts = [(); 4].map(|()| text(&mut random));
        let [user, password, path, value] = parts.each_ref().map(|part| encoded(part));
        let url =
            Url::parse(&format!("x://{user}:{password}@a:1,[::1]/{path}?name={value}")).unwrap();
        assert_eq!(
            [url.user.unwrap(), url.password.unwrap(), url.path, url.options[0].1.clone()],
            parts
        );
    }
}

#[test]
fn a_password_is_never_shown_whatever_it_holds() {
    for mut random in cases("passwords", 5000) {
        let password = mutate(&mut random, &["", "1", "a=b", "x/y"])
            + "hunter"
            + &mutate(&mut random, &["", "2"]);
        let scheme = random.choice(["postgres", "redis", "etcd", "mongodb", "mysql"]).unwrap();
        let url = format!("{scheme}://app:{password}@db:1/0");
        let shown = format!("{:?}", describe(&url));
        assert!(!shown.contains("hunter"), "{url:?} gives {shown}");
    }
}

#[test]
fn any_text_is_a_url_or_is_refused() {
    let samples = [
        "postgres://app:secret@a:5432,[::1]/app?sslmode=disable&schema=s&connections=2&release=disconnect",
        "jdbc:postgresql://a/app?user=me&password=secret&options=-c%20a=b",
        "host=a,b port=1,2 dbname='my app' password='it\\'s'",
        "redis+sentinel://:secret@a,b/main/2?replicas=1&prefix=p",
        "redis+cluster://a:1,b",
        "etcd://app:secret@a,b:2/prefix",
        "mongodb://a,b/app?replicaSet=rs",
        "sqlite:///var/app.db",
        "memory://name",
    ];
    for mut random in cases("URLs", 10_000) {
        let url = mutate(&mut random, &samples);
        if let Err(error) = describe(&url) {
            assert!(
                matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::Unsupported),
                "{url:?}: {error}"
            );
        }
    }
}
