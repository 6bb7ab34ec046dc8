//! Sends requests: a few at a time, and none while the server has asked for a pause.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use http::StatusCode;
use parking_lot::Mutex;
use ticklease_core::{
    Error, ErrorKind, Result,
    kit::{Lane, Pool},
};
use tokio::time::{Instant, sleep_until};

use crate::{
    cluster::Cluster,
    connection::{Answer, Connection, Request},
    error,
};

const CALLS_AT_ONCE: usize = 4;
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(crate) struct Api {
    pub(crate) cluster: Arc<Cluster>,
    pub(crate) timeout: Duration,
    pool: Pool<Connection>,
    /// When the last `Retry-After` ends, for calls and for renewals. A refused call must not cost a lease.
    paused_until: [Mutex<Instant>; 2],
    /// The verbs that the server has allowed.
    allowed: Mutex<BTreeSet<&'static str>>,
}

impl Api {
    pub(crate) fn new(cluster: Arc<Cluster>, timeout: Duration) -> Self {
        let paused_until = [(); 2].map(|()| Mutex::new(Instant::now()));
        let pool = Pool::new(CALLS_AT_ONCE, None);
        Self { cluster, timeout, pool, paused_until, allowed: Mutex::default() }
    }

    /// Returns a success, or a refusal that `is_expected`. `verb` is the right that it needs.
    pub(crate) async fn call(
        &self,
        lane: Lane,
        verb: &'static str,
        request: &Request,
        is_expected: fn(&Answer) -> bool,
    ) -> Result<Answer> {
        let (began, mut has_logged_in_again) = (Instant::now(), false);
        loop {
            let Some(answer) = self.send(lane, request).await? else {
                self.wait_out_pause(lane, began).await?;
                continue;
            };
            match answer.status() {
                StatusCode::TOO_MANY_REQUESTS => {}
                StatusCode::UNAUTHORIZED if self.has_worked() && !has_logged_in_again => {
                    has_logged_in_again = true;
                }
                status if status.is_success() || is_expected(&answer) => {
                    self.allowed.lock().insert(verb);
                    return Ok(answer);
                }
                status => {
                    // A token may be in the middle of being replaced, and an API server that has
                    // just started forbids everything until it has loaded the Roles.
                    let will_pass = match status {
                        StatusCode::UNAUTHORIZED => self.has_worked(),
                        _ => self.allowed.lock().contains(verb),
                    };
                    let error = error::convert(&answer);
                    let is_transient = will_pass && error.kind() == ErrorKind::Auth;
                    return Err(if is_transient { transient(&error) } else { error });
                }
            }
        }
    }

    /// `None` if it was not sent, because the lane is paused.
    async fn send(&self, lane: Lane, request: &Request) -> Result<Option<Answer>> {
        let is_paused = || Instant::now() < *self.paused_until(lane).lock();
        if is_paused() {
            return Ok(None);
        }
        let mut pooled = self.pool.get(lane, || self.connect()).await?;
        // The pause may have begun while this call waited for its place.
        if is_paused() {
            pooled.keep();
            return Ok(None);
        }
        if pooled.connection.needs_replacing() {
            pooled.connection = Box::pin(self.connect()).await?;
        }
        let silence = pooled.silence();
        let answer = silence.watch(self.timeout, pooled.connection.exchange(request)).await??;
        match answer.status() {
            // The connections are dropped, and new ones read the login again.
            StatusCode::UNAUTHORIZED => self.cluster.plugin_run.forget(),
            StatusCode::TOO_MANY_REQUESTS => {
                let pause = answer.retry_after().unwrap_or_default();
                let end = Instant::now() + pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                let mut until = self.paused_until(lane).lock();
                *until = end.max(*until);
                pooled.keep();
            }
            // Behind a load balancer, a new connection may reach a healthier server.
            status if status.is_server_error() => {}
            _ => pooled.keep(),
        }
        Ok(Some(answer))
    }

    /// Fails at once if the pause would leave the call too little of its timeout.
    async fn wait_out_pause(&self, lane: Lane, began: Instant) -> Result<()> {
        let until = *self.paused_until(lane).lock();
        if until.saturating_duration_since(began) > self.timeout / 2 {
            return Err(Error::unavailable(
                "the API server has asked for fewer requests (429); check its load, and the \
                 priority level of this account",
            ));
        }
        sleep_until(until).await;
        Ok(())
    }

    async fn connect(&self) -> Result<Connection> {
        let connected = self.cluster.connect().await;
        // The files may be in the middle of being replaced.
        connected.map_err(|error| if self.has_worked() { transient(&error) } else { error })
    }

    fn paused_until(&self, lane: Lane) -> &Mutex<Instant> {
        &self.paused_until[usize::from(lane == Lane::Renewals)]
    }

    fn has_worked(&self) -> bool {
        !self.allowed.lock().is_empty()
    }

    pub(crate) fn close(&self) {
        self.pool.close();
    }
}

fn transient(error: &Error) -> Error {
    Error::unavailable(error.message())
}
