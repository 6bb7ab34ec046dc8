//! A lock service keeps records of other services' transactions, and asks each service which of
//! them it may delete.
//!
//!     cargo run -p ticklease-examples --bin sweeper [URL]

#![expect(clippy::print_stdout, reason = "an example")]

use std::{error::Error, time::Duration};

use ticklease::{Admission, JobOptions, LedgerOptions, Ran, SweepOptions, Verdict};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = std::env::args().nth(1).unwrap_or_else(|| "memory://".into());
    let client = ticklease::connect(&url, "example").await?;
    let ledger = client.ledger("commits", LedgerOptions::new())?;

    for service in ["orders", "payments", "search"] {
        ledger.put(service, b"finished").await?;
        ledger.put(service, b"running").await?;
        // This transaction was given up for dead, and must never commit.
        ledger.tombstone(service, b"aborted").await?;
    }
    // A commit under way pins its record, which no verdict then deletes.
    let _committing = ledger.admit("orders", b"committing").await?;

    let job = client.job("sweep-commits", JobOptions::every(Duration::from_secs(1)))?;
    let sweep =
        async |tick: ticklease::Tick| ledger.sweep(&SweepOptions::new().under(&tick), probe).await;
    match job.try_run(sweep).await? {
        Ran::Succeeded(reports) => {
            for report in reports {
                println!("{}: {:?}, {} deleted", report.target, report.outcome, report.deleted);
            }
        }
        Ran::Failed(error) => return Err(error.into()),
        Ran::Skipped(skip) => println!("another replica sweeps: {skip}"),
    }

    let is_barred = matches!(ledger.admit("search", b"aborted").await?, Admission::Tombstoned);
    println!("the aborted transaction of search is still barred: {is_barred}");
    Ok(client.close().await?)
}

/// Stands in for a call to the service.
async fn probe(service: String) -> Result<Verdict, &'static str> {
    match service.as_str() {
        "orders" => Ok(Verdict::alive(["running"])),
        "payments" => Ok(Verdict::Unreachable),
        _ => Err("the answer made no sense"),
    }
}
