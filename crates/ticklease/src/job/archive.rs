//! Moves a history's older entries out of the job's record, and deletes the oldest.
//!
//! Each step can be repeated, by any replica, so a crash between two loses nothing.

use std::sync::Arc;

use ticklease_core::{Commit, Entry, Key, Result, Write};

use crate::{
    codec::{decode, encode, value_of},
    record::{
        Record,
        log::{Archiving, BLOCK, Block},
    },
    space::{history_key, history_prefix, name_of},
    store::Store,
    update::update_from,
};

/// The most blocks that one run deletes, after `history` was lowered.
const MOST_DELETES: u64 = 32;

pub(super) async fn archive(store: Arc<Store>, job: Key) {
    if let Err(error) = try_archive(&store, &job).await {
        tracing::warn!(
            job = name_of(&job),
            "older history stays in the job's record for now: {error}"
        );
    }
}

async fn try_archive(store: &Store, job: &Key) -> Result<()> {
    let entry = store.entry(job).await?;
    let record = Record::of(&entry)?;
    let Some(mut work) = record.history.archiving(record.options.history) else { return Ok(()) };
    work.unwanted.end = work.unwanted.end.min(work.unwanted.start.saturating_add(MOST_DELETES));
    let Archiving { id, entries, unwanted } = work.clone();
    let written =
        if entries.is_empty() { 0..0 } else { entries.start / BLOCK..entries.end.div_ceil(BLOCK) };
    for number in written.clone() {
        let key = history_key(job, id, number)?;
        // It is most often new. If not, the refusal brings what it has.
        update_from(store, Entry::new(key.clone(), None, None), None, |entry| {
            let mut block = read_block(entry)?;
            let ours = entries.clone().filter(|entry| entry / BLOCK == number);
            let before = block.entries.len();
            block.entries.extend(
                ours.filter_map(|entry| {
                    Some((entry.to_string(), record.history.get(entry)?.clone()))
                }),
            );
            (block.entries.len() > before)
                .then(|| Ok(Write::put(key.clone(), encode(&block)?)))
                .transpose()
        })
        .await?;
    }
    for number in unwanted {
        delete(store, history_key(job, id, number)?).await?;
    }
    let mut is_deleted = false;
    update_from(store, entry, None, |entry| {
        let before = Record::of(entry)?;
        let mut record = before.clone();
        record.history.archived(&work);
        is_deleted = record.history.id != id;
        (record != before).then(|| record.write(job)).transpose()
    })
    .await?;
    for number in written.filter(|_| is_deleted) {
        delete(store, history_key(job, id, number)?).await?;
    }
    Ok(())
}

pub(super) fn read_block(entry: &Entry) -> Result<Block> {
    Ok(value_of(entry)?.map(|value| decode(&entry.key, value)).transpose()?.unwrap_or_default())
}

async fn delete(store: &Store, key: Key) -> Result<()> {
    store.commit(&Commit::new(Vec::new(), vec![Write::delete(key)])).await.map(drop)
}

/// Deletes the blocks of every history that a job of this name has had.
pub(super) async fn delete_blocks(store: &Store, job: &Key) -> Result<()> {
    loop {
        let (entries, more) = store.page(&history_prefix(job), None, 64).await?;
        for entry in entries {
            delete(store, entry.key).await?;
        }
        if more.is_none() {
            return Ok(());
        }
    }
}
