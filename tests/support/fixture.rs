//! What the per-store tests do to a store by its own means, and with none of ticklease's.

use std::{fs, path::Path, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use ticklease_core::{Capabilities, async_trait};

use super::{Store, Trait, ms, process::Server};

/// Servers of a test's own, which it can crash.
pub struct Crashable {
    /// With `{0}`, `{1}` and so on for the addresses in `ports`.
    pub url: String,
    pub ports: Vec<u16>,
    /// Crashes some of them, and returns once they have recovered, with a word for what it did.
    pub crash: Option<Box<dyn FnMut() -> &'static str + Send>>,
}

impl Crashable {
    pub fn new(
        url: &str,
        ports: Vec<u16>,
        crash: impl FnMut() -> &'static str + Send + 'static,
    ) -> Self {
        Self { url: url.into(), ports, crash: Some(Box::new(crash)) }
    }
}

/// How many writes a server has run.
pub type WriteCounter = Box<dyn Fn() -> u64>;

#[track_caller]
fn required_by(declared: Trait) -> ! {
    panic!("a store that is listed with {declared:?} needs this method in its fixture")
}

/// A method that names a [`Trait`] is called only on the stores that have it.
#[async_trait]
pub trait Fixture: Sync {
    /// The URL of the store that all tests share, each in its own namespace. Starts it if need be.
    fn shared(&self) -> String;

    /// The URL of a store that no client has set up yet, and its server if it needs its own.
    fn empty(&self) -> (String, Option<Server>) {
        (self.shared(), None)
    }

    /// What the backend must declare.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// How many entries of the namespace take up room.
    async fn stored_entries(&self, store: &Store) -> usize;

    /// How many things clients have left in a store that was [empty](Self::empty), but for its format.
    async fn leftovers(&self, store: &Store) -> usize {
        self.stored_entries(store).await
    }

    /// If the server purges with no client's help: the URL under which it does so within seconds.
    fn purging_by_itself(&self, _url: &str) -> Option<String> {
        None
    }

    /// How finely the store counts an expiry, and how long after that it may free the key.
    fn expiry_resolution_and_lateness(&self) -> (Duration, Duration) {
        (ms(1), ms(0))
    }

    /// The URL under which a proxy can read the requests.
    fn unencrypted(&self, url: &str) -> String {
        url.into()
    }

    /// Text that is in the request that claims a tick, and in none before it.
    fn text_of_a_claim(&self) -> &'static str {
        "trigger"
    }

    /// The definitions that a client installs in the store, if it installs any.
    fn installed_schema(&self, _store: &Store) -> Option<String> {
        None
    }

    /// `Shared`: a set-up that keeps the guarantees through a crash.
    fn crashable(&self) -> Crashable {
        required_by(Trait::Shared)
    }

    /// `Shared`: makes the holder of this stored key unreadable.
    async fn damage_holder(&self, _store: &Store, _key: &str) {
        required_by(Trait::Shared)
    }

    /// `Shared`: copies the whole store to `file`, with an extension added.
    async fn dump(&self, _store: &Store, _file: &Path) {
        required_by(Trait::Shared)
    }

    /// `Shared`: loads what `dump` wrote into an empty store.
    async fn restore(&self, _store: &Store, _file: &Path) {
        required_by(Trait::Shared)
    }

    /// `EntryLocks`: locks the entries of these stored keys until the result is dropped.
    async fn lock_entries(&self, _store: &Store, _keys: &[String]) -> Box<dyn Send> {
        required_by(Trait::EntryLocks)
    }

    /// `MergesCalls`: the URL of a server that lasts as long as its counter.
    fn counting_writes(&self) -> (String, WriteCounter) {
        required_by(Trait::MergesCalls)
    }
}

pub fn write_json_lines(file: &Path, lines: impl Iterator<Item = impl Serialize>) {
    let text: String = lines.map(|line| serde_json::to_string(&line).unwrap() + "\n").collect();
    fs::write(file.with_extension("jsonl"), text).unwrap();
}

pub fn read_json_lines<T: DeserializeOwned>(file: &Path) -> Vec<T> {
    let text = fs::read_to_string(file.with_extension("jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
