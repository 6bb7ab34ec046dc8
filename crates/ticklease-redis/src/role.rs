//! Tells a primary from a replica that takes writes, and would grant what its primary has granted.
//!
//! `HELLO` gives the role, and unlike `ROLE` and `INFO` it needs no right.

use redis::{Cmd, RedisResult, Value, aio::MultiplexedConnection};
use ticklease_core::Result;

use crate::error::{convert, is_replica};

/// Fails on a replica. Returns whether the server says its role, which a proxy may not.
pub(crate) async fn check(connection: &mut MultiplexedConnection) -> Result<bool> {
    match redis::cmd("HELLO").query_async(connection).await {
        Ok(hello) => refuse_replica(&hello).map(|()| true),
        Err(error) if error.code().is_some() => Ok(false),
        Err(error) => Err(convert(error)),
    }
}

/// Runs `command`, and asks for the role in the same round trip: a primary can be made a replica
/// while connections are open.
pub(crate) async fn on_primary(
    connection: &mut MultiplexedConnection,
    command: Cmd,
) -> Result<RedisResult<Value>> {
    let mut pipeline = redis::pipe();
    pipeline.cmd("HELLO").add_command(command).ignore_errors();
    let (hello, reply): (Value, Value) = pipeline.query_async(connection).await.map_err(convert)?;
    refuse_replica(&hello).map(|()| reply.extract_error())
}

/// Whether the server says that it is a node of a cluster.
pub(crate) async fn is_in_cluster(connection: &mut MultiplexedConnection) -> bool {
    let hello = redis::cmd("HELLO").query_async(connection).await;
    hello.is_ok_and(|hello| says(&hello, "mode", "cluster"))
}

fn refuse_replica(hello: &Value) -> Result<()> {
    if says(hello, "role", "replica") { Err(is_replica()) } else { Ok(()) }
}

fn says(hello: &Value, field: &str, text: &str) -> bool {
    let is =
        |value: &Value, text: &str| matches!(value, Value::BulkString(it) if it == text.as_bytes());
    let mut fields = hello.as_map_iter().into_iter().flatten();
    fields.any(|(name, value)| is(name, field) && is(value, text))
}
