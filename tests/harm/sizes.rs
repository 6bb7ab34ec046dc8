//! No reply grows with what is stored.

use ticklease_core::{Commit, Key, Write};

on_stores! {
    [Shared]

    async fn jobs_with_large_checkpoints_are_listed_in_pages_of_bounded_size(store) {
        let (coordinator, checkpoint) = (store.coordinator().await, "AAAA".repeat(21_845));
        let record = format!(r#"{{"format":1,"schedule":{{"every":"1h"}},"checkpoint":"{checkpoint}"}}"#);
        for write in (0..100).map(|n| Write::put(Key::new(&format!("k:{n:03}")).unwrap(), record.clone())) {
            coordinator.commit(&Commit::new(vec![], vec![write])).await.unwrap();
        }
        let (client, faults) = store.faulty().await;
        let names: Vec<String> = client.jobs("").await.unwrap().into_iter().map(|job| job.name).collect();
        assert_eq!(names, (0..100).map(|n| format!("{n:03}")).collect::<Vec<_>>());
        // 8.7 MB in pages of at most 1.5.
        assert!(faults.count("read") >= 6, "{} reads", faults.count("read"));
    }
}
