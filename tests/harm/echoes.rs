//! Messages repeat no secret, and only a little of any input.

use crate::support::*;

#[tokio::test]
async fn a_redis_that_does_not_know_auth_does_not_repeat_the_password() {
    let redis = redis::Redis::start("rename-command AUTH \"\"");
    for login in [":hunter2", "app:hunter2"] {
        let error = connect(&format!("redis://{login}@{}", redis.address())).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Auth && !error.message().contains("hunter"), "{error}");
    }
}

#[tokio::test]
async fn a_password_that_runs_on_from_another_option_is_not_repeated_by_postgres() {
    let port = postgres::SHARED.server.port;
    let urls = [";", "?", ",", " "]
        .map(|typo| format!("postgres://127.0.0.1:{port}/postgres?user=app{typo}password=hunter2"));
    for url in urls
        .into_iter()
        .chain([format!("host=127.0.0.1 port={port} password=x user=app;password=hunter2")])
    {
        let error = connect(&url).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidArgument && !error.message().contains("hunter"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_password_in_the_wrong_place_is_not_repeated() {
    let port = postgres::SHARED.server.port;
    let url = format!("postgres://app:hunter2@127.0.0.1:{port}/postgres");
    for error in [
        ticklease::parse_duration(&url).unwrap_err(),
        connect(&format!("host=127.0.0.1 port={port} dbname={url}")).await.unwrap_err(),
        connect(&url.replace("app:", "app%3A").replace("2@", "2:x@")).await.unwrap_err(),
        connect(&format!("postgres://postgres@127.0.0.1:{port}?options=password%3Dhunter2"))
            .await
            .unwrap_err(),
    ] {
        assert!(!error.message().contains("hunter"), "{error}");
    }
}

#[tokio::test]
async fn a_huge_input_is_cut_in_its_error() {
    let huge = "é9".repeat(1 << 20);
    let check = |options: JobOptions| options.check("j").unwrap_err();
    for (error, most) in [
        (ticklease::parse_duration(&huge).unwrap_err(), 400),
        (check(JobOptions::cron(&huge)), 400),
        (check(JobOptions::cron("0 3 * * *").tz(&huge)), 400),
        (connect(&format!("memory://?{huge}=1")).await.unwrap_err(), 400),
        (connect(&format!("{}://", "a".repeat(1 << 20))).await.unwrap_err(), 400),
        (connect(&format!("sqlite:///{huge}")).await.unwrap_err(), 2048),
    ] {
        assert!(error.message().len() <= most, "{:.200}", error.message());
    }
}
