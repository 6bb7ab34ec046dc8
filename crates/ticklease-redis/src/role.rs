//! Tells a primary from a replica that takes writes, and would grant what its primary has granted.

use redis::{Cmd, RedisResult, Value, aio::MultiplexedConnection};
use ticklease_core::{Error, Result};

use crate::{
    error::{convert, is_replica},
    login::Login,
};

/// The command that tells a server's role.
#[derive(Clone, Copy)]
pub(crate) enum Question {
    /// Its answer is short, but it needs an administrator's right.
    Role,
    /// It needs no right, but its answer takes longer to read than a script's.
    Hello,
}

/// Fails on a replica. Returns how to ask again, or `None` for a proxy that does not tell.
pub(crate) async fn check(
    connection: &mut MultiplexedConnection,
    login: &Login,
) -> Result<Option<Question>> {
    let mut ask = async |command| match redis::cmd(command).query_async(connection).await {
        Ok(answer) => Ok(Some(answer)),
        Err(error) if error.code().is_some() => Ok(None),
        Err(error) => Err(convert(error)),
    };
    // A named user most likely lacks the right, and the server would log the refusal.
    if !login.names_a_user() && ask("ROLE").await?.is_some_and(|role| is_primary(&role)) {
        return Ok(Some(Question::Role));
    }
    ask("HELLO").await?.map(|hello| refuse_replica(&hello).map(|()| Question::Hello)).transpose()
}

/// Runs `command`, and asks for the role in the same round trip: a primary can be made a replica
/// while connections are open.
pub(crate) async fn on_primary(
    connection: &mut MultiplexedConnection,
    question: Question,
    command: Cmd,
) -> Result<RedisResult<Value>> {
    let mut pipeline = redis::pipe();
    let asking = match question {
        Question::Role => "ROLE",
        Question::Hello => "HELLO",
    };
    pipeline.cmd(asking).add_command(command).ignore_errors();
    let (role, reply): (Value, Value) = pipeline.query_async(connection).await.map_err(convert)?;
    let reply = reply.extract_error();
    match (question, &role) {
        (Question::Hello, _) => refuse_replica(&role).map(|()| reply),
        _ if is_primary(&role) => Ok(reply),
        // The server is busy or loading, and the script's error says so.
        (_, Value::ServerError(_)) if reply.is_err() => Ok(reply),
        // The next connection asks in the other way.
        (_, Value::ServerError(_)) => Err(Error::unavailable("the server has stopped taking ROLE")),
        _ => Err(is_replica()),
    }
}

/// Whether the server says that it is a node of a cluster.
pub(crate) async fn is_in_cluster(connection: &mut MultiplexedConnection) -> bool {
    let hello = redis::cmd("HELLO").query_async(connection).await;
    hello.is_ok_and(|hello| says(&hello, "mode", "cluster"))
}

fn refuse_replica(hello: &Value) -> Result<()> {
    if says(hello, "role", "replica") { Err(is_replica()) } else { Ok(()) }
}

fn is_primary(role: &Value) -> bool {
    role.as_sequence().and_then(<[_]>::first).is_some_and(|word| is(word, "master"))
}

fn is(value: &Value, text: &str) -> bool {
    matches!(value, Value::BulkString(it) if it == text.as_bytes())
}

fn says(hello: &Value, field: &str, text: &str) -> bool {
    let mut fields = hello.as_map_iter().into_iter().flatten();
    fields.any(|(name, value)| is(name, field) && is(value, text))
}
