//! Rust's replica of the job that all five languages share. See `tests/bindings/side_by_side.rs`.

use std::{path::Path, time::Duration};

use ticklease::{JobOptions, Tick};
use tokio::signal::unix::{SignalKind, signal};

async fn count(tick: Tick) -> ticklease::Result<()> {
    let saved = tick.checkpoint().map(|bytes| String::from_utf8(bytes).unwrap());
    let counter = saved.map_or(0, |text| text.parse::<u64>().unwrap()) + 1;
    tick.save_checkpoint(counter.to_string().as_bytes()).await?;
    crate::append("ticks", &format!("rust {} {counter}", tick.at().as_second()));
    if Path::new("hang-rust").exists() {
        crate::append("hanging-rust", "");
        std::future::pending::<()>().await;
    }
    Ok(())
}

pub(crate) async fn run() {
    let mut terminate = signal(SignalKind::terminate()).unwrap();
    let client = crate::builder().connect().await.unwrap();
    let options = JobOptions::every(Duration::from_secs(1)).ttl(Duration::from_secs(3));
    let _running = client.job("shared", options).unwrap().start(count);
    terminate.recv().await;
    client.close().await.unwrap();
}
