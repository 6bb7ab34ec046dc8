use ticklease_core::{Commit, Page, Read, Value, Write, limits};

use crate::harness::{LONG, SHORT, key, keys, names};

cases! {
    async fn a_read_by_key_returns_the_visible_entries_in_byte_order(store) {
        let version = store.put("b", "").await?;
        store.take(["a"], LONG).await?;
        store.put("ab", "not asked for").await?;
        let mut asked = keys((3..limits::READ_KEYS).map(|n| format!("absent-{n}")))?;
        asked.extend(keys(["b", "c", "a"])?);
        let entries = store.read(&Read::Keys(asked)).await?.outcome;
        ensure_eq!(names(&entries), ["a", "b"]);
        ensure_eq!(&entries[1].value, &Some(Value::new("", version)));
    }

    async fn pages_follow_byte_order(store) {
        let sorted = ["p/", "p/\u{1}", "p/ ", "p/A", "p/Z", "p/a", "p/a\u{1}", "p/aa", "p/é", "p/\u{ffff}", "p/😀", "p/\u{10ffff}"];
        for (n, name) in sorted.iter().enumerate().rev() {
            if n % 3 != 0 {
                store.put(name, "value").await?;
            }
            if n % 3 != 1 {
                store.take([name], LONG).await?;
            }
        }
        for outside in ["p", "p.", "p0", "P/a", "q"] {
            store.put(outside, "value").await?;
        }
        for limit in [1, 5, 12, 100] {
            let mut found: Vec<String> = Vec::new();
            loop {
                let page = store.page("p/", found.last().map(String::as_str), limit).await?;
                ensure!(page.len() <= limit && found.len() <= sorted.len());
                for entry in &page {
                    ensure_eq!(entry.value.is_some(), !found.len().is_multiple_of(3));
                    ensure_eq!(entry.holder.is_some(), found.len() % 3 != 1);
                    found.push(entry.key.as_str().into());
                }
                if page.len() < limit {
                    break;
                }
            }
            ensure_eq!(&found, &sorted);
        }
        ensure_eq!(store.page("p/", Some("a"), 100).await?.len(), sorted.len());
        ensure_eq!(store.page("p/", Some("z"), 100).await?.len(), 0);
        ensure_eq!(store.page("p/\u{10ffff}", None, 100).await?.len(), 1);
    }

    async fn expired_entries_do_not_shorten_a_page(store) {
        for name in ["a", "b", "c", "d", "e"] {
            store.take([name], SHORT).await?;
        }
        store.put("f", "").await?;
        store.put("g", "").await?;
        for name in ["a", "b", "c", "d", "e"] {
            store.expired(name).await?;
        }
        let page = store.page("", None, 2).await?;
        ensure_eq!(names(&page), ["f", "g"]);
    }

    async fn the_largest_page_is_served(store) {
        let writes = (0..=limits::PAGE_ENTRIES).map(|n| Ok(Write::put(key(&format!("{n:04}"))?, "value")));
        let per_commit = if store.capabilities().multi_key_commits { limits::COMMIT_ITEMS } else { 1 };
        for writes in writes.collect::<ticklease_core::Result<Vec<_>>>()?.chunks(per_commit) {
            store.commit(&Commit::new(vec![], writes.to_vec())).await?;
        }
        let page = store.page("", None, limits::PAGE_ENTRIES).await?;
        ensure_eq!((page.len(), names(&page).last().copied()), (limits::PAGE_ENTRIES, Some("0999")));
    }

    async fn a_page_that_ends_at_its_bytes_is_not_taken_for_the_last(store) {
        let all: Vec<String> = (0..40).map(|n| format!("{n:02}")).collect();
        for name in &all {
            store.put(name, [7; 1000]).await?;
        }
        let (mut page, mut found) = (Page::new("", None, 100), Vec::new());
        page.max_bytes = 2500;
        loop {
            let entries = store.read(&Read::Page(page.clone())).await?.outcome;
            found.extend(names(&entries).into_iter().map(String::from));
            if page.is_last(&entries) || found.len() > all.len() {
                break;
            }
            page.after = entries.last().map(|entry| entry.key.clone());
        }
        ensure_eq!(found, all);
    }

    async fn another_client_reads_every_acknowledged_write(store) {
        let other = store.neighbour(&store.namespace).await?;
        for n in 0..30 {
            let version = store.put("a", [n]).await?;
            ensure_eq!(other.entry("a").await?.value, Some(Value::new(vec![n], version)));
        }
    }

    async fn the_stores_time_does_not_go_back(store) {
        let read = Read::Keys(keys(["a"])?);
        let before = store.read(&read).await?.time;
        store.take(["a"], LONG).await?;
        let reply = store.read(&read).await?;
        let since = reply.outcome.first().and_then(|entry| entry.holder.as_ref()).map(|holder| holder.since);
        ensure_eq!(before.is_some(), reply.time.is_some());
        ensure!(before.is_none() || (before <= since && since <= reply.time));
    }
}
