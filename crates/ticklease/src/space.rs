//! Key spaces. Every stored key starts with its space's tag, so no name that a user gives can
//! reach an election's members or the ledger.

use serde::Serialize;
use ticklease_core::{Entry, Error, Key, Result, kit::check_name, limits};

use crate::store::Store;

/// The tag of jobs and plain leases.
const USER: &str = "k:";

pub(crate) fn user_key(name: &str) -> Result<Key> {
    check_name("key", name, limits::KEY_BYTES)?;
    Key::new(&[USER, name].concat())
}

pub(crate) fn user_prefix(prefix: &str) -> Result<String> {
    if !prefix.is_empty() {
        check_name("prefix", prefix, limits::KEY_BYTES)?;
    }
    Ok([USER, prefix].concat())
}

/// A key without its space's tag.
pub(crate) fn name_of(key: &Key) -> &str {
    key.as_str().split_once(':').map_or(key.as_str(), |(_, name)| name)
}

/// One page of a list that is in byte order of its names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Listing<T> {
    /// The page's items.
    pub items: Vec<T>,
    /// What to pass as `after` for the next page, or `None` if there is none.
    pub next: Option<String>,
}

/// Up to `limit` of the items that `pick` makes of the users' entries.
pub(crate) async fn list<T>(
    store: &Store,
    prefix: &str,
    after: Option<&str>,
    limit: usize,
    pick: impl Fn(&Entry) -> Option<T>,
) -> Result<Listing<T>> {
    if limit == 0 {
        return Err(Error::invalid("a page's limit must be at least 1"));
    }
    let (prefix, mut after) = (user_prefix(prefix)?, after.map(user_key).transpose()?);
    let size = limit.clamp(100, limits::PAGE_ENTRIES);
    let mut items = Vec::new();
    loop {
        let page = store.page(&prefix, after.take(), size).await?;
        for entry in &page {
            items.extend(pick(entry));
            if items.len() == limit {
                return Ok(Listing { items, next: Some(name_of(&entry.key).into()) });
            }
        }
        match page.last() {
            Some(last) if page.len() == size => after = Some(last.key.clone()),
            _ => return Ok(Listing { items, next: None }),
        }
    }
}
