use ticklease_core::{Released, limits};

use crate::harness::{LONG, lease, names};

/// Text that means something to SQL, Lua, a query language, a pattern or a cluster's hashing.
const HOSTILE: &[&str] = &[
    "a",
    "A",
    "a ",
    " a",
    "é",
    "e\u{301}",
    "😀",
    "'; drop table ticklease_entries; --",
    "\"",
    "\\",
    "\\x00",
    "$$",
    "$1",
    "$key",
    "$$NOW",
    "a.b",
    "%",
    "_",
    "%25",
    "*",
    "?",
    "[a]",
    ".*",
    "{a}",
    "a{}b",
    "}x",
    "]]..os.exit()--",
    "a:b",
    "a/b",
    "../a",
    "\n",
    "\r\n",
    "\u{1}",
    "\u{1b}[2J",
    "null",
    "0",
    "1e3",
    "007",
];

cases! {
    async fn hostile_keys_stay_apart_and_come_back_as_written(store) {
        let mut leases = Vec::new();
        for name in HOSTILE {
            let mut request = lease([name], LONG)?;
            (request.owner, request.label) = ((*name).into(), (*name).into());
            store.granted(&request).await?;
            store.put(name, *name).await?;
            leases.push(request);
        }
        for (name, request) in HOSTILE.iter().zip(&leases) {
            let entry = store.entry(name).await?;
            ensure!(entry.holder.is_some_and(|h| h.id == request.id && h.owner == *name && h.label == *name));
            ensure!(entry.value.is_some_and(|value| value.bytes == name.as_bytes()));
            ensure!(store.extend(request, LONG).await?);
            ensure_eq!(store.free(request).await?, Released::Freed);
        }
    }

    async fn hostile_keys_can_share_a_lease(store) {
        for names in HOSTILE.chunks(store.capabilities().keys_per_lease.max(2)) {
            let request = store.take(names, LONG).await?;
            ensure!(store.extend(&request, LONG).await?);
            ensure_eq!(store.free(&request).await?, Released::Freed);
        }
    }

    async fn a_prefix_is_text_and_not_a_pattern(store) {
        for name in HOSTILE {
            store.put(name, "").await?;
        }
        for prefix in HOSTILE {
            let mut expected: Vec<&str> = HOSTILE.iter().copied().filter(|name| name.starts_with(prefix)).collect();
            expected.sort_unstable();
            let page = store.page(prefix, None, 100).await?;
            ensure_eq!(names(&page), expected);
        }
    }

    async fn namespaces_never_interfere(store) {
        let own = &store.namespace;
        let mut namespaces = ["", ":", "/", ":a", "/a", "}", "%", "%25", "'", "é", " ", "A", "a"].map(|end| format!("{own}{end}")).to_vec();
        namespaces.extend(["}x", "{a}", "a{}b", "$"].map(|start| format!("{start}{own}")));
        namespaces.push(format!("{own:é<0$}", own.len() + (limits::NAMESPACE_BYTES - own.len()) / 2));
        let mut others = Vec::new();
        for namespace in &namespaces {
            let other = store.neighbour(namespace).await?;
            ensure!(other.page("", None, 10).await?.is_empty());
            // A store that joins namespace and key with a separator would mix these up.
            for name in ["a", ":a", "/a", "a:a", "a/a"] {
                other.take([name], LONG).await?;
            }
            others.push(other);
        }
        ensure_eq!(store.page("", None, 100).await?.len(), 5);
    }
}
