use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use ticklease_core::{Error, ErrorKind, Key, Namespace, Result, kit::Turnstiles};
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    keeper::Keeper,
    renewer,
    undo::{PendingUndos, Undo},
};
use crate::{
    background::Background, bell::Bell, singletons::Singletons, space::name_of, store::Store,
    workers::Workers,
};

/// What a client's jobs and leases share. It lives as long as any of them.
pub(crate) struct Shared {
    pub(crate) store: Arc<Store>,
    pub(crate) namespace: Namespace,
    pub(crate) owner: Arc<str>,
    pub(crate) keeper: Arc<Keeper>,
    pub(crate) background: Background,
    pub(crate) workers: Workers,
    pub(crate) bell: Bell,
    /// How many of the client's jobs have each key.
    pub(crate) job_names: Mutex<HashMap<Key, usize>>,
    /// Lets one of the client's waiters for the same keys at the store at a time.
    pub(crate) turnstiles: Turnstiles,
    pub(crate) pending_undos: PendingUndos,
    pub(crate) singletons: Singletons,
    /// Cancelled when `close` begins: waits end, loops stop, and nothing more is granted.
    pub(crate) closing: CancellationToken,
    pub(crate) keeper_stop: DropGuard,
}

impl Shared {
    /// Also starts the task that renews the leases.
    pub(crate) fn start(
        store: Store,
        namespace: Namespace,
        owner: Arc<str>,
        [runtime, renewals]: [Handle; 2],
    ) -> Arc<Self> {
        let (store, keeper_stop) = (Arc::new(store), CancellationToken::new());
        let keeper = Arc::new(Keeper::new(store.clone(), renewals.clone()));
        let renewer = keeper_stop.clone().run_until_cancelled_owned(renewer::run(keeper.clone()));
        renewals.spawn(store.env.track(renewer));
        let closing = CancellationToken::new();
        Arc::new(Self {
            bell: Bell::new(store.clone(), runtime.clone(), closing.clone()),
            background: Background::new(runtime, store.env.clone()),
            job_names: Mutex::default(),
            store,
            namespace,
            owner,
            keeper,
            workers: Workers::new(),
            turnstiles: Turnstiles::default(),
            pending_undos: PendingUndos::default(),
            singletons: Singletons::default(),
            closing,
            keeper_stop: keeper_stop.drop_guard(),
        })
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        if self.closing.is_cancelled() { Err(Error::closed()) } else { Ok(()) }
    }

    /// Awaits `wait`, unless the client starts to close.
    pub(crate) async fn while_open<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        self.closing.run_until_cancelled(wait).await.ok_or_else(Error::closed)
    }

    /// Undoes, in the background, a grant that the store may hold for up to `ttl`.
    pub(super) fn undo_in_background(self: &Arc<Self>, undo: Undo, ttl: Duration) {
        let useful_for =
            undo.write.as_ref().map_or(Duration::ZERO, |write| write.undo_useful_for());
        let (shared, end) = (self.clone(), self.store.env.after(useful_for.max(ttl)));
        self.pending_undos.add(&undo);
        self.background.spawn(async move {
            let store = &shared.store;
            let undone = shared.background.retry_until(end, || undo.send(store)).await;
            shared.pending_undos.settle(&undo, &undone);
            // `close` leaves a plain lease to expire, and its caller has had the acquire's error.
            // A warning would come between the close and the process's exit, or not at all.
            let is_left_by_close =
                |error: &Error| error.kind() == ErrorKind::Closed && undo.write.is_none();
            if let Some(error) = undone.err().filter(|error| !is_left_by_close(error)) {
                tracing::warn!(
                    key = name_of(&undo.keys[0]),
                    "an acquire that was given up could not be undone, and will expire: {error}"
                );
            }
        });
    }
}
