//! Reaps every child of this process, and keeps each command's news for whoever watches it.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Mutex, MutexGuard, PoisonError},
};

use nix::{
    sys::wait::{WaitPidFlag, WaitStatus, waitpid},
    unistd::Pid,
};

type Changes = BTreeMap<Pid, VecDeque<WaitStatus>>;

static CHANGES: Mutex<Changes> = Mutex::new(BTreeMap::new());

fn changes() -> MutexGuard<'static, Changes> {
    CHANGES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Call it right after the spawn. Nothing reaps in between, as the runtime has one thread.
pub(super) fn follow(child: Pid) {
    changes().insert(child, VecDeque::new());
}

pub(super) fn forget(child: Pid) {
    changes().remove(&child);
}

pub(super) fn next_change(child: Pid) -> Option<WaitStatus> {
    reap();
    changes().get_mut(&child)?.pop_front()
}

pub(crate) fn reap() {
    while let Ok(change) = waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::WUNTRACED))
        && let Some(child) = change.pid()
    {
        if let Some(changes) = changes().get_mut(&child) {
            changes.push_back(change);
        }
    }
}
