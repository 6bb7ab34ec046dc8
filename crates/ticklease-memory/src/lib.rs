//! The in-process backend of ticklease, for tests and for a service with one process.
//!
//! `memory://` gives each client a table of its own. Clients of one process that open
//! `memory://NAME` share a table, which lasts as long as the process.

mod coordinator;
mod table;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;
use ticklease_core::{
    Backend, Clock, Coordinator, Namespace, Result, SystemClock, Target, async_trait, kit::Url,
};

use crate::{coordinator::MemoryCoordinator, table::Table};

/// The backend for `memory://` URLs. Clones share their named tables.
#[derive(Clone)]
pub struct Memory {
    clock: Arc<dyn Clock>,
    tables: Arc<Mutex<NamedTables>>,
}

type NamedTables = BTreeMap<(String, Namespace), Arc<Table>>;

impl Memory {
    /// The backend whose named tables the whole process shares. A forked child starts with none.
    pub fn new() -> Self {
        /// A process's backend, and then its forked child's: the parent's locks may be held for ever there.
        struct PerProcess(u32, Memory, OnceLock<Box<PerProcess>>);
        static FIRST: OnceLock<Box<PerProcess>> = OnceLock::new();
        let (mut next, pid) = (&FIRST, std::process::id());
        loop {
            let new =
                || Box::new(PerProcess(pid, Self::isolated(SystemClock::new()), OnceLock::new()));
            match &**next.get_or_init(new) {
                PerProcess(owner, memory, _) if *owner == pid => return memory.clone(),
                PerProcess(.., child) => next = child,
            }
        }
    }

    /// A backend with tables of its own, which expire by `clock`.
    pub fn isolated(clock: impl Clock) -> Self {
        Self { clock: Arc::new(clock), tables: Arc::default() }
    }

    /// How many entries the named tables store, counting those that wait to be purged.
    #[doc(hidden)]
    pub fn stored_entries(&self) -> usize {
        self.tables.lock().values().map(|table| table.len()).sum()
    }

    /// Like [`stored_entries`](Self::stored_entries), for one namespace.
    #[doc(hidden)]
    pub fn stored_in(&self, namespace: &Namespace) -> usize {
        let tables = self.tables.lock();
        tables.iter().filter(|((_, of), _)| of == namespace).map(|(_, table)| table.len()).sum()
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self::new()
    }
}

#[async_trait]
impl Backend for Memory {
    fn schemes(&self) -> &[&str] {
        &["memory"]
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        let url = Url::parse(target.url())?;
        url.refuse_other_options("none")?;
        let new_table = || Arc::new(Table::new(self.clock.clone()));
        let table = if url.hosts.is_empty() && url.path.is_empty() {
            new_table()
        } else {
            let name = (url.to_string(), target.namespace.clone());
            self.tables.lock().entry(name).or_insert_with(new_table).clone()
        };
        Ok(Arc::new(MemoryCoordinator::new(table)))
    }
}
