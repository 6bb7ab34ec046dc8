//! Lists of the users' keys, a page at a time.

use serde::Serialize;
use ticklease_core::{Entry, Error, Result, limits};

use crate::{
    space::{name_of, user_key, user_prefix},
    store::Store,
};

/// One page of a list that is in byte order of its names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Page<T> {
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
) -> Result<Page<T>> {
    if limit == 0 {
        return Err(Error::invalid("a page's limit must be at least 1"));
    }
    let (prefix, mut after) = (user_prefix(prefix)?, after.map(user_key).transpose()?);
    let size = limit.clamp(100, limits::PAGE_ENTRIES);
    let mut items = Vec::new();
    loop {
        let (page, last) = store.page(&prefix, after, size).await?;
        for entry in &page {
            items.extend(pick(entry));
            if items.len() == limit {
                return Ok(Page { items, next: Some(name_of(&entry.key).into()) });
            }
        }
        after = last;
        if after.is_none() {
            return Ok(Page { items, next: None });
        }
    }
}
