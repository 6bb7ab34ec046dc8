use ticklease_core::{Commit, Committed, Condition, Value, Write, limits};

use crate::harness::{LONG, SHORT, key, lease, names};

cases! {
    async fn a_value_holds_any_bytes(store) {
        let every_byte: Vec<u8> = (0..=255).cycle().take(store.capabilities().value_bytes).collect();
        for bytes in [every_byte, Vec::new(), b"$value".to_vec(), vec![0]] {
            store.put("a", bytes.clone()).await?;
            ensure_eq!(store.bytes("a").await?, Some(bytes));
        }
    }

    async fn versions_grow_across_deletions(store) {
        let mut last = None;
        for _ in 0..10 {
            let version = Some(store.put("a", "same").await?);
            ensure!(version > last);
            last = Some(store.put("a", "same").await?);
            ensure!(last > version);
            store.delete("a").await?;
            ensure!(store.page("", None, 10).await?.is_empty());
        }
        store.delete("never there").await?;
    }

    async fn a_commit_needs_the_version_that_it_names(store) {
        let put_if = |version| Ok::<_, ticklease_core::Error>(Commit::new(vec![Condition::Version(key("a")?, version)], vec![Write::put(key("a")?, "new")]));
        let Committed::Applied(first) = store.commit(&put_if(None)?).await?.outcome else { wrong!("refused") };
        let second = store.put("a", "second").await?;
        for stale in [None, first] {
            ensure_eq!(store.commit(&put_if(stale)?).await?.outcome, Committed::Refused(vec![store.entry("a").await?]));
        }
        ensure_eq!(store.entry("a").await?.value, Some(Value::new("second", second)));
        let Committed::Applied(third) = store.commit(&put_if(Some(second))?).await?.outcome else { wrong!("refused") };
        ensure_eq!(store.entry("a").await?.version(), third);
    }

    async fn a_commit_needs_the_lease_that_it_names(store) {
        let save = |id| Ok::<_, ticklease_core::Error>(Commit::new(vec![Condition::Held(key("a")?, id)], vec![Write::put(key("a")?, "cursor")]));
        let expired = store.take(["a"], SHORT).await?;
        store.expired("a").await?;
        ensure_eq!(store.commit(&save(expired.id)?).await?.outcome, Committed::Refused(vec![store.entry("a").await?]));
        let current = store.take(["a"], LONG).await?;
        for id in [expired.id, lease(["a"], LONG)?.id] {
            ensure!(matches!(store.commit(&save(id)?).await?.outcome, Committed::Refused(entries) if entries[0].is_held_by(current.id)));
        }
        ensure_eq!(store.bytes("a").await?, None);
        store.revoke(&key("a")?).await?;
        ensure!(matches!(store.commit(&save(current.id)?).await?.outcome, Committed::Applied(Some(_))));
    }

    async fn writing_a_value_leaves_the_holder(store) {
        let request = store.take(["a"], LONG).await?;
        store.put("a", "value").await?;
        ensure!(store.entry("a").await?.is_held_by(request.id));
        store.delete("a").await?;
        ensure!(store.entry("a").await?.is_held_by(request.id));
        ensure!(store.extend(&request, LONG).await?);
    }

    async fn a_commit_is_all_or_none_and_names_what_is_in_the_way(store) {
        let (a, b) = (store.put("a", "a").await?, store.put("b", "b").await?);
        let leader = store.take(["leader"], LONG).await?;
        let writes = vec![Write::delete(key("a")?), Write::put(key("b")?, "new"), Write::put(key("c")?, "new")];
        let wrong = vec![
            Condition::Version(key("z")?, Some(a)),
            Condition::Version(key("a")?, Some(a)),
            Condition::Version(key("b")?, None),
            Condition::Held(key("b")?, leader.id),
        ];
        let Committed::Refused(entries) = store.commit(&Commit::new(wrong, writes.clone())).await?.outcome else { wrong!("applied") };
        ensure_eq!(names(&entries), ["b", "z"]);
        ensure_eq!((entries[0].version(), entries[1].is_empty()), (Some(b), true));
        ensure_eq!((store.bytes("a").await?, store.bytes("c").await?), (Some(b"a".to_vec()), None));

        let right = vec![Condition::Held(key("leader")?, leader.id), Condition::Version(key("b")?, Some(b)), Condition::Version(key("z")?, None)];
        let Committed::Applied(version) = store.commit(&Commit::new(right, writes)).await?.outcome else { wrong!("refused") };
        let entries = store.page("", None, 10).await?;
        ensure_eq!(names(&entries), ["b", "c", "leader"]);
        ensure_eq!((entries[0].version(), entries[1].version()), (version, version));
    }

    async fn the_largest_commit_is_served(store) {
        let (held, mut conditions) = (Vec::from_iter((0..limits::COMMIT_ITEMS).map(|n| format!("held-{n}"))), Vec::new());
        for names in held.chunks(store.capabilities().keys_per_lease.max(1)) {
            let lease = store.take(names, LONG).await?;
            conditions.extend(lease.keys.iter().map(|key| Condition::Held(key.clone(), lease.id)));
        }
        let bytes = vec![1; limits::COMMIT_BYTES / limits::COMMIT_ITEMS - 4];
        let writes = (0..limits::COMMIT_ITEMS).map(|n| Ok(Write::put(key(&format!("v{n:03}"))?, bytes.clone())));
        let commit = Commit::new(conditions, writes.collect::<ticklease_core::Result<_>>()?);
        ensure!(matches!(store.commit(&commit).await?.outcome, Committed::Applied(Some(_))));
        let entries = store.page("v", None, 100).await?;
        ensure_eq!(entries.len(), limits::COMMIT_ITEMS);
        ensure!(entries.iter().all(|entry| entry.value.as_ref().is_some_and(|value| value.bytes == bytes)));
    }
}
