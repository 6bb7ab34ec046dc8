//! What the cases are written with.

use std::{ops::Deref, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use ticklease_core::{
    Acquire, Acquired, Backend, Commit, Committed, Coordinator, Entry, Error, Grant, Key, LeaseId,
    Namespace, Page, Read, Release, Released, Renewal, Reply, Result, Swap, Target, Version, Write,
};

/// Longer than any case may take, so a lease with this TTL never expires in one.
pub(crate) const LONG: Duration = Duration::from_secs(600);
pub(crate) const SHORT: Duration = Duration::from_millis(300);

pub(crate) type Check<T = ()> = Result<T, Failure>;

/// One rule of the contract.
#[derive(Clone, Copy)]
pub struct Case {
    pub(crate) name: &'static str,
    pub(crate) check: for<'a> fn(&'a Store<'a>) -> BoxFuture<'a, Check>,
}

type Count = dyn Fn(Namespace) -> BoxFuture<'static, usize> + Send + Sync;

/// The store under test, and what the suite was told of it.
pub(crate) struct Setup<'a> {
    pub(crate) backend: &'a dyn Backend,
    pub(crate) url: &'a str,
    pub(crate) expects_wakeups: bool,
    pub(crate) count_stored: Option<Box<Count>>,
}

pub(crate) enum Failure {
    Store(Error),
    Wrong(String),
    NotDeclared(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

/// Declares a module's cases: each is an `async fn(&Store) -> Check`.
macro_rules! cases {
    ($(async fn $name:ident($store:ident) $body:block)*) => {
        pub(crate) const CASES: &[crate::Case] =
            &[$(crate::Case { name: stringify!($name), check: |store| Box::pin($name(store)) }),*];
        $(async fn $name($store: &crate::harness::Store<'_>) -> crate::harness::Check {
            $body
            Ok(())
        })*
    };
}

macro_rules! wrong {
    ($($message:tt)*) => {
        return Err(crate::harness::Failure::Wrong(format!("{}:{}: {}", file!(), line!(), format!($($message)*))))
    };
}

macro_rules! ensure {
    ($condition:expr) => {
        let holds: bool = $condition;
        if !holds {
            wrong!("expected {}", stringify!($condition));
        }
    };
}

macro_rules! ensure_eq {
    ($found:expr, $expected:expr) => {
        match ($found, $expected) {
            (found, expected) if found == expected => {}
            (found, expected) => wrong!(
                "{} is {:.300}, not {:.300}",
                stringify!($found),
                format!("{found:?}"),
                format!("{expected:?}")
            ),
        }
    };
}

/// A coordinator on a new namespace.
pub(crate) struct Store<'a> {
    pub(crate) setup: &'a Setup<'a>,
    pub(crate) namespace: String,
    pub(crate) coordinator: Arc<dyn Coordinator>,
}

impl Deref for Store<'_> {
    type Target = dyn Coordinator;

    fn deref(&self) -> &Self::Target {
        self.coordinator.as_ref()
    }
}

pub(crate) fn key(name: &str) -> Result<Key> {
    Key::new(name)
}

pub(crate) fn keys<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Result<Vec<Key>> {
    names.into_iter().map(|name| key(name.as_ref())).collect()
}

pub(crate) fn names(entries: &[Entry]) -> Vec<&str> {
    entries.iter().map(|entry| entry.key.as_str()).collect()
}

/// A request under a new id.
pub(crate) fn lease<T: AsRef<str>>(
    names: impl IntoIterator<Item = T>,
    ttl: Duration,
) -> Result<Acquire> {
    Ok(Acquire::new(LeaseId::new(fastrand::u128(..)), keys(names)?, ttl))
}

pub(crate) fn renewal(lease: &Acquire, ttl: Duration) -> Renewal {
    Renewal::new(lease.id, lease.keys.clone(), ttl)
}

pub(crate) fn release(lease: &Acquire) -> Release {
    Release::new(lease.id, lease.keys.clone())
}

impl<'a> Store<'a> {
    pub(crate) async fn open(setup: &'a Setup<'a>) -> Result<Self> {
        Self::open_in(setup, format!("conformance-{:016x}", fastrand::u64(..))).await
    }

    async fn open_in(setup: &'a Setup<'a>, namespace: String) -> Result<Self> {
        let target = Target::new(setup.url, Namespace::new(&namespace)?, Duration::from_secs(60));
        Ok(Self { setup, namespace, coordinator: setup.backend.open(&target).await? })
    }

    /// Another client of the same store, in `namespace`.
    pub(crate) async fn neighbour(&self, namespace: &str) -> Result<Self> {
        Self::open_in(self.setup, namespace.into()).await
    }

    /// More clients of this namespace.
    pub(crate) async fn replicas(&self, count: usize) -> Result<Vec<Self>> {
        futures_util::future::try_join_all((0..count).map(|_| self.neighbour(&self.namespace)))
            .await
    }

    /// Ends the case as skipped if it asks for more than the backend declares.
    fn needs(&self, keys: &[Key], swap: Option<&Swap>) -> Check {
        let declared = self.capabilities();
        let value = swap.map_or(Ok(()), |swap| declared.check_value(&swap.bytes));
        declared.check_lease(keys).and(value).map_err(Failure::NotDeclared)
    }

    pub(crate) async fn acquire(&self, request: &Acquire) -> Check<Reply<Acquired>> {
        self.needs(&request.keys, request.swap.as_ref())?;
        Ok(self.coordinator.acquire(request).await?)
    }

    pub(crate) async fn release(&self, request: &Release) -> Check<Reply<Released>> {
        self.needs(&request.keys, request.swap.as_ref())?;
        Ok(self.coordinator.release(request).await?)
    }

    pub(crate) async fn commit(&self, commit: &Commit) -> Check<Reply<Committed>> {
        self.capabilities().check_commit(commit).map_err(Failure::NotDeclared)?;
        Ok(self.coordinator.commit(commit).await?)
    }

    pub(crate) async fn granted(&self, request: &Acquire) -> Check<Grant> {
        match self.acquire(request).await?.outcome {
            Acquired::Granted(grant) => Ok(grant),
            Acquired::Refused(entry) => wrong!("{:?} was refused, with {entry:?}", request.keys),
        }
    }

    pub(crate) async fn refused(&self, request: &Acquire) -> Check<Entry> {
        match self.acquire(request).await?.outcome {
            Acquired::Granted(_) => wrong!("{:?} was granted", request.keys),
            Acquired::Refused(entry) => Ok(entry),
        }
    }

    /// Takes a new lease.
    pub(crate) async fn take<T: AsRef<str>>(
        &self,
        names: impl IntoIterator<Item = T>,
        ttl: Duration,
    ) -> Check<Acquire> {
        let request = lease(names, ttl)?;
        self.granted(&request).await?;
        Ok(request)
    }

    pub(crate) async fn free(&self, lease: &Acquire) -> Check<Released> {
        Ok(self.release(&release(lease)).await?.outcome)
    }

    pub(crate) async fn extend(&self, lease: &Acquire, ttl: Duration) -> Result<bool> {
        Ok(self.renew(&[renewal(lease, ttl)]).await?.outcome == [true])
    }

    /// The key's entry, which may be empty.
    pub(crate) async fn entry(&self, name: &str) -> Result<Entry> {
        let found = self.read(&Read::Keys(keys([name])?)).await?.outcome.pop();
        Ok(found.unwrap_or(Entry::new(key(name)?, None, None)))
    }

    /// The bytes of the key's value.
    pub(crate) async fn bytes(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.entry(name).await?.value.map(|value| value.bytes.into()))
    }

    pub(crate) async fn page(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Entry>> {
        Ok(self
            .read(&Read::Page(Page::new(prefix, after.map(key).transpose()?, limit)))
            .await?
            .outcome)
    }

    pub(crate) async fn put(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Check<Version> {
        let write = Write::put(key(name)?, bytes.into());
        match self.commit(&Commit::new(vec![], vec![write])).await?.outcome {
            Committed::Applied(Some(version)) => Ok(version),
            other => wrong!("a put with no condition gave {other:?}"),
        }
    }

    pub(crate) async fn delete(&self, name: &str) -> Check {
        let commit = Commit::new(vec![], vec![Write::delete(key(name)?)]);
        ensure_eq!(self.commit(&commit).await?.outcome, Committed::Applied(None));
        Ok(())
    }

    /// Waits until the key has no holder.
    pub(crate) async fn expired(&self, name: &str) -> Check {
        for _ in 0..1200 {
            if self.entry(name).await?.holder.is_none() {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        wrong!("{name:?} is still held 30 s after it should have expired")
    }
}
