//! A pin on a ledger's record.

use std::sync::{Arc, Mutex};

use crate::{
    call::Call, connection::Connection, fork::PerProcess, mutex::lock, runtime::InRuntime,
};

type Slot = Mutex<Option<Arc<ticklease::Pin>>>;

/// A pin. In a forked child it is inert. Dropping the last clone finishes it, so a garbage
/// collector must call [`collect`](Self::collect) first.
#[derive(Clone)]
pub struct Pin(Arc<PerProcess<InRuntime<Slot>>>, Arc<Connection>);

impl Pin {
    pub(crate) fn new(pin: ticklease::Pin, connection: Arc<Connection>) -> Self {
        let slot = InRuntime::new(Mutex::new(Some(Arc::new(pin))));
        Self(Arc::new(PerProcess::with(slot)), connection)
    }

    fn pin(&self) -> Option<Arc<ticklease::Pin>> {
        lock(self.0.get()?).clone()
    }

    /// Whether it still protects its record.
    pub fn is_held(&self) -> bool {
        self.pin().is_some_and(|pin| pin.is_held())
    }

    /// Unpins the record.
    #[doc(alias = "ticklease_pin_finish -> was_held")]
    pub fn finish(&self) -> Call<bool> {
        let pin = self.pin();
        Call::new(async move { if let Some(pin) = pin { pin.finish().await } else { Ok(false) } })
            .begun_even_if_cancelled()
            .inline_if(self.1.is_in_memory())
    }

    /// Leaves the record pinned until the client is closed, even once the handle is freed: for when
    /// the work may still be running, as it may when a garbage collector frees the handle.
    #[doc(alias = "ticklease_pin_keep -> was_held")]
    pub fn keep(&self) -> bool {
        let pin = self.0.get().and_then(|pin| lock(pin).take());
        pin.filter(|pin| pin.is_held()).map(|pin| self.1.keep_pinned(pin)).is_some()
    }

    /// For a garbage collector: [`keep`](Self::keep), with a warning if it was held.
    pub fn collect(&self) -> bool {
        let was_held = self.keep();
        if was_held {
            tracing::warn!(
                "a pin was collected but never finished, and stays until its client is closed"
            );
        }
        was_held
    }
}
