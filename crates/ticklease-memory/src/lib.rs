//! The in-process backend of ticklease, for tests and for a service with one process.
//!
//! `memory://` gives each client a table of its own. Clients of one process that open
//! `memory://NAME` share a table, which lasts as long as the process. With
//! `?now=2027-01-01T02:59:00Z` its time stands still there, until a client advances it.

mod coordinator;
mod table;

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use ticklease_core::{
    Backend, Clock, Coordinator, Error, ManualClock, Namespace, Result, SystemClock, Target,
    Timestamp, async_trait,
    kit::{ProcessLocal, Url, quoted},
};

use crate::{coordinator::MemoryCoordinator, table::Table};

/// The backend for `memory://` URLs. Clones share their named tables.
#[derive(Clone)]
pub struct Memory {
    clock: Arc<dyn Clock>,
    tables: Arc<Mutex<BTreeMap<String, Named>>>,
}

/// The namespaces of one store, which share its time.
struct Named {
    manual_clock: Option<Arc<ManualClock>>,
    tables: BTreeMap<Namespace, Arc<Table>>,
}

impl Memory {
    /// The backend whose named tables the whole process shares. A forked child starts with none.
    pub fn new() -> Self {
        static SHARED: ProcessLocal<Memory> = ProcessLocal::new();
        SHARED.get_or_init(|| Self::isolated(SystemClock::new())).clone()
    }

    /// A backend with tables of its own, which expire by `clock`.
    pub fn isolated(clock: impl Clock) -> Self {
        Self { clock: Arc::new(clock), tables: Arc::default() }
    }

    /// How many entries the named tables store, counting those that wait to be purged.
    #[doc(hidden)]
    pub fn stored_entries(&self) -> usize {
        self.tables
            .lock()
            .values()
            .flat_map(|named| named.tables.values())
            .map(|table| table.len())
            .sum()
    }

    /// Like [`stored_entries`](Self::stored_entries), for one namespace.
    #[doc(hidden)]
    pub fn stored_in(&self, namespace: &Namespace) -> usize {
        let tables = self.tables.lock();
        tables
            .values()
            .filter_map(|named| named.tables.get(namespace))
            .map(|table| table.len())
            .sum()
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
        let mut url = Url::parse(target.url())?;
        let start = url.take("now").as_deref().map(parse_time).transpose()?;
        url.refuse_other_options("now")?;
        let new = || Named {
            manual_clock: start.map(|start| Arc::new(ManualClock::new(start))),
            tables: BTreeMap::new(),
        };
        let (mut all, mut unshared) = (self.tables.lock(), None);
        let Named { manual_clock, tables } = if url.hosts.is_empty() && url.path.is_empty() {
            unshared.insert(new())
        } else {
            all.entry(url.to_string()).or_insert_with(new)
        };
        if start.is_some() && start != manual_clock.as_ref().map(|clock| clock.start()) {
            return Err(Error::invalid(
                "this process has already opened it with another time; \
                 give the same `now` or none to share it, or use another name",
            ));
        }
        let clock =
            manual_clock.clone().map_or(self.clock.clone(), |clock| clock as Arc<dyn Clock>);
        let table =
            tables.entry(target.namespace.clone()).or_insert_with(|| Arc::new(Table::new(clock)));
        Ok(Arc::new(MemoryCoordinator::new(table.clone(), manual_clock.clone())))
    }
}

fn parse_time(text: &str) -> Result<Timestamp> {
    text.parse().map_err(|_| {
        let text = quoted(text);
        Error::invalid(format!(
            "now is {text}; give a time with its offset, such as 2027-01-01T02:59:00Z"
        ))
    })
}
