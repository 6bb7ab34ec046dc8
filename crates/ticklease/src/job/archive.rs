//! Moves a history's older entries out of the job's record, and deletes the oldest.
//!
//! Each step can be repeated, by any replica, so a crash between two loses nothing.

use std::sync::Arc;

use parking_lot::Mutex;
use ticklease_core::{Commit, Entry, Key, Result, Write};

use crate::{
    codec::{decode, encode, value_of},
    record::{
        Record,
        log::{Archiving, BLOCK, Block, Log},
    },
    space::{history_key, history_prefix, name_of},
    store::Store,
    update::update_from,
};

/// The most blocks that one run deletes, after `history` was lowered.
const MOST_DELETES: u64 = 32;

/// Archives for one job of one client, one pass at a time.
#[derive(Default)]
pub(crate) struct Archiver(Mutex<Step>);

#[derive(Default)]
enum Step {
    #[default]
    Idle,
    WritingBlocks,
    /// The blocks are written, and the record is yet to say so.
    Recording(Archiving),
}

impl Archiver {
    /// Lets a claim record the blocks too. While runs follow each other with no pause, no other
    /// write to the record gets a turn.
    pub(super) fn record_in(&self, history: &mut Log) {
        if let Step::Recording(done) = &*self.0.lock() {
            history.archived(done);
        }
    }

    pub(super) async fn run(self: Arc<Self>, store: Arc<Store>, job: Key) {
        match &mut *self.0.lock() {
            step @ Step::Idle => *step = Step::WritingBlocks,
            _ => return,
        }
        if let Err(error) = archive(&store, &job, &self.0).await {
            tracing::warn!(
                job = name_of(&job),
                "older history stays in the job's record for now: {error}"
            );
        }
        *self.0.lock() = Step::Idle;
    }
}

async fn archive(store: &Store, job: &Key, step: &Mutex<Step>) -> Result<()> {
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
    *step.lock() = Step::Recording(work.clone());
    let mut strays = Vec::new();
    update_from(store, entry, None, |entry| {
        let before = Record::of(entry)?;
        let mut record = before.clone();
        record.history.archived(&work);
        strays = written.clone().filter(|block| record.history.is_done_with(id, *block)).collect();
        (record != before).then(|| record.write(job)).transpose()
    })
    .await?;
    for number in strays {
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
