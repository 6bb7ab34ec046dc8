//! Runs scripts on the primary. Acquires, releases and reads take any number of requests at once.

use std::{sync::Arc, time::Duration};

use redis::Cmd;
use ticklease_core::{
    Acquire, Acquired, Entry, Error, ErrorKind, Fence, Grant, Key, Release, Released, Reply,
    Result, Swap, Value, Version,
    kit::{Lane, Multiplex, PurgeTimer, ttl_in},
};

use crate::{
    config::Config,
    error::convert,
    reply::{About, Answer, Stored, unexpected},
    script::{self, Script},
    server::{Link, Server},
};

/// An answer for each request, in order.
type Each<T> = Result<Vec<Option<Result<Reply<T>>>>>;

/// An acquire, with the name of the session that its lease is to end with.
pub(crate) type SessionAcquire = (Acquire, Option<Arc<str>>);

pub(crate) struct Caller {
    pub(crate) server: Arc<Server>,
    pub(crate) links: Multiplex<Link>,
    pub(crate) purge: PurgeTimer,
}

impl Caller {
    /// Runs a script, and waits for the replicas if its answer `must_last`.
    pub(crate) async fn call(
        &self,
        lane: Lane,
        script: &Script,
        add_arguments: impl Fn(&mut Cmd),
        must_last: impl FnOnce(&Answer) -> bool,
    ) -> Result<Answer> {
        let Config { prefix, replicas, timeout, .. } = &self.server.config;
        let mut link = loop {
            let mut link = self.links.get(lane, || self.server.connect()).await?;
            if self.server.is_current(link.connection()) {
                break link;
            }
        };
        let (silence, own) = (link.silence(), link.connection());
        let answer = silence.watch(*timeout, script.run(own, prefix, add_arguments)).await??;
        if *replicas > 0 && must_last(&answer) {
            let mut wait = redis::cmd("WAIT");
            wait.arg(replicas).arg(ttl_in(*timeout / 4, Duration::from_millis(1)));
            let waited = silence.watch(*timeout, wait.query_async(&mut *own.connection)).await?;
            let acknowledged: usize = waited.map_err(convert)?;
            if acknowledged < *replicas {
                let message = format!(
                    "{acknowledged} of {replicas} replicas acknowledged the write; check the replicas"
                );
                return Err(Error::unavailable(message));
            }
        }
        link.keep();
        Ok(answer)
    }

    pub(crate) async fn acquire(&self, requests: &[SessionAcquire]) -> Each<Acquired> {
        let about = |(it, session): &SessionAcquire| {
            let session = session.as_deref();
            serde_json::to_vec(&About { session, owner: &*it.owner, label: &*it.label })
        };
        let abouts =
            requests.iter().map(about).collect::<Result<Vec<_>, _>>().map_err(|_| unexpected())?;
        let purge = if self.purge.is_due() { PurgeTimer::BATCH } else { 0 };
        let arguments = |command: &mut Cmd| {
            keys(command.arg(purge), requests.iter().flat_map(|(request, _)| request.keys.iter()));
            for ((request, _), about) in requests.iter().zip(&abouts) {
                command
                    .arg(request.keys.len())
                    .arg(request.id.to_string())
                    .arg(micros(request.ttl));
                swap(command.arg(about).arg(request.waiting), request.swap.as_ref());
            }
        };
        let is_any_granted = |answer: &Answer| {
            let mut fences = answer.numbers.iter().take(requests.len());
            answer.usual().is_some() || fences.any(|fence| *fence > 0)
        };
        let answer = self.call(Lane::Calls, &script::ACQUIRE, arguments, is_any_granted).await?;
        if let (Some(number), [(request, _)]) = (answer.usual(), requests) {
            let grant = Acquired::Granted(usual_grant(request, number)?);
            return Ok(vec![Some(Ok(Reply::at(answer.time, grant)))]);
        }
        let Answer { time, mut numbers, entries } = answer;
        self.purge.purged(numbers.pop().map_or(0, |purged| purged as usize));
        let outcome = |(fence, entry): (i64, Option<Stored>)| match (
            fence,
            entry.map(Stored::decode).transpose()?,
        ) {
            (0, entry) => entry.map(Acquired::Refused).ok_or_else(unexpected),
            (_, entry) => {
                Ok(Acquired::Granted(Grant::new(Fence::new(fence)?, entry.and_then(|it| it.value))))
            }
        };
        Ok(numbers
            .into_iter()
            .zip(entries)
            .map(|answer| Some(outcome(answer).map(|outcome| Reply::at(time, outcome))))
            .collect())
    }

    pub(crate) async fn release(&self, requests: &[Release]) -> Each<Released> {
        let arguments = |command: &mut Cmd| {
            command.arg([&self.server.config.prefix, "freed"].concat());
            keys(command, requests.iter().flat_map(|request| request.keys.iter()));
            for request in requests {
                swap(
                    command.arg(request.keys.len()).arg(request.id.to_string()),
                    request.swap.as_ref(),
                );
            }
        };
        let writes = requests.iter().any(|request| request.swap.is_some());
        let answer = self.call(Lane::Calls, &script::RELEASE, arguments, |_| writes).await?;
        if let Some(number) = answer.usual() {
            let written = writes.then(|| Version::new(number)).transpose()?;
            let reply = Reply::at(answer.time, Released::Freed).with_written(written);
            return Ok(vec![Some(Ok(reply))]);
        }
        let Answer { time, numbers, entries } = answer;
        let reply = |(number, conflict): (i64, Option<Stored>)| {
            let done = if number == 0 { Released::NotHeld } else { Released::Freed };
            let outcome =
                conflict.map(Stored::decode).transpose()?.map_or(done, Released::Conflict);
            let written = (number > 1).then(|| Version::new(number)).transpose()?;
            Ok(Reply::at(time, outcome).with_written(written))
        };
        Ok(numbers.into_iter().zip(entries).map(reply).map(Some).collect())
    }

    pub(crate) async fn read(&self, wanted: &[Key]) -> Each<Vec<Entry>> {
        let answer = self
            .call(Lane::Calls, &script::READ, |command| keys(command, wanted), |_| false)
            .await?;
        let (time, entries) = (answer.time, answer.into_entries()?);
        // The entries come in the order of the keys, without those that are invisible.
        let mut entries = entries.into_iter().peekable();
        let reply = |key: &Key| {
            Ok(Reply::at(time, entries.next_if(|entry| entry.key == *key).into_iter().collect()))
        };
        Ok(wanted.iter().map(reply).map(Some).collect())
    }
}

/// The key has no value but the one that the request may have written.
fn usual_grant(request: &Acquire, number: i64) -> Result<Grant> {
    let version = Version::new(number)?;
    let value = request.swap.as_ref().map(|swap| Value::new(swap.bytes.clone(), version));
    Ok(Grant::new(Fence::new(number)?, value))
}

/// Damage to one key fails a script before it writes.
pub(crate) fn goes_alone(error: &Error) -> bool {
    error.kind() == ErrorKind::IncompatibleStore
}

pub(crate) fn only<T>(answers: Each<T>) -> Result<Reply<T>> {
    answers?.pop().flatten().ok_or_else(unexpected)?
}

/// Adds a count and that many arguments, as the scripts' `list` reads them.
pub(crate) fn list<T: AsRef<[u8]>>(command: &mut Cmd, items: impl IntoIterator<Item = T>) {
    let items: Vec<T> = items.into_iter().collect();
    command.arg(items.len());
    items.iter().for_each(|item| _ = command.arg(item.as_ref()));
}

pub(crate) fn keys<'a>(command: &mut Cmd, keys: impl IntoIterator<Item = &'a Key>) {
    list(command, keys.into_iter().map(Key::as_bytes));
}

fn swap(command: &mut Cmd, swap: Option<&Swap>) {
    match swap {
        Some(swap) => command.arg(version(swap.expected)).arg(&*swap.bytes),
        None => command.arg("-").arg("-"),
    };
}

pub(crate) fn version(version: Option<Version>) -> String {
    version.map(|version| version.to_string()).unwrap_or_default()
}

pub(crate) fn micros(ttl: Duration) -> i64 {
    ttl_in(ttl, Duration::from_micros(1))
}
