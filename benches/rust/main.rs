//! The Rust worker of the benchmarks. `benches/run.py` starts it, and reads its lines of JSON.

#![allow(clippy::print_stdout, clippy::disallowed_methods, reason = "it measures and reports")]

mod history;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use serde_json::json;
use ticklease::{Client, JobOptions, Lease, LeaseOptions, Timestamp};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "usage: cycle URL CALLERS SECONDS | hold URL LEASES TTL SECONDS | \
                     jobs URL NAMESPACE JOBS PERIOD FIRST_TICK TICKS | \
                     force URL NAMESPACE HISTORY RUNS | drain URL TICKS | stored URL NAMESPACE";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let seconds = |text: &str| Result::Ok(Duration::try_from_secs_f64(text.parse()?)?);
    let own = format!("bench-{}", std::process::id());
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cycle", url, callers, time] => {
            cycle(ticklease::connect(url, &own).await?, callers.parse()?, seconds(time)?).await
        }
        ["hold", url, leases, ttl, time] => {
            let client = ticklease::connect(url, &own).await?;
            hold(client, leases.parse()?, seconds(ttl)?, seconds(time)?).await
        }
        ["jobs", url, namespace, count, period, first, ticks] => {
            let client = ticklease::connect(url, namespace).await?;
            jobs(client, count.parse()?, seconds(period)?, first.parse()?, ticks.parse()?).await
        }
        ["force", url, namespace, entries, runs] => {
            history::force(
                ticklease::connect(url, namespace).await?,
                entries.parse()?,
                runs.parse()?,
            )
            .await
        }
        ["drain", url, ticks] => {
            history::drain(ticklease::connect(url, &own).await?, ticks.parse()?).await
        }
        ["stored", url, namespace] => history::stored(url, namespace).await,
        _ => Err(USAGE.into()),
    }
}

async fn take(client: &Client, key: &str, options: &LeaseOptions) -> Result<Lease> {
    Ok(client.try_acquire(key, options).await?.granted().ok_or("a key of its own is busy")?)
}

async fn cycle(client: Client, callers: usize, time: Duration) -> Result<()> {
    let round = async |time: Duration| {
        let end = Instant::now() + time;
        let caller = |n| {
            let client = client.clone();
            tokio::spawn(async move {
                let (key, options, mut cycles) = (format!("key-{n}"), LeaseOptions::new(), 0_u64);
                while Instant::now() < end {
                    take(&client, &key, &options).await?.release().await?;
                    cycles += 1;
                }
                Result::Ok(cycles)
            })
        };
        try_join_all((0..callers).map(caller)).await?.into_iter().sum::<Result<u64>>()
    };
    round(time.min(Duration::from_millis(200))).await?;
    let start = Instant::now();
    let cycles = round(time).await?;
    println!("{}", json!({ "cycles": cycles, "seconds": start.elapsed().as_secs_f64() }));
    Ok(client.close().await?)
}

async fn hold(client: Client, count: usize, ttl: Duration, time: Duration) -> Result<()> {
    let options = LeaseOptions::new().ttl(ttl);
    take(&client, "warm-up", &options).await?.release().await?;
    let before = resident_bytes()?;
    let takes =
        stream::iter(0..count).map(async |n| take(&client, &format!("key-{n}"), &options).await);
    let leases: Vec<Lease> = takes.buffer_unordered(64).try_collect().await?;
    println!("{}", json!({ "holding": leases.len() }));

    let cpu = cpu_seconds();
    tokio::time::sleep(time).await;
    let report = json!({
        "lost": leases.iter().filter(|lease| !lease.is_held()).count(),
        "bytes_per_lease": (resident_bytes()? - before) / count as f64,
        "cpu_share": (cpu_seconds() - cpu) / time.as_secs_f64(),
    });
    println!("{report}");
    let releases = stream::iter(&leases).map(Lease::release).buffer_unordered(64);
    releases.try_for_each(async |_| Ok(())).await?;
    Ok(client.close().await?)
}

async fn jobs(
    client: Client,
    count: usize,
    period: Duration,
    first: u64,
    ticks: u32,
) -> Result<()> {
    let resident = resident_bytes()?;
    let (scheduler, runs) = (client.scheduler(64)?, Arc::new(Mutex::new(Vec::new())));
    let options =
        JobOptions::every(period).offset(Duration::from_secs(first % period.as_secs().max(1)));
    for n in 0..count {
        let runs = runs.clone();
        scheduler.add(client.job(&format!("job-{n}"), options.clone())?, move |tick| {
            runs.lock().push((n, tick.at().as_second(), since(tick.at())));
            async { Ok::<_, String>(()) }
        })?;
    }
    let first = Timestamp::from_second(first.try_into()?)?;
    let sleep_until = |time| tokio::time::sleep(Duration::from_secs_f64((-since(time)).max(0.0)));
    // Whole periods are counted, so that what a loop does ahead of its tick is in the cost.
    let margin = Duration::from_millis(100);
    sleep_until(first - margin).await;
    let cpu = cpu_seconds();
    let last = first + period * ticks.saturating_sub(1);
    sleep_until(last + period - margin).await;
    let (cpu, grown) = (cpu_seconds() - cpu, resident_bytes()? - resident);
    scheduler.stop().await?;

    let mut runs = std::mem::take(&mut *runs.lock());
    runs.retain(|(_, tick, _)| (first.as_second()..=last.as_second()).contains(tick));
    let report = json!({
        "runs": runs.iter().map(|(job, tick, _)| (job, tick)).collect::<Vec<_>>(),
        "cpu_seconds": cpu,
        "bytes_per_job": grown / count as f64,
        "last_start_seconds": runs.iter().map(|(_, _, delay)| *delay).fold(0.0, f64::max),
    });
    println!("{report}");
    Ok(client.close().await?)
}

fn since(time: Timestamp) -> f64 {
    (Timestamp::now().as_microsecond() - time.as_microsecond()) as f64 / 1e6
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

fn resident_bytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(kib.ok_or("no VmRSS in /proc/self/status")?.trim().parse::<f64>()? * 1024.0)
}
