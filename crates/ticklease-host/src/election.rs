use std::sync::Arc;

use ticklease::Result;

use crate::{Call, Client, Lease, Options, Task, Value, client::Derived, task::until};

/// An election.
#[derive(Clone)]
pub struct Election(Arc<Derived<ticklease::Election>>);

impl Election {
    /// The election called `name`. The options are `ttl`, `label` and `grace`.
    pub fn new(client: &Client, name: String, options: Options) -> Result<Self> {
        let options = options.election()?;
        Derived::new(client, move |client| client.election(&name, options.clone())).map(Self)
    }

    /// Gives a candidacy, as a task whose work is each term as leader.
    pub fn start(&self) -> Call {
        let (stop, election) = (self.0.client.stop_token(), self.0.clone().get());
        Call::new(async move {
            let election = election.await?;
            Ok(Task::spawn(stop, |outbox, stop| {
                until(
                    election.start(move |lease| {
                        outbox.offer(move |done| Value::Lease(Lease::of_leader(&lease, done)))
                    }),
                    stop,
                )
            }))
        })
    }

    /// Whether this candidate leads.
    pub fn is_leader(&self) -> bool {
        self.0.here().is_some_and(ticklease::Election::is_leader)
    }

    /// Gives the members, the leader first.
    pub fn members(&self) -> Call {
        let election = self.0.clone().get();
        Call::json(async move { election.await?.members().await })
    }
}
