//! What was typed does not come back whole if it is huge, nor at all if it is a password.

use crate::support::{cli::*, *};

/// Each has `@` where the text goes. Those with a variable start with its name.
const PLACES: [&str; 27] = [
    "@",
    "status --@",
    "status a @",
    "status @",
    "status --json=@",
    "status --timeout @",
    "status --namespace @",
    "status --json --namespace=@",
    "status --prometheus --namespace @",
    "doctor --namespace @",
    "TICKLEASE_NAMESPACE status",
    "TICKLEASE_NAMESPACE --help",
    "TICKLEASE_OWNER status --help",
    "completions @",
    "check @ --max-age 1h",
    "check j --max-age @",
    "pause @",
    "revoke @",
    "lock x --wait @ -- true",
    "lock x -- @",
    "tick @ --every 1h -vv -- false",
    "tick j --every=@ -- true",
    "tick j --cron @ -- true",
    "tick j --cron 0_3_*_*_@ -- true",
    "tick j --cron 0_3_*_*_* --tz @ -- true",
    "tick j --every 1h --at @ -- true",
    "tick j --every 1h --attempts @ -- true",
];

/// All that ticklease prints, with `text` in that place.
async fn printed(place: &str, text: &str) -> String {
    let shell = Shell::new(Some(&Store::at(Kind::Memory, "memory://".into())));
    let mut command = shell.command("", "");
    for word in place.split(' ') {
        match word {
            _ if word.starts_with("TICKLEASE_") => command.env(word, text),
            _ => command.arg(word.replace('_', " ").replace('@', text)),
        };
    }
    let finished = finish(command.spawn().unwrap()).await;
    assert!(![-1, 101].contains(&finished.status), "{place}: {finished:?}");
    finished.stdout + &finished.stderr
}

#[tokio::test]
async fn a_huge_argument_or_variable_is_cut_wherever_it_is() {
    for place in PLACES.into_iter().chain(["status --url @", "TICKLEASE_URL status"]) {
        for text in ["7".repeat(100_000), "é \"x\n".repeat(10_000)] {
            let printed = printed(place, &text).await;
            assert!(printed.len() < 4000, "{place}: {} bytes", printed.len());
        }
    }
    let refusal = printed("check j --max-age @", &"7".repeat(100_000)).await;
    assert!(refusal.len() < 400 && refusal.contains("7…"), "{refusal}");
    assert!(refusal.contains("--max-age") && refusal.contains("90s"), "{refusal}");
}

#[tokio::test]
async fn a_password_in_the_wrong_place_is_never_shown() {
    let long = format!("redis://:hunter2{}@cache", "x".repeat(1000));
    for place in PLACES {
        for text in [
            "postgres://app:hunter2@db/app",
            "postgres://app:a \"b'@c\\ hunter2@db/app",
            "jdbc:postgresql://db/app?user=app&Password=hunter2",
            "host=db user=app password = 'a hunter2'",
            &long,
        ] {
            let printed = printed(place, text).await;
            assert!(!printed.to_lowercase().contains("hunter2"), "{place}: {printed}");
        }
    }
}

#[tokio::test]
async fn a_url_still_serves_as_a_key_and_whoever_finds_it_held_is_not_shown_its_password() {
    let (store, url) = (Store::named("sqlite"), "postgres://app:hunter2@db/app");
    let (shell, client) = (Shell::new(Some(&store)), store.client().await);
    assert_eq!(shell.run(&format!("lock {url}"), "echo ran").await.success(), "ran\n");
    let _lease = take(&client, url, &long()).await;
    let refused = shell.run(&format!("lock {url}"), "true").await;
    refused.assert_complains(75, &["\"postgres://app:***\" is held by"]);
}
