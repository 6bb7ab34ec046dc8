//! The Rust replicas that the tests start as processes. The store is `TICKLEASE_URL`, with
//! `TICKLEASE_NAMESPACE`, and files go to the working folder. If `THROUGH_A_POOL` is set, that URL
//! goes to a pool of the replica's own.

#![allow(clippy::unwrap_used, clippy::panic, reason = "test programs fail by panicking")]

mod churn;
mod shared;
mod witness;

use std::{fs::File, io::Write, time::Duration};

use ticklease::{Client, ClientBuilder};

fn builder() -> ClientBuilder {
    let variable = |name| std::env::var(name).unwrap();
    let url = variable("TICKLEASE_URL");
    let builder = if std::env::var_os("THROUGH_A_POOL").is_some() {
        let options = sqlx::postgres::PgPoolOptions::new().acquire_timeout(Duration::from_secs(1));
        Client::builder_for_pool(options.connect_lazy(&url).unwrap())
    } else {
        Client::builder(&url)
    };
    builder.namespace(variable("TICKLEASE_NAMESPACE"))
}

/// In one write, so that the lines of several processes do not mix.
fn append(file: &str, line: &str) {
    let mut file = File::options().create(true).append(true).open(file).unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["shared"] => shared::run().await,
        ["witness"] => witness::run().await,
        ["churn", seconds, rounds] => {
            churn::run(Duration::from_secs(seconds.parse().unwrap()), rounds.parse().unwrap()).await
        }
        _ => panic!("usage: replica shared | witness | churn SECONDS ROUNDS"),
    }
}
