//! The list of stores. Every per-store test is made from it.
//!
//! To add a store, give it a module with its [`Fixture`], and a line at the end of this file. It
//! then joins every test that needs no more than the traits on its line.

pub mod cassandra;
pub mod etcd;
pub mod kubernetes;
mod memory;
pub mod mongodb;
pub mod mysql;
pub mod postgres;
pub mod redis;
pub mod sqlite;

use std::collections::BTreeSet;

use super::fixture::Fixture;

macro_rules! traits {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// What a test can need of a store.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Trait {
            $($(#[$doc])* $name,)*
        }

        /// Keeps the item if the two traits are the same.
        macro_rules! if_same {
            $(($name $name $item:item) => { $item };)*
            ($one:ident $another:ident $item:item) => {};
        }
    };
}

traits! {
    /// Other processes can reach it, and it keeps its entries in a format of its own.
    Shared,
    /// It is behind a TCP port.
    Server,
    /// It serves leases and commits on several keys, and so the ledger.
    MultiKey,
    /// Its replies give its time.
    Clock,
    /// It tells waiters of a release.
    Wakeups,
    /// Another program's transaction can lock one entry.
    EntryLocks,
    /// A renewal that fails names the keys that are locked.
    NamesLockedKeys,
    /// Calls that wait together share a round trip.
    MergesCalls,
    /// A call costs it little. So it also runs the bindings' whole suites, the tests of volume, and
    /// those of the client's own rules that leave a call only a second or two.
    Fast,
    /// The releases have its backend, so `make compat` compares them on it.
    Released,
    /// It runs the churn, which keeps the machine too busy to run on every store.
    Churned,
}

/// Keeps the item if each trait of the first list is in the second.
macro_rules! if_all {
    ([] $has:tt $item:item) => { $item };
    ([$need:ident $(, $more:ident)* $(,)?] $has:tt $item:item) => {
        // A misspelt trait would otherwise choose no store.
        const _: crate::support::Trait = crate::support::Trait::$need;
        if_all!(@one $need $has if_all!([$($more),*] $has $item););
    };
    (@one $need:ident [$($has:ident)*] $item:item) => { $(if_same!($need $has $item);)* };
}

macro_rules! stores {
    ($($name:ident: $kind:ident, $fixture:expr, [$($has:ident),*];)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Kind {
            $($kind,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => stringify!($name),)* }
            }

            pub fn has(self, wanted: Trait) -> bool {
                match self { $(Self::$kind => [$(Trait::$has),*].contains(&wanted),)* }
            }
        }

        impl std::ops::Deref for Kind {
            type Target = dyn Fixture;

            fn deref(&self) -> &Self::Target {
                match self { $(Self::$kind => &$fixture,)* }
            }
        }

        /// `each_store!([Server] |kind| …)` makes a test, named for the store, for each store that
        /// has these traits.
        macro_rules! each_store {
            ($needs:tt |$chosen:ident| $test:expr) => {$(
                if_all! { $needs [$($has)*]
                    #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
                    async fn $name() {
                        let $chosen = crate::support::Kind::$kind;
                        $test
                    }
                }
            )*};
        }
    };
}

/// Makes a test of each `async fn(Store)` for each store that has the listed traits, and those in
/// the function's own `#[needs(…)]`.
macro_rules! on_stores {
    (@each $name:ident [$($need:ident),*] [$($more:ident)*]) => {
        mod $name {
            each_store!([$($need,)* $($more,)*] |kind| {
                let test = super::$name(crate::support::Store::shared(kind));
                let hung_after = 5 * crate::support::PATIENCE;
                tokio::time::timeout(hung_after, test).await.expect("the test hangs");
            });
        }
    };
    ($needs:tt $($(#[needs($($more:ident),*)])? async fn $name:ident($store:ident) $body:block)*) => {$(
        async fn $name($store: crate::support::Store) $body
        on_stores!(@each $name $needs [$($($more)*)?]);
    )*};
}

macro_rules! on_every_store {
    ($($tests:tt)*) => { on_stores!([] $($tests)*); };
}

impl Kind {
    fn scheme(self) -> &'static str {
        self.name().split('_').next().unwrap()
    }

    pub fn server_schemes() -> BTreeSet<&'static str> {
        Self::ALL.iter().filter(|kind| kind.has(Trait::Server)).map(|kind| kind.scheme()).collect()
    }

    /// The first kind with the URL's scheme.
    pub fn of(url: &str) -> Self {
        *Self::ALL.iter().find(|kind| url.starts_with(kind.scheme())).unwrap()
    }
}

// A name ends the path of each of the store's tests. It is the URL's scheme, which is also what
// `scripts/install-tools` calls the server, and for a second set-up then `_` and a word.
stores! {
    memory: Memory, memory::MemoryFixture, [MultiKey, Clock, Wakeups, Released, Fast];
    sqlite: Sqlite, sqlite::SqliteFixture, [Shared, MultiKey, Clock, Released, Fast];
    postgres: Postgres, postgres::PostgresFixture,
        [Shared, Server, MultiKey, Clock, Wakeups, EntryLocks, NamesLockedKeys, MergesCalls, Released, Churned, Fast];
    redis: Redis, redis::RedisFixture, [Shared, Server, MultiKey, Clock, Wakeups, MergesCalls, Released, Fast];
    etcd: Etcd, etcd::EtcdFixture, [Shared, Server, MultiKey, Wakeups, Released, Churned, Fast];
    kubernetes: Kubernetes, kubernetes::KubernetesFixture, [Shared, Server, Clock, Wakeups, Fast];
    mongodb: MongoDb, mongodb::MongoFixture::ReplicaSet, [Shared, Server, MultiKey, Clock, EntryLocks, Released, Fast];
    mongodb_standalone: MongoDbStandalone, mongodb::MongoFixture::Standalone, [Shared, Server, Clock, Released, Fast];
    mariadb: MariaDb, mysql::MariaDbFixture, [Shared, Server, MultiKey, Clock, EntryLocks, NamesLockedKeys, Fast];
    cassandra: Cassandra, cassandra::CassandraFixture, [Shared, Server, MultiKey, Clock];
}
