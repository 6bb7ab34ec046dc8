//! Calls on one key, sent together with those of their kind that are waiting.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use ticklease_core::{
    Acquire, Acquired, Entry, Error, ErrorKind, Fence, Grant, Key, Release, Released, Reply,
    Result, Swap, Value, Version,
    kit::{Lane, Merger, from_micros},
};

use crate::{
    database::Database,
    reply::{self, Answer, unexpected},
    schema, sql,
    wire::Query,
};

type Answers<T> = Result<Vec<Option<Result<Reply<T>>>>>;

/// An acquire, with the advisory lock that its lease is to end with.
type SessionAcquire = (Acquire, Option<i64>);

pub(crate) struct Mergers {
    pub(crate) acquires: Arc<Merger<SessionAcquire, Reply<Acquired>>>,
    pub(crate) releases: Arc<Merger<Release, Reply<Released>>>,
    pub(crate) reads: Arc<Merger<Key, Reply<Vec<Entry>>>>,
}

impl Mergers {
    pub(crate) fn new(database: &Arc<Database>) -> Self {
        let timeout = database.config.timeout;
        Self {
            acquires: Merger::fallible(timeout, database.clone(), goes_alone, acquire),
            releases: Merger::fallible(timeout, database.clone(), goes_alone, release),
            reads: Merger::fallible(timeout, database.clone(), goes_alone, read),
        }
    }
}

#[derive(Deserialize)]
struct Merged<D> {
    time: i64,
    done: Option<Vec<D>>,
    /// For each of `done`, the version that a release wrote. The first revision does not tell.
    written: Option<Vec<Option<i64>>>,
    /// Read one by one, so that a damaged row fails only its own call.
    #[serde(default)]
    rest: Vec<serde_json::Value>,
}

/// One row can be the cause of a lock's timeout or of a function's error, and then nothing was applied.
fn goes_alone(error: &Error) -> bool {
    if error.kind() == ErrorKind::Internal {
        tracing::warn!("merged calls failed, and go again one by one: {error}");
    }
    matches!(error.kind(), ErrorKind::Timeout | ErrorKind::Internal | ErrorKind::IncompatibleStore)
}

async fn run(database: &Arc<Database>, statement: String) -> Result<Vec<String>> {
    database.run(Lane::Calls, database.config.lock_wait(), &Query::call(statement)).await
}

/// Calls a function of `merged.sql` or `single.sql`. `usual` makes a place, from 1, and an outcome
/// of each of `done`.
async fn call<D: DeserializeOwned, T>(
    database: &Arc<Database>,
    (statement, count): (String, usize),
    usual: impl Fn(D) -> (usize, Result<T>),
    general: impl Fn(Answer) -> Result<T>,
) -> Answers<T> {
    let rows = run(database, statement).await?;
    let Some(Ok(merged)) = rows.first().map(|row| serde_json::from_str::<Merged<D>>(row)) else {
        // The calls were applied, so they must not go again.
        return Ok((0..count).map(|_| Some(Err(unexpected()))).collect());
    };
    let mut answers: Vec<_> = (0..count).map(|_| None).collect();
    let mut versions = merged.written.into_iter().flatten();
    for (place, outcome) in merged.done.into_iter().flatten().map(usual) {
        let written = versions.next().flatten().map(Version::new).transpose();
        let reply = |time| Ok(Reply::at(time, outcome?).with_written(written?));
        if let Some(answer) = answers.get_mut(place.wrapping_sub(1)) {
            *answer = Some(from_micros(merged.time).and_then(reply));
        }
    }
    for (answer, json) in answers.iter_mut().filter(|answer| answer.is_none()).zip(merged.rest) {
        *answer = Some(reply::parse(json).and_then(|(time, it)| Ok(Reply::at(time, general(it)?))));
    }
    Ok(answers)
}

fn swaps<'a>(swaps: impl Iterator<Item = Option<&'a Swap>> + Clone) -> [String; 2] {
    [
        sql::array("bigint", swaps.clone().map(|swap| swap?.expected)),
        sql::byte_array(swaps.map(|swap| Some(&swap?.bytes))),
    ]
}

/// The request, if there is only one and the schema has functions for that.
fn single<'a, R>(database: &Database, requests: &'a [R]) -> Option<&'a R> {
    requests.first().filter(|_| requests.len() == 1 && database.revision >= schema::WITH_SINGLES)
}

fn select_acquire(
    database: &Database,
    requests: &[SessionAcquire],
    session: Option<i64>,
) -> String {
    if let Some((request, _)) = single(database, requests) {
        let key = sql::bytes(request.keys[0].as_bytes());
        return database.select("acquire_one", &sql::acquire(key, request, session));
    }
    let each = || requests.iter().map(|(request, _)| request);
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
    database.select("acquire_each", &arguments)
}

async fn acquire(database: Arc<Database>, requests: Vec<SessionAcquire>) -> Answers<Acquired> {
    let session = requests.first().and_then(|(_, session)| *session);
    if requests.iter().any(|(_, other)| *other != session) {
        return Ok(requests.iter().map(|_| None).collect());
    }
    let granted = |(place, fence, version, hex): (usize, i64, Option<i64>, Option<String>)| {
        // A value that the request wrote is not sent back.
        let swap =
            requests.get(place.wrapping_sub(1)).and_then(|(request, _)| request.swap.as_ref());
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
    let statement = select_acquire(&database, &requests, session);
    call(&database, (statement, requests.len()), granted, Answer::acquired).await
}

fn select_release(database: &Database, requests: &[Release]) -> String {
    if let Some(request) = single(database, requests) {
        let key = sql::bytes(request.keys[0].as_bytes());
        return database.select("release_one", &sql::release(key, request));
    }
    let [expected, values] = swaps(requests.iter().map(|request| request.swap.as_ref()));
    let keys = sql::keys(requests.iter().map(|request| &request.keys[0]));
    let ids = sql::array("uuid", requests.iter().map(|request| Some(request.id)));
    database.select("release_each", &[keys, ids, expected, values])
}

async fn release(database: Arc<Database>, requests: Vec<Release>) -> Answers<Released> {
    let statement = select_release(&database, &requests);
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
    let (time, answer) = reply::parse_row(&run(&database, statement).await?)?;
    let entries = answer.entries()?;
    let answer = |key: &Key| {
        let found =
            entries.binary_search_by(|entry| entry.key.cmp(key)).map(|at| entries[at].clone());
        Some(Ok(Reply::at(time, found.into_iter().collect())))
    };
    Ok(keys.iter().map(answer).collect())
}
