//! These only read URLs, and connect to nothing.

use proptest::{array::uniform4, char, collection::vec, prelude::*, sample::select};
use ticklease_core::{Namespace, Target, kit::Url};

use super::{check, inputs::text_like};
use crate::support::*;

fn describe(url: &str) -> ticklease::Result<String> {
    let target = Target::new(url, Namespace::default(), secs(1));
    ticklease::registry().backend(&target)?.describe(&target)
}

fn encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}

#[test]
fn encoded_parts_come_back_as_they_were() {
    let letter = prop_oneof![char::range('!', '~'), char::range('\u{1}', '\u{10ffff}')];
    let parts = uniform4(vec(letter, 12).prop_map(String::from_iter));
    check("encoded URLs", 2000, parts, |parts| {
        let [user, password, path, value] = parts.each_ref().map(|part| encoded(part));
        let url =
            Url::parse(&format!("x://{user}:{password}@a:1,[::1]/{path}?name={value}")).unwrap();
        assert_eq!(
            [url.user.unwrap(), url.password.unwrap(), url.path, url.options[0].1.clone()],
            parts
        );
    });
}

#[test]
fn a_password_is_never_shown_whatever_it_holds() {
    let scheme = select(Vec::from_iter(Kind::server_schemes().into_iter().chain(["unknown"])));
    let inputs = (scheme, text_like(&["", "1", "a=b", "x/y"]), text_like(&["", "2"]));
    check("passwords", 7500, inputs, |(scheme, before, after)| {
        let url = format!("{scheme}://app:{before}hunter{after}@db:1/0");
        let shown = format!("{:?}", describe(&url));
        assert!(!shown.contains("hunter"), "{url:?} gives {shown}");
    });
}

#[test]
fn any_text_is_a_url_or_is_refused() {
    let samples = [
        "postgres://app:secret@a:5432,[::1]/app?sslmode=disable&schema=s&connections=2&release=disconnect",
        "jdbc:postgresql://a/app?user=me&password=secret&options=-c%20a=b",
        "host=a,b port=1,2 dbname='my app' password='it\\'s'",
        "redis+sentinel://:secret@a,b/main/2?replicas=1&prefix=p&release=disconnect",
        "redis+cluster://a:1,b",
        "etcd://app:secret@a,b:2/prefix",
        "kubernetes://app?kubeconfig=/a/b&context=c&server=https://[::1]:2/d",
        "mongodb://a,b/app?replicaSet=rs",
        "cassandras://app:secret@a,b:2/app?datacenter=dc1&serial_consistency=local_serial",
        "sqlite:///var/app.db",
        "memory://name",
    ];
    check("URLs", 12_000, text_like(&samples), |url| {
        if let Err(error) = describe(&url) {
            assert!(
                matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::Unsupported),
                "{url:?}: {error}"
            );
        }
    });
}
