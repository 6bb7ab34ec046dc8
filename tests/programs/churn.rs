//! Makes and ends clients, leases and jobs, for `tests/faults/churn.rs` to watch.

use std::time::Duration;

use ticklease::{ErrorKind, JobOptions, LeaseOptions};
use tokio::time::{Instant, sleep, timeout};

/// The bytes that are allocated and not yet freed.
#[expect(unsafe_code)]
fn heap_bytes() -> usize {
    // SAFETY: it takes nothing, and only reads the allocator's counters under their locks.
    let heap = unsafe { nix::libc::mallinfo2() };
    heap.uordblks + heap.hblkhd
}

/// Goes on for at least this time and so many rounds, and notes the heap's size after each.
/// `CHURN_LEAKS` plants a leak, to show that it is seen.
pub(crate) async fn run(time: Duration, rounds: u64) {
    let (end, options, ms) = (Instant::now() + time, LeaseOptions::new(), Duration::from_millis);
    // With a timeout that a loaded machine does not reach.
    let connect = async || crate::builder().timeout(ms(20_000)).connect().await.unwrap();
    let lasting = connect().await;
    let leaks = std::env::var_os("CHURN_LEAKS").is_some();
    let scheduler = lasting.scheduler(4).unwrap();
    for round in (0_u64..).take_while(|round| *round < rounds || Instant::now() < end) {
        let client = connect().await;
        for (n, client) in [&lasting, &client].repeat(5).into_iter().enumerate() {
            let key = format!("key-{round}-{n}");
            let lease = client.acquire(&key, None, &options).await.unwrap();
            let busy = client.acquire(&key, Some(ms(2)), &options).await.unwrap_err();
            assert_eq!(busy.kind(), ErrorKind::Busy);
            drop(timeout(Duration::ZERO, client.try_acquire(format!("{key}-cut"), &options)).await);
            if leaks {
                std::hint::black_box(Box::leak(Box::new(0_u8)));
            }
            if n % 4 < 2 {
                lease.release().await.unwrap();
            }
        }
        let (name, work) = (format!("job-{}", round % 50), async |_| Ok::<_, String>(()));
        let job = JobOptions::every(ms(20)).run_on_start(true);
        scheduler.add(lasting.job(&name, job.clone()).unwrap(), work).unwrap();
        let running = client.job(&name, job).unwrap().start(work);
        sleep(ms(50)).await;
        running.stop().await.unwrap();
        assert!(scheduler.remove(&name).await.unwrap());
        client.close().await.unwrap();
        crate::append("heap", &heap_bytes().to_string());
    }
    lasting.close().await.unwrap();
}
