//! A sweep's question about one target.

use std::sync::{Arc, Mutex};

use futures_util::{FutureExt, future::OptionFuture};
use ticklease::{Error, Result, Verdict};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::{call::Call, fork::PerProcess, mutex::lock};

type Answer = oneshot::Sender<Result<Verdict, String>>;

/// A target that a sweep wants probed. Dropping it unanswered counts as a failed probe.
#[derive(Clone)]
pub struct Probe(Arc<(String, PerProcess<Waiting>)>);

struct Waiting {
    answer: Mutex<Option<Answer>>,
    ended: CancellationToken,
}

impl Probe {
    pub(crate) fn new(target: String, answer: Answer, ended: CancellationToken) -> Self {
        let waiting = Waiting { answer: Mutex::new(Some(answer)), ended };
        Self(Arc::new((target, PerProcess::with(waiting))))
    }

    /// The name of the target to probe.
    #[doc(alias = "ticklease_probe_target -> target")]
    pub fn target(&self) -> String {
        self.0.0.clone()
    }

    /// Whether the sweep has stopped waiting for the answer.
    pub fn is_cancelled(&self) -> bool {
        let is_over =
            |waiting: &Waiting| lock(&waiting.answer).as_ref().is_none_or(Answer::is_closed);
        self.0.1.get().is_none_or(is_over)
    }

    /// Waits until ticklease_probe_is_cancelled, which an answer also makes true.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_probe_wait_cancelled")]
    #[doc(alias = "ticklease_probe_wait_cancelled_async")]
    pub fn wait_cancelled(&self) -> Call<()> {
        let ended = self.0.1.get().map(|waiting| waiting.ended.clone().cancelled_owned());
        Call::new(OptionFuture::from(ended).map(|_| Ok(()))).begun_even_if_cancelled()
    }

    /// Gives the sweep a verdict, by its word. Only `alive` uses the ids.
    pub fn answer(&self, kind: String, ids: Vec<Vec<u8>>) -> Result<()> {
        self.send(Ok(match kind.as_str() {
            "alive" => Verdict::alive(ids),
            "gone" => Verdict::Gone,
            "unreachable" => Verdict::Unreachable,
            "unknown" => Verdict::Unknown,
            _ => return Err(Error::invalid(format!("{kind:?} is not a verdict"))),
        }));
        Ok(())
    }

    /// Tells the sweep that the probe failed, which counts as TICKLEASE_VERDICT_UNKNOWN.
    #[doc(alias = "ticklease_probe_fail")]
    pub fn fail(&self, failure: String) {
        self.send(Err(failure));
    }

    /// Only the first answer counts.
    fn send(&self, verdict: Result<Verdict, String>) {
        if let Some(answer) = self.0.1.get().and_then(|waiting| lock(&waiting.answer).take()) {
            let _ = answer.send(verdict);
        }
    }
}
