//! Semaphores through the client and the CLI, on every store.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use futures_util::future::join_all;
use serde_json::Value;
use ticklease::limits;

use crate::support::{cli::*, *};

on_every_store! {
    async fn readers_share_and_writers_exclude_with_growing_fences(store) {
        let (clients, taken, fences) = (store.clients::<3>().await, AtomicU32::new(0), Log::new());
        let turns = clients.iter().cycle().zip([1, 1, 3, 2].repeat(6)).map(async |(client, take)| {
            let lease = client.semaphore("s", 3).unwrap().acquire(take, None, &long()).await.unwrap();
            assert!(taken.fetch_add(take, SeqCst) + take <= 3);
            if take > 1 {
                fences.push(lease.fence());
            }
            tokio::time::sleep(ms(5)).await;
            taken.fetch_sub(take, SeqCst);
            assert!(lease.release().await.unwrap());
        });
        join_all(turns).await;
        assert!(fences.len() == 12 && fences.all().is_sorted_by(|a, b| a < b));
    }

    async fn waiters_are_listed_and_served_in_order_of_arrival(store) {
        let (clients, served) = (store.clients::<3>().await, Log::new());
        let lock = clients[0].semaphore("s", 1).unwrap();
        let held = won(lock.try_acquire(1, &long().label("first")).await);
        let mut waits = Vec::new();
        for (n, client) in clients.iter().cycle().take(6).enumerate() {
            let (lock, served) = (client.semaphore("s", 1).unwrap(), served.clone());
            waits.push(tokio::spawn(async move {
                let lease = lock.acquire(1, None, &long().label(n.to_string())).await.unwrap();
                served.push(lease.fence());
            }));
            // A ticket is listed a moment before it has joined, which a try's answer waits for.
            eventually!(client.semaphore("s", 1).unwrap().status().await.unwrap().waiters.len() > n);
            assert_eq!(reason(client.semaphore("s", 1).unwrap().try_acquire(1, &long()).await), SkipReason::Busy);
        }
        let [status] = &clients[1].semaphores("").await.unwrap()[..] else { panic!("not one") };
        let holder = &status.holders[0];
        assert_eq!((&*status.name, status.permits, status.taken, held.key()), ("s", 1, 1, "s"));
        assert_eq!((holder.lease_id, holder.fence, &*holder.label), (held.id(), held.fence(), "first"));
        assert!(status.waiters.iter().map(|it| &it.label).eq(["0", "1", "2", "3", "4", "5"]));
        assert_eq!(clients[1].holders("").await.unwrap(), []);

        held.release().await.unwrap();
        join_all(waits).await;
        assert!(served.all().into_iter().eq(status.waiters.iter().map(|it| it.fence)));
    }

    async fn a_permit_can_be_revoked_or_detached_whatever_its_semaphore_is_called(store) {
        let [a, b] = store.clients().await;
        let name = format!("{:é<1$}", "3:a/#1-%{", (limits::KEY_BYTES + 9) / 2);
        let (slots, inside) = (a.semaphore(&name, 3).unwrap(), a.semaphore("3:a", 1).unwrap());
        let mut held = vec![won(inside.try_acquire(1, &long()).await)];
        for _ in 0..3 {
            held.push(won(slots.try_acquire(1, &long()).await));
        }
        let holders = slots.status().await.unwrap().holders;
        assert_eq!(kind(b.revoke(&name).await), ErrorKind::InvalidArgument);
        assert_eq!(b.revoke(&holders[0].key).await.unwrap().unwrap().fence, held[1].fence());
        assert_eq!(kind(held[1].renew().await), ErrorKind::LeaseLost);
        assert_eq!(reason(slots.try_acquire(1, &long()).await), SkipReason::Busy);
        b.force_revoke(&holders[1].key).await.unwrap().unwrap();
        let token = held[3].detach().unwrap();
        b.renew(&token, None).await.unwrap();
        assert!(b.release(&token).await.unwrap());
        assert_eq!(won(slots.try_acquire(2, &long()).await).key(), name);
        assert_eq!(b.revoke("3:a").await.unwrap().unwrap().lease_id, held[0].id());
    }
}

#[tokio::test]
async fn the_cli_takes_shows_and_revokes_permits_and_limits_jobs() {
    let store = Store::named("sqlite");
    let (shell, [client]) = (Shell::new(Some(&store)), store.clients().await);
    let holder = shell
        .spawn("lock s --permits 3 --take 2 --ttl 20s --owner web-1", "touch held; exec sleep 600");
    eventually!(shell.folder.join("held").exists());
    assert_eq!(shell.run("lock s --permits 3", "echo ran").await.success(), "ran\n");
    shell.run("lock s --permits 3 --take 2", "true").await.assert_complains(75, &["2 of its 3"]);
    let other_count = shell.run("tick a --every 3000d --limit s=4", "echo ran").await;
    assert!(
        other_count.stdout == "ran\n" && other_count.stderr.contains("lower count"),
        "{other_count:?}"
    );

    let waiter =
        shell.spawn("lock s --permits 3 --take 3 --wait forever --owner web-2", "echo mine");
    let slots = client.semaphore("s", 3).unwrap();
    eventually!(slots.status().await.unwrap().waiters.len() == 1);
    eventually!(slots.try_acquire(1, &long()).await.unwrap().skipped().is_some());
    let limited = shell.run("tick b --every 3000d --limit s=3", "echo ran").await;
    assert!(limited.stderr.contains("no permit free") && limited.success().is_empty());
    assert!(!shell.run("status s", "").await.success().contains("No job"));
    let json: Value =
        serde_json::from_str(&shell.run("status --json", "").await.success()).unwrap();
    let status = &json["semaphores"][0];
    assert_eq!((&status["taken"], &status["waiters"][0]["owner"]), (&2.into(), &"web-2".into()));
    let (key, table) =
        (status["holders"][0]["key"].as_str().unwrap(), shell.run("status", "").await.success());
    for words in [[key, "held", "web-1"], ["s#", "waiting", "web-2"]] {
        assert!(table.lines().any(|line| words.iter().all(|word| line.contains(word))), "{table}");
    }

    assert!(shell.run(&format!("revoke {key}"), "").await.success().contains("web-1"));
    assert_eq!(finish(holder).await.status, 70);
    assert_eq!(finish(waiter).await.success(), "mine\n");
    assert_eq!(shell.run("tick b --every 3000d --limit s=3", "echo ran").await.success(), "ran\n");

    for line in [
        "lock s t --permits 2",
        "lock s --take 1",
        "lock s --permits 2 --take 3",
        "lock s --permits 0",
        "tick b --every 1s --limit 3",
        "run b --every 1s --limit s=0",
    ] {
        let refused = shell.run(line, "echo ran").await;
        assert_eq!((refused.status, &*refused.stdout), (2, ""), "{line}: {refused:?}");
    }
}
