//! Wraps any backend, to lose, delay or fail chosen calls.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use ticklease_core::*;
use tokio::sync::Notify;

#[derive(Clone)]
pub enum Fault {
    /// Fails, and does not reach the store.
    Refuse,
    /// Never answers, and does not reach the store.
    Silence,
    /// Reaches the store, and then fails.
    LoseReply,
    /// Reaches the store, and answers late.
    DelayReply(Duration),
    /// Fails, and reaches the store when notified. It notifies back once it has.
    ArriveLate(Arc<Notify>, Arc<Notify>),
    /// Panics, and does not reach the store.
    Panic,
    /// Waits at the gate, and then goes on as usual.
    Hold(Arc<Gate>),
}

#[derive(Default)]
pub struct Gate {
    reached: Notify,
    opened: Notify,
}

impl Gate {
    /// Runs `other` while the call waits at the gate.
    pub async fn meanwhile<T>(&self, other: impl Future<Output = T>) -> T {
        self.reached.notified().await;
        let output = other.await;
        self.opened.notify_one();
        output
    }
}

#[derive(Default)]
struct Plan {
    next: VecDeque<(&'static str, Fault)>,
    always: Option<Fault>,
    calls: Vec<&'static str>,
    bytes: usize,
    declared: Option<Capabilities>,
    is_deaf: bool,
    hides_acquires_time: bool,
}

#[derive(Clone, Default)]
pub struct Faults(Arc<Mutex<Plan>>);

impl Faults {
    /// Applies `fault` to the next call of `operation` that has none yet.
    pub fn next(&self, operation: &'static str, fault: Fault) {
        self.0.lock().next.push_back((operation, fault));
    }

    /// Stops the next call of `operation` before it reaches the store.
    pub fn hold(&self, operation: &'static str) -> Arc<Gate> {
        let gate = Arc::<Gate>::default();
        self.next(operation, Fault::Hold(Arc::clone(&gate)));
        gate
    }

    pub fn always(&self, fault: Option<Fault>) {
        self.0.lock().always = fault;
    }

    /// Answers `capabilities` in the backend's place.
    pub fn declare(&self, capabilities: Capabilities) {
        self.0.lock().declared = Some(capabilities);
    }

    /// From now on, no new waiter is notified.
    pub fn deafen(&self) {
        self.0.lock().is_deaf = true;
    }

    /// From now on, the answer to an acquire does not tell the store's time.
    pub fn hide_acquires_time(&self) {
        self.0.lock().hides_acquires_time = true;
    }

    pub fn count(&self, operation: &str) -> usize {
        self.0.lock().calls.iter().filter(|call| **call == operation).count()
    }

    /// The names of the calls so far, which are then forgotten.
    pub fn take_calls(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.0.lock().calls)
    }

    /// About how many bytes of entries were read, and of values written, which are then forgotten.
    pub fn take_bytes(&self) -> usize {
        std::mem::take(&mut self.0.lock().bytes)
    }

    fn add_bytes(&self, bytes: impl Iterator<Item = usize>) {
        self.0.lock().bytes += bytes.sum::<usize>();
    }

    pub fn wrap(&self, registry: Registry) -> Registry {
        Registry::new().with(FaultyBackend(registry, self.clone()))
    }

    async fn apply<T: Send + 'static>(
        &self,
        operation: &'static str,
        call: BoxFuture<'static, Result<T>>,
    ) -> Result<T> {
        let fault = {
            let mut plan = self.0.lock();
            plan.calls.push(operation);
            let position = plan.next.iter().position(|(name, _)| *name == operation);
            position
                .and_then(|position| plan.next.remove(position))
                .map(|(_, fault)| fault)
                .or(plan.always.clone())
        };
        match fault {
            None => return call.await,
            Some(Fault::Hold(gate)) => {
                gate.reached.notify_one();
                gate.opened.notified().await;
                return call.await;
            }
            Some(Fault::Refuse) => {}
            Some(Fault::Panic) => panic!("a planted panic"),
            Some(Fault::Silence) => std::future::pending().await,
            Some(Fault::LoseReply) => drop(call.await),
            Some(Fault::DelayReply(delay)) => {
                let reply = call.await;
                tokio::time::sleep(delay).await;
                return reply;
            }
            Some(Fault::ArriveLate(go, arrived)) => drop(tokio::spawn(async move {
                go.notified().await;
                drop(call.await);
                arrived.notify_one();
            })),
        }
        Err(Error::unavailable("a planted fault"))
    }
}

struct FaultyBackend(Registry, Faults);

#[async_trait]
impl Backend for FaultyBackend {
    fn schemes(&self) -> &[&str] {
        &[]
    }

    fn accepts(&self, _: &Target) -> bool {
        true
    }

    async fn open(&self, target: &Target) -> Result<Arc<dyn Coordinator>> {
        Ok(Arc::new(Faulty(self.0.backend(target)?.open(target).await?, self.1.clone())))
    }
}

struct Faulty(Arc<dyn Coordinator>, Faults);

macro_rules! pass {
    ($self:ident.$operation:ident($request:ident)) => {{
        let (inner, request) = ($self.0.clone(), $request.to_owned());
        $self
            .1
            .apply(
                stringify!($operation),
                Box::pin(async move { inner.$operation(&request).await }),
            )
            .await
    }};
}

#[async_trait]
impl Coordinator for Faulty {
    async fn acquire(&self, request: &Acquire) -> Result<Reply<Acquired>> {
        self.1.add_bytes(request.swap.iter().map(|swap| swap.bytes.len()));
        let mut reply = pass!(self.acquire(request))?;
        reply.time.take_if(|_| self.1.0.lock().hides_acquires_time);
        Ok(reply)
    }

    async fn renew(&self, batch: &[Renewal]) -> Result<Reply<Vec<bool>>> {
        pass!(self.renew(batch))
    }

    async fn release(&self, request: &Release) -> Result<Reply<Released>> {
        pass!(self.release(request))
    }

    async fn revoke(&self, key: &Key) -> Result<Reply<Option<Holder>>> {
        pass!(self.revoke(key))
    }

    async fn read(&self, query: &Read) -> Result<Reply<Vec<Entry>>> {
        let holder = |it: &Holder| 48 + it.owner.len() + it.label.len();
        let size = |it: &Entry| {
            it.key.as_str().len() + it.value_bytes() + it.holder.as_ref().map_or(0, holder)
        };
        pass!(self.read(query)).inspect(|reply| self.1.add_bytes(reply.outcome.iter().map(size)))
    }

    async fn commit(&self, commit: &Commit) -> Result<Reply<Committed>> {
        self.1.add_bytes(commit.writes.iter().flat_map(|write| &write.bytes).map(Bytes::len));
        pass!(self.commit(commit))
    }

    fn capabilities(&self) -> Capabilities {
        self.1.0.lock().declared.unwrap_or_else(|| self.0.capabilities())
    }

    fn wakeups(&self, keys: &[Key]) -> Wakeups {
        if self.1.0.lock().is_deaf { Wakeups::none() } else { self.0.wakeups(keys) }
    }
}
