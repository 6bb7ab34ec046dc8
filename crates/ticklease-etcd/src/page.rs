//! Pages. etcd bounds a range by its number of keys alone, so a page is read in steps: a short
//! one, and then as many as the sizes seen so far allow.

use etcd_client::GetOptions;
use ticklease_core::{Page, Result};

use crate::{error::convert, layout::Found, link::Link};

const FIRST_STEP: usize = 16;
/// It bounds a reply in which large values follow small ones.
const LONGEST_STEP: usize = 256;

impl Link {
    pub(crate) async fn page(&self, page: &Page) -> Result<Vec<Found>> {
        let (layout, mut rest) = (self.layout(), page.clone());
        let (mut all, mut step, mut bytes, mut largest) = (Vec::new(), FIRST_STEP, 0, 1);
        loop {
            let [start, end] =
                [rest.start(), rest.end()].map(|bound| layout.entries.clone() + &bound);
            let range = GetOptions::new().with_range(end).with_limit(step as i64);
            let reply = self.kv.clone().get(start, Some(range)).await.map_err(convert)?;
            let mut entries: Vec<_> = layout.by_entry(reply.kvs()).collect();
            // The last entry's second pair may be beyond the step.
            if reply.more() && entries.len() > 1 {
                entries.pop();
            }
            for pairs in entries.into_iter().take(page.limit - all.len()) {
                let key = layout.key(&pairs[0])?;
                let found = layout.decode(&key, pairs).or_else(|damage| {
                    page.listed(key.clone(), Err(damage)).map(|entry| Found { entry, held: None })
                })?;
                (bytes, largest) =
                    (bytes + found.entry.value_bytes(), largest.max(found.entry.value_bytes()));
                rest.after = Some(key);
                all.push(found);
            }
            if !reply.more() || all.len() == page.limit || bytes >= page.max_bytes {
                return Ok(all);
            }
            let wanted = ((page.max_bytes - bytes) / largest).min(2 * (page.limit - all.len()) + 1);
            step = wanted.clamp(FIRST_STEP, LONGEST_STEP);
        }
    }
}
