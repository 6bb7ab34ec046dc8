//! Makes and ends clients, leases and jobs, for `tests/faults/churn.rs` to watch.

use std::time::Duration;

use ticklease::{ErrorKind, JobOptions, LeaseOptions};
use tokio::time::{Instant, sleep, timeout};

pub(crate) async fn run(time: Duration) {
    let (end, options, ms) = (Instant::now() + time, LeaseOptions::new(), Duration::from_millis);
    let lasting = crate::builder().connect().await.unwrap();
    let scheduler = lasting.scheduler(4).unwrap();
    for round in (0_u64..).take_while(|_| Instant::now() < end) {
        let client = crate::builder().connect().await.unwrap();
        for (n, client) in [&lasting, &client].repeat(5).into_iter().enumerate() {
            let key = format!("key-{round}-{n}");
            let lease = client.acquire(&key, None, &options).await.unwrap();
            let busy = client.acquire(&key, Some(ms(2)), &options).await.unwrap_err();
            assert_eq!(busy.kind(), ErrorKind::Busy);
            drop(timeout(Duration::ZERO, client.try_acquire(format!("{key}-cut"), &options)).await);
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
    }
    lasting.close().await.unwrap();
}
