//! `release=disconnect`: one subscription, which the client's leases last no longer than.
//!
//! Its channel carries no message. The scripts count the channel's subscribers.

use std::{sync::Arc, time::Duration};

use redis::{Cmd, aio::PubSub};
use ticklease_core::{
    Error, ErrorKind, Result,
    kit::{Lane, Session},
};

use crate::{
    caller::Caller,
    config::Topology,
    connection::{forward_messages, subscribe},
    role,
    script::SUBSCRIBERS,
};

/// How often a client asks whether the primary has its subscription.
const CHECK_EVERY: Duration = Duration::from_secs(1);

pub(crate) async fn start(caller: &Arc<Caller>) -> Result<Session<Arc<str>>> {
    let (config, name) = (&caller.server.config, draw_name()?);
    let channel = format!("{}session:{name}", config.prefix);
    let mut link = caller.server.connect().await?;
    if matches!(config.topology, Topology::Cluster)
        || role::is_in_cluster(&mut link.connection).await
    {
        return Err(unsupported(
            "does not work in a cluster, where moving a slot would free the keys of live holders",
        ));
    }
    let subscribed = subscribe(config, &link.host, &config.login, &channel).await;
    let mut subscription = subscribed.map_err(name_rights)?;
    let answer = SUBSCRIBERS.run(&mut link, &config.prefix, |it| _ = it.arg(&channel)).await;
    if answer.map_err(name_rights)?.numbers == [0] {
        return Err(match subscription.ping::<redis::Value>().await {
            Ok(_) => unsupported("needs scripts to see subscriptions, and this proxy hides them"),
            Err(_) => Error::unavailable("the session of release=disconnect has ended; try again"),
        });
    }
    let caller = caller.clone();
    Ok(Session::watch(name, subscription, move |subscription| {
        Box::pin(until_ended(caller, channel, subscription))
    }))
}

/// A failover can leave the subscription open on the old primary. To the new one it has ended.
async fn until_ended(caller: Arc<Caller>, channel: String, subscription: &mut PubSub) {
    let until_unknown_to_primary = async {
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            let arguments = |command: &mut Cmd| _ = command.arg(&channel);
            let check = caller.call(Lane::Calls, &SUBSCRIBERS, arguments, |_| false);
            let answer = tokio::time::timeout(caller.server.config.timeout, check).await;
            if matches!(answer, Ok(Ok(answer)) if answer.numbers == [0]) {
                return;
            }
        }
    };
    tokio::select! {
        () = forward_messages(subscription, caller.server.config.timeout, |_| {}) => {}
        () = until_unknown_to_primary => {}
    }
}

/// It is random, so a session that has ended can never seem to be back.
#[expect(clippy::disallowed_methods, reason = "a backend has no injected entropy")]
fn draw_name() -> Result<Arc<str>> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::internal(format!("the system gives no random bytes: {cause}")))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)).into())
}

fn unsupported(problem: &str) -> Error {
    Error::new(ErrorKind::Unsupported, format!("release=disconnect {problem}; drop the option"))
}

fn name_rights(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Auth => {
            error.context("release=disconnect needs &ticklease:* +subscribe +ping +pubsub|numsub")
        }
        _ => error,
    }
}
