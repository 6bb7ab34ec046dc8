//! What a job's history and its backlog cost.

use std::time::{Duration, Instant};

use serde_json::json;
use ticklease::{Client, JobOptions};
use ticklease_core::{Namespace, Page, Read, Target};

use crate::Result;

/// Runs one job `runs` times, back to back, with a history of `entries`.
pub(crate) async fn force(client: Client, entries: u32, runs: u32) -> Result<()> {
    let hourly = JobOptions::every(Duration::from_secs(3600));
    let (job, start) = (client.job("job", hourly.history(entries))?, Instant::now());
    for _ in 0..runs {
        job.force_tick().await?.granted().ok_or("the job is busy")?.release().await?;
    }
    client.flush().await;
    println!("{}", json!({ "cycles": runs, "seconds": start.elapsed().as_secs_f64() }));
    Ok(client.close().await?)
}

/// Lets `ticks` ticks go by with no replica, and times the loop that then runs them.
pub(crate) async fn drain(client: Client, ticks: u32) -> Result<()> {
    const PERIOD: Duration = Duration::from_millis(10);
    let job = client.job("job", JobOptions::every(PERIOD).catch_up(Duration::from_secs(3600)))?;
    job.wait_tick().await?.release().await?;
    tokio::time::sleep(PERIOD * ticks).await;

    let (started, mut starts) = tokio::sync::mpsc::unbounded_channel();
    let (start, mut end) = (Instant::now(), Instant::now());
    let running = job.start(move |_| std::future::ready(started.send(Instant::now())));
    for _ in 0..ticks {
        end = starts.recv().await.ok_or("the loop has ended")?;
    }
    running.stop().await?;
    println!("{}", json!({ "cycles": ticks, "seconds": (end - start).as_secs_f64() }));
    Ok(client.close().await?)
}

/// Adds up the namespace's keys and values.
pub(crate) async fn stored(url: &str, namespace: &str) -> Result<()> {
    let target = Target::new(url, Namespace::new(namespace)?, Duration::from_secs(5));
    let store = ticklease::registry().backend(&target)?.open(&target).await?;
    let (mut bytes, mut after) = (0, None);
    loop {
        let page = store.read(&Read::Page(Page::new("", after, 500))).await?.outcome;
        bytes +=
            page.iter().map(|entry| entry.key.as_str().len() + entry.value_bytes()).sum::<usize>();
        let Some(last) = page.last() else { break };
        after = Some(last.key.clone());
    }
    println!("{}", json!({ "bytes": bytes }));
    Ok(())
}
