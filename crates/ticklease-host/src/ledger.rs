use std::sync::{Arc, Mutex};

use futures_util::{FutureExt, future::OptionFuture};
use ticklease::{Admission, Result, Verdict};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::{
    Call, Client, Lease, Options, Task, Value,
    client::Derived,
    lock,
    outbox::Outbox,
    process::PerProcess,
    task::{End, Kind, once},
};

/// A ledger.
#[derive(Clone)]
pub struct Ledger(Arc<Derived<ticklease::Ledger>>);

impl Ledger {
    /// The ledger called `name`. The options are `retention` and `ttl`.
    pub fn new(client: &Client, name: String, options: Options) -> Result<Self> {
        let options = options.ledger()?;
        Derived::new(client, move |client| client.ledger(&name, options.clone())).map(Self)
    }

    /// Gives the record, or null.
    pub fn get(&self, target: String, id: Vec<u8>) -> Call {
        let ledger = self.0.clone().get();
        Call::json(async move { ledger.await?.get(&target, &id).await })
    }

    /// Adds or refreshes a record.
    pub fn put(&self, target: String, id: Vec<u8>) -> Call {
        let ledger = self.0.clone().get();
        Call::unit(async move { ledger.await?.put(&target, &id).await })
    }

    /// Gives false while the record is pinned.
    pub fn tombstone(&self, target: String, id: Vec<u8>) -> Call {
        let ledger = self.0.clone().get();
        Call::flag(async move { ledger.await?.tombstone(&target, &id).await })
    }

    /// Gives a pin, or the reason for the refusal.
    pub fn admit(&self, target: String, id: Vec<u8>) -> Call {
        let (client, ledger) = (self.0.client.clone(), self.0.clone().get());
        Call::new(async move {
            Ok(match ledger.await?.admit(&target, &id).await? {
                Admission::Admitted(pin) => Value::Pin(Pin(
                    Arc::new(PerProcess::with(Mutex::new(Some(Arc::new(pin))))),
                    client,
                )),
                Admission::TargetDown => Value::TargetDown,
                Admission::Tombstoned => Value::Tombstoned,
                other => {
                    return Err(ticklease::Error::internal(format!(
                        "unknown admission: {other:?}"
                    )));
                }
            })
        })
    }

    /// Marks a target down.
    pub fn mark_down(&self, target: String) -> Call {
        let ledger = self.0.clone().get();
        Call::unit(async move { ledger.await?.mark_down(&target).await })
    }

    /// Clears a target's mark, and starts a new epoch.
    pub fn resume(&self, target: String) -> Call {
        let ledger = self.0.clone().get();
        Call::unit(async move { ledger.await?.resume(&target).await })
    }

    /// Gives every target.
    pub fn targets(&self) -> Call {
        let ledger = self.0.clone().get();
        Call::json(async move { ledger.await?.targets().await })
    }

    /// Gives a task whose work is probes, and which ends with the reports. The options are
    /// `concurrency`, `probe_timeout` and `budget`.
    pub fn sweep(&self, options: Options, under: Option<&Lease>) -> Result<Call> {
        let options = under
            .map(Lease::lease)
            .transpose()?
            .iter()
            .fold(options.sweep()?, |options, lease| options.under(lease));
        let (client, ledger) = (self.0.client.clone(), self.0.clone().get());
        Ok(Call::new(async move {
            let ledger = ledger.await?;
            Ok(Task::spawn(client, Kind::Loop, |outbox, stop| {
                let sweep = async move {
                    let probe = |target| Probe::offer(&outbox, target);
                    Ok(End::Done(Some(Value::json(&ledger.sweep(&options, probe).await?)?)))
                };
                once(sweep, stop, || false)
            }))
        }))
    }
}

/// A pin. In a forked child it is inert. Dropping the last clone finishes it, so a garbage
/// collector must call [`collect`](Self::collect) first.
#[derive(Clone)]
pub struct Pin(Arc<PerProcess<Mutex<Option<Arc<ticklease::Pin>>>>>, Client);

impl Pin {
    fn pin(&self) -> Option<Arc<ticklease::Pin>> {
        lock(self.0.get()?).clone()
    }

    /// Whether it still protects its record.
    pub fn is_held(&self) -> bool {
        self.pin().is_some_and(|pin| pin.is_held())
    }

    /// Unpins the record, and gives whether the pin was held.
    pub fn finish(&self) -> Call {
        let pin = self.pin();
        Call::flag(async move { if let Some(pin) = pin { pin.finish().await } else { Ok(false) } })
            .insistent()
    }

    /// Leaves the record pinned until the client is closed, as the work may still
    /// be running. Returns whether the pin was held.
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

type Answer = oneshot::Sender<Result<Verdict, String>>;

/// A target that a sweep wants probed. Dropping it unanswered counts as a failed probe.
#[derive(Clone)]
pub struct Probe(Arc<(String, PerProcess<Waiting>)>);

struct Waiting {
    answer: Mutex<Option<Answer>>,
    ended: CancellationToken,
}

impl Probe {
    fn offer(
        outbox: &Outbox,
        target: String,
    ) -> impl Future<Output = Result<Verdict, String>> + use<> {
        let ended = CancellationToken::new();
        let end = ended.clone().drop_guard();
        let answer = outbox.offer(move |answer| {
            let waiting = Waiting { answer: Mutex::new(Some(answer)), ended };
            Value::Probe(Self(Arc::new((target, PerProcess::with(waiting)))))
        });
        answer.inspect(move |_| drop(end))
    }

    /// Waits until it [is cancelled](Self::is_cancelled).
    pub fn wait_cancelled(&self) -> Call {
        let ended = self.0.1.get().map(|waiting| waiting.ended.clone().cancelled_owned());
        Call::unit(OptionFuture::from(ended).map(|_| Ok(()))).standing()
    }
    /// The target's name.
    pub fn target(&self) -> &str {
        &self.0.0
    }

    /// Whether the sweep has stopped waiting for the answer.
    pub fn is_cancelled(&self) -> bool {
        self.0
            .1
            .get()
            .is_none_or(|waiting| lock(&waiting.answer).as_ref().is_none_or(Answer::is_closed))
    }

    /// Gives the sweep a verdict, or the probe's error. Only the first answer counts.
    pub fn answer(&self, verdict: Result<Verdict, String>) {
        if let Some(answer) = self.0.1.get().and_then(|waiting| lock(&waiting.answer).take()) {
            let _ = answer.send(verdict);
        }
    }
}
