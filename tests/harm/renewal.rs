//! Renewal depends on nothing else that the process does.

use futures_util::FutureExt;

use crate::support::{faulty::Fault, sim::Sim, *};

on_every_store! {
    async fn a_lease_is_renewed_while_the_programs_runtime_is_blocked(store) {
        let block = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                let client = store.client().await;
                let lease = take(&client, "x", &ttl(store.within_reach(secs(4)))).await;
                lease.renew().await.unwrap();
                // A call that stops halfway must not be in the way either.
                let options = long();
                let mut halfway = Box::pin(client.try_acquire("y", &options));
                let _first_poll = (&mut halfway).now_or_never();
                block_until(String::new, || client.metrics().renewals >= 5 || !lease.is_held());
                assert!(lease.is_held());
            });
        };
        tokio::task::spawn_blocking(block).await.unwrap();
    }
}

#[tokio::test]
async fn a_long_run_of_calls_on_memory_lets_other_tasks_in() {
    let client = connect("memory://").await.unwrap();
    let other = tokio::spawn(async {});
    for _ in 0..1000 {
        client.job_status("j").await.unwrap();
    }
    assert!(other.is_finished());
}

#[tokio::test(start_paused = true)]
async fn renewal_goes_on_after_a_backend_has_panicked_in_it() {
    let sim = Sim::starting("00:00:00");
    let (client, faults) = sim.faulty().await;
    let lease = take(&client, "x", &LeaseOptions::new()).await;
    faults.next("renew", Fault::Panic);
    sim.go_to("00:05:00").await;
    assert!(lease.is_held());
}

#[tokio::test(start_paused = true)]
async fn a_backends_panic_in_a_call_is_an_error_and_a_release_is_tried_again_after_it() {
    let (client, faults) = Sim::starting("00:00:00").faulty().await;
    faults.next("acquire", Fault::Panic);
    assert_eq!(kind(client.try_acquire("x", &long()).await), ErrorKind::Internal);
    client.flush().await;
    let lease = take(&client, "x", &long()).await;
    faults.next("release", Fault::Panic);
    assert_eq!(kind(lease.release().await), ErrorKind::Internal);
    client.flush().await;
    assert_eq!(client.holders("").await.unwrap(), []);
}
