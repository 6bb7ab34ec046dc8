//! A URL leads to the user and the database that it leads to in redis-cli, or in the client that
//! it was written for.

use std::process::Command;

use crate::support::{
    process::{scratch, tool},
    redis::Redis,
    *,
};

const ADMIN: &str = "--user admin --pass admin --no-auth-warning";

fn server(settings: &str) -> Redis {
    let users = [
        "default on >secret",
        "admin on >admin",
        "app on >p@ss/w:rd",
        "ro on >a/b",
        "free on nopass",
    ];
    let users = users.map(|user| format!("user {user} ~* &* +@all\n")).concat();
    Redis::start(&(users + settings))
}

/// Such as `app/2`, from a line of `CLIENT LIST`.
fn user_and_database(client: &str) -> String {
    let field = |name| client.split_whitespace().find_map(|it| it.strip_prefix(name)).unwrap();
    format!("{}/{}", field("user="), field("db="))
}

/// redis-cli goes on after a login or a database is refused, and only says so.
pub fn by_redis_cli(url: &str, flags: &[String]) -> Option<String> {
    let mut command = Command::new(tool("redis-cli"));
    command.args(["--no-auth-warning", "-u", url]).args(flags).args(["client", "info"]);
    let output = command.env_remove("REDISCLI_AUTH").output().unwrap();
    let client = String::from_utf8_lossy(&output.stdout);
    (output.stderr.is_empty() && client.starts_with("id=")).then(|| user_and_database(&client))
}

async fn by_ticklease(redis: &Redis, url: &str) -> Result<String, String> {
    let client = connect(url).await.map_err(|error| error.to_string())?;
    let clients = redis.cli(&format!("{ADMIN} client list"));
    let own = clients.lines().rfind(|line| line.contains("cmd=eval")).unwrap();
    client.close().await.unwrap();
    redis.cli(&format!("{ADMIN} client kill type normal"));
    Ok(user_and_database(own))
}

#[tokio::test(flavor = "multi_thread")]
async fn each_url_means_what_it_means_to_redis_cli() {
    let redis = server("");
    let same = |url, meaning| (url, Some(meaning), Ok(meaning));
    let refused = |url, words| (url, None, Err(words));
    let mut wrong = Vec::new();
    for (url, theirs, ours) in [
        same("redis://default:secret@HOST", "default/0"),
        same("redis://secret@HOST", "default/0"),
        same("redis://secre%74@HOST/", "default/0"),
        same("REDIS://secret@HOST/0", "default/0"),
        same("redis://secret@localhost:PORT/15", "default/15"),
        same("redis://secret@HOST/02", "default/2"),
        same("redis://secret@HOST/2/", "default/2"),
        same("redis://secret@HOST/2?socket_timeout=5", "default/2"),
        same("redis://app:p%40ss%2Fw%3Ard@HOST/3", "app/3"),
        same("redis://app:p%40ss%2fw:rd@HOST", "app/0"),
        same("redis://free:@HOST", "free/0"),
        same("redis://free:anything@HOST", "free/0"),
        refused("redis://HOST", "password"),
        refused("redis://wrong@HOST", "password"),
        refused("redis://app@HOST", "password"),
        refused("redis://app:secret@HOST", "password"),
        refused("redis://nobody:secret@HOST", "password"),
        refused("redis://app:p@ss%2Fw:rd@HOST", "%40"),
        refused("redis://secret%zz@HOST", "%25"),
        refused("redis://secret@HOST/16", "database"),
        refused("redis://secret@HOST/-1", "database"),
        refused("redis:secret@HOST", "//"),
        // Known differences. These have always worked, as they do in redis-py.
        ("redis://:secret@HOST", None, Ok("default/0")),
        ("redis://free@HOST", None, Ok("free/0")),
        ("redis://secret@HOST/1?db=2", Some("default/1"), Ok("default/2")),
        // redis-cli guesses here, and a wrong guess is another store.
        ("redis://secret@HOST/two", Some("default/0"), Err("is a number")),
        ("redis://secret@HOST/0?replics=1", Some("default/0"), Err("unknown option")),
        ("redis://ro:a/b@HOST", Some("ro/0"), Err("%2F")),
    ] {
        let url = url.replace("HOST", &redis.address()).replace("PORT", &redis.0.port.to_string());
        let found = (by_redis_cli(&url, &[]), by_ticklease(&redis, &url).await);
        if found.0.as_deref() != theirs || !is_as_expected(&found.1, ours) {
            wrong.push(format!("{url}: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// An expected error is a few words of the message.
pub fn is_as_expected(found: &Result<String, String>, expected: Result<&str, &str>) -> bool {
    match (found, expected) {
        (Ok(found), Ok(expected)) => found == expected,
        (Err(message), Err(words)) => message.contains(words),
        _ => false,
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_urls_of_other_clients_keep_their_meaning_or_are_told_what_to_write() {
    let socket = scratch().join("socket").display().to_string();
    let redis = server(&format!("unixsocket {socket}"));
    let mut wrong = Vec::new();
    for (url, expected) in [
        // redis-py, and Django through it.
        (
            "redis://:secret@HOST/1?socket_timeout=0.5&retry_on_timeout=True&protocol=3",
            Ok("default/1"),
        ),
        ("redis://:secret@HOST/1?CLIENT_CLASS=django_redis.client.DefaultClient", Ok("default/1")),
        ("redis://HOST?db=4&username=ro&password=a/b&decode_responses=True", Ok("ro/4")),
        ("unix://free@SOCKET?db=5", Ok("free/5")),
        ("unix://SOCKET?db=5&password=secret", Ok("default/5")),
        ("unix://run/redis.sock", Err("redis+unix:///run/redis.sock")),
        ("rediss+unix://:secret@SOCKET", Err("no TLS")),
        // Celery.
        ("redis+socket://:secret@SOCKET?virtual_host=6", Ok("default/6")),
        ("sentinel://:secret@HOST;sentinel://:secret@HOST", Err("redis+sentinel://")),
        ("redis://:secret@HOST/0?ssl_cert_reqs=CERT_NONE", Err("add an s")),
        ("redis://:secret@HOST/0?ssl=true", Err("rediss://")),
        ("redis://:secret@HOST/0?ssl=False", Ok("default/0")),
        // Spring, through Lettuce.
        ("redis://secret@HOST?database=7&timeout=10s&clientName=shop", Ok("default/7")),
        ("redis-socket://secret@SOCKET?database=8", Ok("default/8")),
        ("redis-sentinel://secret@HOST/0#main", Err("redis+sentinel://")),
        // go-redis.
        ("redis://:secret@HOST/9?dial_timeout=3&read_timeout=6s&max_retries=2", Ok("default/9")),
    ] {
        let url = url.replace("HOST", &redis.address()).replace("SOCKET", &socket);
        let found = by_ticklease(&redis, &url).await;
        if !is_as_expected(&found, expected) || format!("{found:?}").contains("secret") {
            wrong.push(format!("{url}: {found:?}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_separate_user_and_password_replace_those_of_the_url() {
    let redis = server("");
    let builder =
        |login| Client::builder(&format!("redis://{login}{}", redis.address())).timeout(secs(20));
    for builder in [
        builder("").password("secret"),
        builder("app@").password("p@ss/w:rd"),
        builder("nobody:wrong@").user("app").password("p@ss/w:rd"),
        builder("").user("free"),
    ] {
        exercise(&builder.connect().await.unwrap()).await;
    }
    assert_eq!(kind(builder("").user("secret").connect().await), ErrorKind::Auth);
    assert_eq!(kind(builder("secret@").password("wrong").connect().await), ErrorKind::Auth);
}
