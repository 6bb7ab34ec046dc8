//! Calls on one key, sent together with those of their kind that are waiting.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use ticklease_core::{
    Acquire, Acquired, Entry, ErrorKind, Fence, Grant, Key, Release, Released, Reply, Result, Swap,
    Timestamp, Value, Version,
    kit::{Lane, Merger, from_micros},
};

use crate::{
    database::Database,
    reply::{self, Answer, unexpected},
    sql,
};

type Answers<T> = Vec<Option<Result<Reply<T>>>>;

/// An acquire, with the advisory lock that its lease is to end with.
type Tied = (Acquire, Option<i64>);

pub(crate) struct Mergers {
    pub(crate) acquires: Arc<Merger<Tied, Reply<Acquired>>>,
    pub(crate) releases: Arc<Merger<Release, Reply<Released>>>,
    pub(crate) reads: Arc<Merger<Key, Reply<Vec<Entry>>>>,
}

impl Mergers {
    pub(crate) fn new(database: &Arc<Database>) -> Self {
        let timeout = database.server.config.timeout;
        Self {
            acquires: Merger::new(timeout, database.clone(), acquire),
            releases: Merger::new(timeout, database.clone(), release),
            reads: Merger::new(timeout, database.clone(), read),
        }
    }
}

#[derive(Deserialize)]
struct Merged<D> {
    time: i64,
    done: Option<Vec<D>>,
    /// Read one by one, so that a damaged row fails only its own call.
    rest: Vec<serde_json::Value>,
}

/// Answers for a round trip that failed. One row can be the cause of a lock's timeout or of a
/// function's error, and then nothing was applied, so each call goes again alone.
fn failed<T>(error: &ticklease_core::Error, count: usize) -> Answers<T> {
    if error.kind() == ErrorKind::Internal {
        tracing::warn!("merged calls failed, and go again one by one: {error}");
    }
    let is_shared = !matches!(
        error.kind(),
        ErrorKind::Timeout | ErrorKind::Internal | ErrorKind::IncompatibleStore
    );
    (0..count).map(|_| is_shared.then(|| Err(error.clone()))).collect()
}

async fn run(database: &Arc<Database>, statement: &str) -> Result<Vec<String>> {
    database.run(Lane::Calls, database.server.config.lock_wait(), statement).await
}

/// Calls a function of `merged.sql`. `usual` makes a place, from 1, and an outcome of each of `done`.
async fn call<D: DeserializeOwned, T>(
    database: &Arc<Database>,
    (statement, count): (String, usize),
    usual: impl Fn(D) -> (usize, Result<T>),
    general: impl Fn(Answer) -> Result<T>,
) -> Answers<T> {
    let rows = run(database, &statement).await;
    let merged = match rows.map(|rows| serde_json::from_str::<Merged<D>>(rows.first()?).ok()) {
        Ok(Some(merged)) => merged,
        Ok(None) => return (0..count).map(|_| Some(Err(unexpected()))).collect(),
        Err(error) => return failed(&error, count),
    };
    let mut answers: Answers<T> = (0..count).map(|_| None).collect();
    for (place, outcome) in merged.done.into_iter().flatten().map(usual) {
        if let Some(answer) = answers.get_mut(place.wrapping_sub(1)) {
            *answer = Some(from_micros(merged.time).and_then(|time| Ok(Reply::at(time, outcome?))));
        }
    }
    for (answer, json) in answers.iter_mut().filter(|answer| answer.is_none()).zip(merged.rest) {
        *answer = Some(reply::parse(json).and_then(|(time, it)| Ok(Reply::at(time, general(it)?))));
    }
    answers
}

fn swaps<'a>(swaps: impl Iterator<Item = Option<&'a Swap>> + Clone) -> [String; 2] {
    [
        sql::array("bigint", swaps.clone().map(|swap| swap?.expected)),
        sql::byte_array(swaps.map(|swap| Some(&swap?.bytes))),
    ]
}

async fn acquire(database: Arc<Database>, tied: Vec<Tied>) -> Answers<Acquired> {
    let session = tied.first().and_then(|(_, session)| *session);
    if tied.iter().any(|(_, other)| *other != session) {
        return tied.iter().map(|_| None).collect();
    }
    let each = || tied.iter().map(|(request, _)| request);
    let [expected, values] = swaps(each().map(|request| request.swap.as_ref()));
    let arguments = [
        sql::keys(each().map(|request| &request.keys[0])),
        sql::array("uuid", each().map(|request| Some(request.id))),
        sql::array("bigint", each().map(|request| Some(sql::micros(request.ttl)))),
        sql::byte_array(each().map(|request| Some(request.owner.as_bytes()))),
        sql::byte_array(each().map(|request| Some(request.label.as_bytes()))),
        sql::or_null(session),
        sql::array("boolean", each().map(|request| Some(request.waiting))),
        expected,
        values,
    ];
    let granted = |(place, fence, version, hex): (usize, i64, Option<i64>, Option<String>)| {
        // A value that the request wrote is not sent back.
        let swap = tied.get(place.wrapping_sub(1)).and_then(|(request, _)| request.swap.as_ref());
        let value = match swap.zip(version) {
            Some((swap, version)) => {
                Version::new(version).map(|version| Some(Value::new(swap.bytes.clone(), version)))
            }
            None => reply::value(hex, version),
        };
        (
            place,
            value.and_then(|value| Ok(Acquired::Granted(Grant::new(Fence::new(fence)?, value)))),
        )
    };
    call(
        &database,
        (database.select("acquire_each", &arguments), tied.len()),
        granted,
        Answer::acquired,
    )
    .await
}

async fn release(database: Arc<Database>, requests: Vec<Release>) -> Answers<Released> {
    let [expected, values] = swaps(requests.iter().map(|request| request.swap.as_ref()));
    let keys = sql::keys(requests.iter().map(|request| &request.keys[0]));
    let ids = sql::array("uuid", requests.iter().map(|request| Some(request.id)));
    let statement = database.select("release_each", &[keys, ids, expected, values]);
    call(
        &database,
        (statement, requests.len()),
        |place| (place, Ok(Released::Freed)),
        Answer::released,
    )
    .await
}

async fn read(database: Arc<Database>, keys: Vec<Key>) -> Answers<Vec<Entry>> {
    let statement = database.select("read", &[sql::keys(&keys), "null,null,null".into()]);
    let decode = |rows: Vec<String>| -> Result<(Timestamp, Vec<Entry>)> {
        let (time, answer) = reply::parse_row(&rows)?;
        Ok((time, answer.entries()?))
    };
    let (time, entries) = match run(&database, &statement).await.and_then(decode) {
        Ok(read) => read,
        Err(error) => return failed(&error, keys.len()),
    };
    let answer = |key: &Key| {
        let found =
            entries.binary_search_by(|entry| entry.key.cmp(key)).map(|at| entries[at].clone());
        Some(Ok(Reply::at(time, found.into_iter().collect())))
    };
    keys.iter().map(answer).collect()
}
