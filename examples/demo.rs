//! `make demo`: five replica processes, each with its own timer, share one SQLite file.
//!
//! The file is kept for the dashboard if the argument names a folder for it, below this one.

#![expect(clippy::print_stdout, reason = "the demo is its output")]

use std::{
    collections::BTreeMap,
    error::Error,
    io::{BufRead, BufReader, PipeWriter},
    path::Path,
    process::{Child, Command, Stdio},
    time::Duration,
};

use ticklease::{JobOptions, Ran, Timestamp};

const PERIOD: Duration = Duration::from_secs(1);
const REPLICAS: u32 = 5;
const TICKS: usize = 12;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [url, number] => replica(url, number.parse()?),
        [folder] => watch(Path::new(folder)).map(|()| suggest_dashboard(folder)),
        _ => watch(tempfile::tempdir()?.path()),
    }
}

/// What a service adds to the timer that it already has.
#[tokio::main(flavor = "current_thread")]
async fn replica(url: &str, number: u32) -> Result {
    // The watcher holds the other end of standard input, so no replica outlives it.
    std::thread::spawn(|| std::process::exit(std::io::stdin().lines().count().min(1) as i32));
    let client = ticklease::connect(url, "demo").await?;
    let job = client.job("cleanup", JobOptions::every(PERIOD).ttl(PERIOD / 2))?;

    // Timers wander, so each replica's phase moves on by a fifth of the period every round.
    for round in number.. {
        let next = job.schedule().after(job.status().await?.store_time)?;
        let fire = next + PERIOD / 20 + PERIOD * (round % REPLICAS) / 6;
        tokio::time::sleep(fire.duration_since(job.status().await?.store_time).unsigned_abs())
            .await;
        let ran = job.try_run(|tick| async move {
            println!("ran {number} {}", tick.at());
            tokio::time::sleep(PERIOD / 10).await;
            Ok::<_, std::io::Error>(())
        });
        if let Ok(Ran::Skipped(_)) = ran.await {
            println!("skipped");
        }
    }
    Ok(())
}

fn spawn(url: &str, number: u32, output: &PipeWriter) -> Result<Child> {
    let mut command = Command::new(std::env::current_exe()?);
    Ok(command
        .args([url, &number.to_string()])
        .stdin(Stdio::piped())
        .stdout(output.try_clone()?)
        .spawn()?)
}

/// Starts the replicas, kills one while it runs the job, and counts what they report.
fn watch(folder: &Path) -> Result {
    std::fs::create_dir_all(folder)?;
    let url = format!("sqlite://{}/demo.db", std::path::absolute(folder)?.display());
    let (reports, output) = std::io::pipe()?;
    let mut replicas =
        (1..=REPLICAS).map(|number| spawn(&url, number, &output)).collect::<Result<Vec<_>>>()?;
    drop(output);
    println!("{REPLICAS} replicas each try the job every second, on staggered timers.\n");

    let (mut runs, mut skips) = (BTreeMap::<Timestamp, u32>::new(), 0);
    for line in BufReader::new(reports).lines() {
        let line = line?;
        let ["ran", number, tick] = line.split(' ').collect::<Vec<_>>()[..] else {
            skips += 1;
            continue;
        };
        let tick: Timestamp = tick.parse()?;
        if runs.len() == TICKS && !runs.contains_key(&tick) {
            break;
        }
        *runs.entry(tick).or_default() += 1;
        println!("tick {}  replica {number} ran the job", tick.strftime("%T"));
        if runs.len() == TICKS / 2 {
            replicas[number.parse::<usize>()? - 1].kill()?;
            println!("               replica {number} is killed (kill -9) in the middle of it");
        }
    }
    for replica in &mut replicas {
        replica.kill()?;
        replica.wait()?;
    }

    let (first, last) =
        runs.keys().next().zip(runs.keys().last()).ok_or("no replica ran the job")?;
    let ticks = last.duration_since(*first).as_secs() as usize + 1;
    let (total, twice) =
        (runs.values().sum::<u32>(), runs.values().filter(|runs| **runs > 1).count());
    println!(
        "\n{ticks} ticks, {total} runs, {skips} tries skipped; {twice} ticks ran twice, {} did not run.",
        ticks - runs.len()
    );
    if twice > 0 { Err("a tick ran twice".into()) } else { Ok(()) }
}

fn suggest_dashboard(folder: &str) {
    println!(
        "\nTo see these runs in a browser, start the dashboard. With its replicas gone, the job is soon overdue.\n"
    );
    println!("  cargo run -p ticklease-cli --no-default-features --features sqlite -- \\");
    println!("    serve --url \"sqlite://$PWD/{folder}/demo.db\" --namespace demo");
}
