//! Deletes the documents that have neither holder nor value.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{runtime::Handle, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{
    CasStore, Document, Listing,
    table::{FLOOR_KEY, Table},
};
use crate::{Result, kit::PurgeTimer};

/// A purge that takes longer is given up, and the next one goes on.
const LONGEST_PURGE: Duration = Duration::from_secs(30);
/// How long a close waits for a purge. Without that, a short-lived program would never end one.
const WAIT_AT_CLOSE: Duration = Duration::from_secs(1);

/// Runs one purge at a time, in the background, since each document costs a call.
#[derive(Default)]
pub(super) struct Purger {
    timer: PurgeTimer,
    running: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Purger {
    pub(super) fn start_if_due<S: CasStore>(&self, table: &Arc<Table<S>>) {
        let (mut running, Ok(runtime)) = (self.running.lock(), Handle::try_current()) else {
            return;
        };
        if running.as_ref().is_none_or(AbortOnDropHandle::is_finished) && self.timer.is_due() {
            let table = table.clone();
            *running = Some(AbortOnDropHandle::new(runtime.spawn(async move {
                if let Ok(Err(error)) = timeout(LONGEST_PURGE, purge(&table)).await {
                    tracing::debug!("cannot purge unused keys: {error}");
                }
            })));
        }
    }

    pub(super) async fn close(&self) {
        let running = self.running.lock().take();
        if let Some(running) = running {
            let _ = timeout(WAIT_AT_CLOSE, running).await;
        }
    }
}

async fn purge<S: CasStore>(table: &Table<S>) -> Result<()> {
    let mut listing = Listing { only_without_value: true, ..Listing::default() };
    loop {
        let (time, listed) = table.clock.note(table.store.list(&listing).await?)?;
        let (mut unused, mut greatest) = (Vec::new(), 0);
        for stored in listed.documents.into_iter().filter(|it| it.key.as_str() != FLOOR_KEY) {
            if let Ok(document) = Document::decode(&stored.key, &stored.text)
                && document.entry(&stored.key, time).is_empty()
            {
                greatest = greatest.max(document.counter);
                unused.push(stored);
            }
        }
        if greatest > 0 {
            table.raise_floor(greatest).await?;
        }
        for stored in unused {
            table.store.delete(&stored.key, &stored.revision).await?;
        }
        listing.cursor = listed.cursor;
        if listing.cursor.is_none() {
            return Ok(());
        }
    }
}
