//! A backend serves what it declares, and refuses the rest.

use std::fmt::Debug;

use ticklease_core::{Commit, Condition, ErrorKind, Result, Swap, Write, limits};

use crate::harness::{Check, LONG, key, lease, release, renewal};

fn is_refused(what: &str, answer: Result<impl Debug>) -> Check {
    match answer {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(()),
        other => wrong!("{what} is not declared, and gave {:.300}", format!("{other:?}")),
    }
}

cases! {
    async fn the_largest_lease_that_is_declared_is_served(store) {
        let declared = store.capabilities();
        ensure!((1..=limits::KEYS_PER_LEASE).contains(&declared.keys_per_lease));
        ensure!((limits::MIN_VALUE_BYTES..=limits::VALUE_BYTES).contains(&declared.value_bytes));
        store.serves_a_lease_of(declared.keys_per_lease, declared.value_bytes).await?;
    }

    async fn what_is_not_declared_is_refused_and_changes_nothing(store) {
        let (declared, backend) = (store.capabilities(), &store.coordinator);
        let held = store.take(["held"], LONG).await?;
        let before = store.page("", None, 100).await?;
        if declared.keys_per_lease < limits::KEYS_PER_LEASE {
            let request = lease((0..=declared.keys_per_lease).map(|n| n.to_string()), LONG)?;
            is_refused("an acquire of so many keys", backend.acquire(&request).await)?;
            is_refused("a renewal of so many keys", backend.renew(&[renewal(&request, LONG)]).await)?;
            is_refused("a release of so many keys", backend.release(&release(&request)).await)?;
        }
        if !declared.multi_key_commits {
            let [a, b] = [Write::put(key("a")?, ""), Write::put(key("b")?, "")];
            let on_the_lease = vec![Condition::Held(key("held")?, held.id)];
            for commit in [Commit::new(on_the_lease, vec![a.clone()]), Commit::new(vec![], vec![a, b])] {
                is_refused("a commit on two keys", backend.commit(&commit).await)?;
            }
        }
        if declared.value_bytes < limits::VALUE_BYTES {
            let swap = Swap::new(None, vec![7; declared.value_bytes + 1]);
            let put = Commit::new(vec![], vec![Write::put(key("a")?, swap.bytes.clone())]);
            let (mut claim, mut finish) = (lease(["a"], LONG)?, release(&held));
            (claim.swap, finish.swap) = (Some(swap.clone()), Some(swap));
            is_refused("a put of so many bytes", backend.commit(&put).await)?;
            is_refused("an acquire with so many bytes", backend.acquire(&claim).await)?;
            is_refused("a release with so many bytes", backend.release(&finish).await)?;
        }
        let after = store.page("", None, 100).await?;
        // A store may give an expiry as the time that is left, which moves between reads.
        let state = |entry: &ticklease_core::Entry| (entry.key.clone(), entry.version(), entry.is_held_by(held.id));
        ensure_eq!(after.iter().map(state).collect::<Vec<_>>(), before.iter().map(state).collect::<Vec<_>>());
    }
}
