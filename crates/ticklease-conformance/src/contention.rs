//! Several clients at once.

use std::{
    collections::HashMap,
    pin::pin,
    sync::{Mutex, PoisonError},
};

use futures_util::{FutureExt, StreamExt, future::try_join_all, stream::FuturesUnordered};
use ticklease_core::{
    Acquire, Acquired, Commit, Committed, Condition, Fence, Released, Swap, Write,
};

use crate::harness::{Check, LONG, Store, key, lease};

/// For each key: whether a contender believes that it holds it, and the last fence.
type Beliefs = Mutex<HashMap<String, (bool, Option<Fence>)>>;

/// Takes and frees random sets of `size` of the keys until it has won `wins` times.
async fn contend(
    store: &Store<'_>,
    beliefs: &Beliefs,
    all: &[&str],
    size: usize,
    wins: usize,
) -> Check {
    let mut won = 0;
    while won < wins {
        let mut names = all.to_vec();
        fastrand::shuffle(&mut names);
        names.truncate(size);
        let request = lease(&names, LONG)?;
        if let Acquired::Granted(grant) = store.acquire(&request).await?.outcome {
            let believe = |held| {
                let mut beliefs = beliefs.lock().unwrap_or_else(PoisonError::into_inner);
                let swap = |name: &&str| {
                    beliefs.insert((*name).into(), (held, Some(grant.fence))).unwrap_or_default()
                };
                names.iter().map(swap).collect::<Vec<_>>()
            };
            for (held, fence) in believe(true) {
                ensure!(!held);
                ensure!(fence < Some(grant.fence));
            }
            tokio::task::yield_now().await;
            believe(false);
            ensure_eq!(store.free(&request).await?, Released::Freed);
            won += 1;
        }
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// Whether a renewal ends before nine in ten of the `size` commits that were waiting before it.
async fn overtakes(store: &Store<'_>, held: &Acquire, size: usize) -> Check<bool> {
    let mut waiting = FuturesUnordered::new();
    for n in 0..size {
        let mut put = Box::pin(async move { store.put(&format!("crowd-{n}"), [0; 1024]).await });
        match tokio::task::unconstrained(&mut put).now_or_never() {
            Some(done) => _ = done?,
            None => waiting.push(put),
        }
    }
    let (mut renewal, few) = (pin!(store.extend(held, LONG)), waiting.len() / 10);
    while waiting.len() > few {
        tokio::select! {
            biased;
            renewed = &mut renewal => return Ok(renewed?),
            Some(done) = waiting.next() => done.map(drop)?,
        }
    }
    Ok(renewal.await? && few == 0)
}

cases! {
    async fn a_renewal_does_not_queue_behind_other_calls(store) {
        let held = store.take(["a"], LONG).await?;
        ensure!(store.extend(&held, LONG).await?);
        // A quick store may serve a small crowd before the renewal reaches it.
        let mut has_overtaken = false;
        for size in [100, 400, 1600, 3200] {
            has_overtaken = has_overtaken || overtakes(store, &held, size).await?;
        }
        ensure!(has_overtaken);
    }

    async fn one_of_many_claims_wins(store) {
        let replicas = store.replicas(4).await?;
        for round in 0..10 {
            let name = format!("job-{round}");
            let claims = replicas.iter().cycle().take(8).map(|replica| async {
                let mut request = lease([&name], LONG)?;
                request.swap = Some(Swap::new(None, "claim"));
                let won = matches!(replica.acquire(&request).await?.outcome, Acquired::Granted(_));
                replica.free(&request).await.map(|_| usize::from(won))
            });
            ensure_eq!(try_join_all(claims).await?.iter().sum::<usize>(), 1);
        }
    }

    async fn copies_of_one_request_all_get_the_same_grant(store) {
        let replicas = store.replicas(4).await?;
        for round in 0..10 {
            let request = lease([format!("job-{round}")], LONG)?;
            let grants = try_join_all(replicas.iter().map(|replica| replica.granted(&request))).await?;
            ensure!(grants.iter().all(|grant| grant.fence == grants[0].fence));
        }
    }

    async fn under_load_a_key_has_one_holder_and_its_fences_grow(store) {
        let (replicas, beliefs) = (store.replicas(3).await?, Beliefs::default());
        try_join_all(replicas.iter().cycle().take(6).map(|replica| contend(replica, &beliefs, &["a"], 1, 15))).await?;
    }

    async fn overlapping_sets_in_any_order_never_share_a_key_or_deadlock(store) {
        let (replicas, beliefs) = (store.replicas(3).await?, Beliefs::default());
        let all = ["a", "b", "c", "d", "e", "f"];
        let contenders = replicas.iter().cycle().zip([1, 2, 3, 1, 2, 3]);
        try_join_all(contenders.map(|(replica, size)| contend(replica, &beliefs, &all, size, 8))).await?;
    }

    async fn racing_commits_lose_no_update(store) {
        let replicas = store.replicas(4).await?;
        let append_ten = |replica| async move {
            let (replica, mut done): (&Store<'_>, _) = (replica, 0);
            while done < 10 {
                let entry = replica.entry("list").await?;
                tokio::task::yield_now().await;
                let longer = vec![0; entry.value.as_ref().map_or(0, |value| value.bytes.len()) + 1];
                let commit = Commit::new(vec![Condition::Version(key("list")?, entry.version())], vec![Write::put(key("list")?, longer)]);
                done += usize::from(matches!(replica.commit(&commit).await?.outcome, Committed::Applied(_)));
            }
            Check::Ok(())
        };
        try_join_all(replicas.iter().map(append_ten)).await?;
        ensure_eq!(store.bytes("list").await?.map(|list| list.len()), Some(40));
    }

    async fn a_condition_on_a_key_that_is_not_written_still_excludes(store) {
        let replicas = store.replicas(2).await?;
        for round in 0..15 {
            let (a, b) = (key(&format!("a{round}"))?, key(&format!("b{round}"))?);
            let commits = [(&a, &b), (&b, &a)]
                .map(|(absent, put)| Commit::new(vec![Condition::Version(absent.clone(), None)], vec![Write::put(put.clone(), "")]));
            let replies = try_join_all(replicas.iter().zip(&commits).map(|(replica, commit)| replica.commit(commit))).await?;
            ensure_eq!(replies.iter().filter(|reply| matches!(reply.outcome, Committed::Applied(_))).count(), 1);
        }
    }
}
