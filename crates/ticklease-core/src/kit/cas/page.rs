//! Makes a page, in byte order, of a listing that comes in any order.

use std::collections::BTreeMap;

use super::{CasStore, Document, Listing, table::Table};
use crate::{Entry, Key, Page, Result};

pub(super) async fn read<S: CasStore>(table: &Table<S>, page: &Page) -> Result<Vec<Entry>> {
    let is_on_page = |key: &Key| {
        key.as_str().starts_with(&page.prefix) && page.after.as_ref().is_none_or(|it| it < key)
    };
    let mut listing = Listing { prefix: page.prefix.clone(), ..Listing::default() };
    let mut first = BTreeMap::new();
    loop {
        let (time, listed) = table.clock.note(table.store.list(&listing).await?)?;
        let mut documents = listed.documents;
        documents.retain(|stored| is_on_page(&stored.key));
        documents.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        // In order, so that those beyond the page need not be decoded.
        let mut room = Room::of(page);
        for stored in documents {
            if room.is_used_up() {
                break;
            }
            let entry = match Document::decode(&stored.key, &stored.text) {
                Ok(document) if document.has_expired_holder(time) => {
                    Ok(table.entry(&stored.key).await?)
                }
                decoded => decoded.map(|document| document.entry(&stored.key, time)),
            };
            if !entry.as_ref().is_ok_and(Entry::is_empty) {
                room.take(&entry);
                first.insert(stored.key, entry);
            }
        }
        let mut room = Room::of(page);
        first.retain(|_, entry| room.take(entry));
        listing.cursor = listed.cursor;
        if listing.cursor.is_none() {
            return first.into_iter().map(|(key, entry)| page.listed(key, entry)).collect();
        }
    }
}

/// What a page still has room for.
struct Room {
    entries: usize,
    bytes: usize,
}

impl Room {
    fn of(page: &Page) -> Self {
        Self { entries: page.limit, bytes: page.max_bytes.max(1) }
    }

    fn is_used_up(&self) -> bool {
        self.entries == 0 || self.bytes == 0
    }

    /// Counts the entry, and returns whether there was room for it.
    fn take(&mut self, entry: &Result<Entry>) -> bool {
        let had_room = !self.is_used_up();
        self.entries = self.entries.saturating_sub(1);
        self.bytes = self.bytes.saturating_sub(entry.as_ref().map_or(0, Entry::value_bytes));
        had_room
    }
}
