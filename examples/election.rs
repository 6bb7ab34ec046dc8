//! One node of a cluster does the housekeeping, and its successor goes on from its cursor.
//!
//! Run it in several terminals with the same URL, and stop the leader with Ctrl-C or `kill -9`:
//!
//!     cargo run -p ticklease-examples --bin election -- sqlite:///tmp/election.db

#![expect(clippy::print_stdout, reason = "an example")]

use std::{error::Error, time::Duration};

use ticklease::{ElectionOptions, Lease};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = std::env::args().nth(1).unwrap_or_else(|| "memory://".into());
    let client = ticklease::connect(&url, "example").await?;
    let election =
        client.election("housekeeping", ElectionOptions::new().ttl(Duration::from_secs(5)))?;

    let candidate = election.start(keep_house);
    tokio::signal::ctrl_c().await?;
    for member in election.members().await? {
        println!("{} is a {}", member.owner, if member.is_leader { "leader" } else { "follower" });
    }
    // This waits for the page in hand, and then frees the lease for a successor at once.
    candidate.stop().await?;
    Ok(client.close().await?)
}

/// Runs only on the leader, and is dropped if the lease is lost.
async fn keep_house(leader: Lease) -> ticklease::Result<()> {
    let saved = leader.checkpoint().and_then(|cursor| cursor.try_into().ok());
    let mut page = saved.map_or(0, u64::from_be_bytes);
    while !leader.is_stopping() {
        println!("leading with fence {}: page {page}", leader.fence());
        tokio::time::sleep(Duration::from_millis(500)).await;
        page += 1;
        leader.save_checkpoint(&page.to_be_bytes()).await?;
    }
    Ok(())
}
